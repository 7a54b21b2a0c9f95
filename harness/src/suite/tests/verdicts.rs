//! What a case states that decides its verdicts: known bugs, and which tolerance applies.

use strum::IntoEnumIterator;

use crate::suite::{Arch, KnownBug, Level, Release, Signature, Verdict};
use crate::testing::{case, load};
use crate::value::{FloatMode, ScalarType, Tolerance};

fn bug(keys: &str) -> crate::error::Result<KnownBug> {
    let case = load(&format!("sources = [\"k.cu\"]\n[[known_bug]]\nstage = \"ptxas\"\n{keys}"));
    case.map(|mut case| case.known_bugs.remove(0))
}

#[test]
fn each_verdict_is_passing_failing_or_neither() {
    let those = |test: fn(Verdict) -> bool| {
        Vec::from_iter(Verdict::iter().filter(|it| test(*it)).map(|it| it.to_string())).join(" ")
    };
    let symptoms = "nondeterministic timeout fault compile-error compiler-crash";
    assert_eq!(those(Verdict::is_passing), "pass within-tolerance known-bug built");
    assert_eq!(those(Verdict::is_failing), format!("mismatch new fixed {symptoms}"));
    assert_eq!(those(Verdict::is_symptom), format!("mismatch {symptoms}"));
    assert_eq!(those(|verdict| !verdict.is_judged()), "skipped inconclusive");
}

#[test]
fn a_range_of_releases_includes_both_ends_with_their_patches() {
    let all = ["12.5.82", "12.6.20", "12.6.85", "13.3.73", "13.4.1"];
    for (releases, covered) in [
        ("'12.6'", &all[1..3]),
        ("'12.6.20'", &all[1..2]),
        ("'12.6..13.3'", &all[1..4]),
        ("'12.6.85..'", &all[2..]),
        ("'..12.6.20'", &all[..2]),
        ("['13.3', '13.4']", &all[3..]),
    ] {
        let bug = bug(&format!("symptom = 'fault'\nreleases = {releases}")).unwrap();
        let covers = |release: &&str| {
            bug.covers(release.parse().unwrap(), "O1", Level::Optimised(1), Arch::DEFAULT)
        };
        assert_eq!(Vec::from_iter(all.into_iter().filter(covers)), covered, "{releases}");
    }
}

#[test]
fn a_known_bug_covers_only_the_levels_profiles_and_architectures_that_it_names() {
    let keys = "symptom = 'fault'\nreleases = '13.0'\nlevels = ['G', 2]\nprofiles = ['lto']\narchs = ['sm_90']";
    let bug = bug(keys).unwrap();
    let covers =
        |profile, level, arch| bug.covers(Release::new(13, 0), profile, level, Arch::new(arch));
    assert!(covers("lto", Level::Debug, 90) && covers("lto", Level::Optimised(2), 90));
    assert!(!covers("lto", Level::Optimised(3), 90));
    assert!(!covers("rdc", Level::Debug, 90));
    assert!(!covers("lto", Level::Debug, 120));
}

#[test]
fn a_known_bug_that_would_excuse_everything_or_nothing_is_refused() {
    for (keys, words) in [
        ("symptom = 'fault'", "releases"),
        ("symptom = 'fault'\nreleases = ''", "is not a release"),
        ("symptom = 'fault'\nreleases = '13.3..12.6'", "runs backwards"),
        ("symptom = 'fault'\nreleases = '13.0'\nlevels = [4]", "from 0 to 3"),
        ("symptom = 'new'\nreleases = '13.0'", "is not a symptom"),
    ] {
        let complaint = bug(keys).unwrap_err().to_string();
        assert!(complaint.contains(words), "{complaint}");
    }
}

#[test]
fn a_signature_is_a_set_of_operations() {
    assert_eq!("neg.16  max neg.16".parse::<Signature>().unwrap().to_string(), "max neg.16");
}

#[test]
fn a_written_answer_is_exact_and_a_computed_one_has_the_default() {
    let mut case = case("[buffers.out]\ntype = \"f32\"\nexpect = [1]");
    assert_eq!(case.tolerance_of_answer("out", FloatMode::Strict), Some(Tolerance::EXACT));
    assert_eq!(case.tolerance_of_answer("stdout", FloatMode::Strict), None);
    case.computed = vec!["out".to_owned()];
    assert_eq!(case.tolerance_of_answer("out", FloatMode::Strict), None);
}

#[test]
fn a_stated_tolerance_applies_to_a_written_answer() {
    let case = case("tolerance = { absolute = 1 }\n[buffers.out]\ntype = \"f32\"\nexpect = [1]");
    let stated = Tolerance { absolute: Some(1.0), ..Tolerance::EXACT };
    assert_eq!(case.tolerance_of_answer("out", FloatMode::Strict), Some(stated));
}

#[test]
fn a_functions_result_has_the_floor_near_zero_only_under_fast_math() {
    let case = load("function = 'float sinf(float x)'").unwrap();
    assert_eq!(
        [FloatMode::Contracted, FloatMode::Fast]
            .map(|mode| case.tolerance_or_default("result", mode)),
        [Some(Tolerance::relative_for(ScalarType::F32)), None]
    );
}
