mod verdicts;

use proptest::prelude::*;

use super::bounds::{Mode, Rules};
use super::catalogue::Rounding;
use super::formula::{Exact, LIBRARY};
use super::grade::{Oddity, Trial};
use super::inputs::Sampler;
use super::ranges::Digests;
use super::tally::Counts;
use super::*;
use crate::matrix::Choices;
use crate::suite::{Arch, Config, Flags};
use crate::testing::seeded;
use crate::value::ScalarType::{self, F16, F32, F64};

fn function(name: &str) -> Function {
    Function::all().into_iter().find(|function| function.name == name).unwrap()
}

fn rules(name: &str, flags: &str) -> Rules {
    Rules::of(&function(name), Mode::of(&Flags::new(flags.split_whitespace())))
}

fn trial(name: &str, flags: &str, x: &str, result: &str) -> Trial {
    let function = function(name);
    let [x, result] = [x, result].map(|text| function.ty.parse(text).unwrap());
    let exact = function.formula().precise(function.values([x; 2]));
    Trial::new(&function, &rules(name, flags), [x; 2], (result, false), exact)
}

#[test]
fn the_two_references_agree() {
    let mut disputes = Vec::new();
    for formula in LIBRARY {
        let function = function(formula.name);
        let mut sampler = Sampler::new(&function, 7);
        let draws = sampler.draws(2000);
        let sample = sampler.sample(&draws, 0);
        for input in sample.iter().step_by(sample.len() / 40) {
            let arguments = function.values(*input);
            let (quick, Exact { value, rest }) =
                (formula.quick(arguments), formula.precise(arguments));
            // pxfm lacks these, so their first reference is not correctly rounded.
            let slack = match catalogue::stem(formula.name) {
                "jn" | "yn" => 1e-13 * value.abs().max(0.01),
                "normcdf" | "normcdfinv" | "rhypot" => 5e-16 * value.abs() + f64::from_bits(1),
                // pxfm can misround a value that is all but halfway.
                _ => 2.001 * rest.abs() * (value.abs().next_up() - value.abs()),
            };
            let agrees = quick.to_bits() == value.to_bits() || (quick - value).abs() <= slack;
            if !agrees || rest.abs() > 0.5 {
                disputes.push(format!(
                    "{}{arguments:?}: {quick:e}, {value:e} and {rest}",
                    formula.name
                ));
            }
        }
    }
    assert!(disputes.is_empty(), "{disputes:#?}");
}

#[test]
fn an_error_is_counted_in_both_ways() {
    // e is 0x1.5bf0a8b1457695355fb8p+1.
    let single = trial("expf", "", "1", "0x1.5bf0acp+1");
    assert_eq!((format!("{:.4}", single.error), single.steps), ("1.6538".into(), 2));
    let double = trial("exp", "", "1", "0x1.5bf0a8b145767p+1");
    assert_eq!((format!("{:.4}", double.error), double.steps), ("2.3255".into(), 2));
    assert!(!single.is_past() && double.is_past());
    // Steps below a power of two are half as long as the exact value's ULP.
    let below = trial("expf", "", "0", "0x1.fffffcp-1");
    assert_eq!((below.error, below.steps), (1.0, 2));
}

#[test]
fn a_tie_in_f64_is_broken_by_what_remains() {
    let tie = 1.0 + 2f64.powi(-24);
    let rounded = |rounding, rest| {
        let mut function = function("sqrtf");
        function.rounding = rounding;
        let trial = Trial::new(
            &function,
            &rules("sqrtf", ""),
            [0; 2],
            (0, false),
            Exact { value: tie, rest },
        );
        trial.expected - F32.encode_float(1.0)
    };
    assert_eq!([-0.1, 0.0, 0.1].map(|rest| rounded(Rounding::Rn, rest)), [0, 0, 1]);
    assert_eq!([Rounding::Rz, Rounding::Ru, Rounding::Rd].map(|it| rounded(it, 0.0)), [0, 1, 0]);
}

#[test]
fn results_without_a_size_are_told_apart() {
    for (name, flags, x, result, oddity, is_past) in [
        ("logf", "", "-1", "nan", None, false),
        ("logf", "", "-1", "0", Some(Oddity::Number), false),
        ("logf", "", "2", "nan", Some(Oddity::Nan), true),
        ("expf", "", "100", "1", Some(Oddity::Infinity), true),
        ("expf", "", "100", "0x1.fffffep+127", None, false),
        ("sinf", "", "-0", "0", Some(Oddity::SignOfZero), false),
        ("sinf", "", "1e-40", "0", None, true),
        ("sinf", "-ftz=true", "1e-40", "0", Some(Oddity::Flushed), false),
        ("sin", "-ftz=true", "1e-310", "0", None, true),
        ("expf", "-ftz=true", "-100", "0", Some(Oddity::Flushed), false),
    ] {
        let trial = trial(name, flags, x, result);
        assert_eq!((trial.oddity, trial.is_past()), (oddity, is_past), "{name}({x}) = {result}");
    }
}

#[test]
fn a_bound_follows_the_flags_and_the_input() {
    let text = |name, flags| rules(name, flags).describe().unwrap_or_default();
    assert_eq!(text("logf", ""), "1 ulp");
    assert_eq!(text("logf", "-use_fast_math"), "abs 2^-21.41 for x in [0.5, 2], else 3 ulp");
    assert_eq!(text("sincosf.cos", "-use_fast_math"), "abs 2^-21.19 for x in [-π, π]");
    assert_eq!(text("sqrtf", "-prec-sqrt=false"), "1 ulp");
    assert_eq!(text("sqrtf", "-prec-div=false"), "0 ulp");
    assert_eq!(text("powf", "-use_fast_math"), "");
    let bessel = rules("j0f", "");
    assert_eq!([7.99, 8.0].map(|x| bessel.limit([x; 2]).to_string()), ["9 ulp", "abs 2.2e-6"]);
    // At 10 the bound is 2 + 11 steps from 0x1.5829dcp+14.
    let is_past = |result| trial("__expf", "", "10", result).is_past();
    assert_eq!(["0x1.5829f6p+14", "0x1.5829f8p+14"].map(is_past), [false, true]);
}

#[test]
fn every_documented_bound_belongs_to_a_function() {
    let all = Function::all();
    for row in include_str!("bounds.tsv").lines().filter(|line| !line.starts_with('#')) {
        let fields: Vec<&str> = row.split('\t').collect();
        let function = all.iter().find(|function| function.is_named(fields[0])).expect(row);
        let flags = Flags::new(fields.get(3).copied());
        let is_bounded = Rules::of(function, Mode::of(&flags)).describe().is_some();
        assert!(is_bounded || ["as __powf", "as __tanf"].contains(&fields[1]), "{row}");
    }
}

#[test]
fn a_sample_holds_zeros_poles_and_the_point_of_overflow() {
    for (name, x) in [("j0", 2.404825557695773), ("tgamma", -3.0), ("exp", 709.782712893384)] {
        let sample = Sampler::new(&function(name), 0).sample(&[], 0);
        assert!(sample.contains(&[f64::to_bits(x); 2]), "{name}({x})");
    }
}

/// The PTX executor stands in for a GPU, on ranges so narrow that the CPU can grade every result too.
#[test]
fn the_filter_and_the_cpu_agree_on_every_result() {
    let functions = [
        ("expf", [88.7, 88.75]),
        ("logf", [-1e-41, 1e-41]),
        ("__expf", [-87.4, -87.3]),
        ("__sinf", [3.1405, 3.1425]),
        ("__tanf", [1.5705, 1.571]),
        ("__tanhf", [0.9999, 1.0001]),
        ("__frcp_ru", [-2.001, -1.999]),
        ("__cosf", [1.5, 1.501]),
    ];
    let mut functions: Vec<Function> =
        functions.map(|(name, range)| function(name).within(Some(range))).into();
    // Held to the wrong bound, so that some results are past it.
    let (source, bound) = ("/dev/null".into(), "rel 1e-6".parse().ok());

    functions[7].own = Some(catalogue::Own { source, bound });

    let engine = Engine::new(ExecutorChoice::Ptx, None).unwrap();
    let config = Config::at(std::path::Path::new("/"));
    let (toolchains, profiles) =
        (vec!["13.0".parse().unwrap()], vec!["release,fast-math".to_owned()]);
    let choices = Choices { toolchains, profiles, install: true, ..Choices::default() };
    let axes = choices.settle(&config, || Ok(Arch::DEFAULT), &mut |_| {}).unwrap();
    let builds = Builds::new(
        &engine,
        functions,
        (&axes, &config),
        Vec::new(),
        &axes.archs,
        Snapshot::default(),
    );
    let (builds, lab) = (builds.unwrap(), Lab::new(&engine, Duration::from_secs(60)));
    let mut seen = Vec::new();
    for (function, column) in
        builds.functions.iter().flat_map(|it| builds.columns.iter().map(move |c| (it, c)))
    {
        let (image, rules) =
            (column.image(&function.kernel()).unwrap(), Rules::of(function, column.mode));
        let target = Target { cell: &column.cell, image, rules, device: None };
        let sweeper =
            Sweeper { lab: &lab, function, judge: builds.judge(function, Arch::DEFAULT).unwrap() };
        let survey = sweeper.survey(&[&target], false).unwrap().remove(0);
        let gauge = Gauge::new(&lab, function, false);
        let trials = gauge.try_on(&target, &gauge.sample).unwrap();
        let name = format!("{} {}", function.name, column.cell.profile);
        let mut counts = Counts::default();
        trials.iter().for_each(|trial| counts.add(trial));
        assert_eq!(survey.counts(), counts, "{name}");
        assert!(
            !trials.iter().any(|trial| survey.is_contradicted_by(function.formula(), trial)),
            "{name}"
        );
        let suspects = gauge.try_on(&target, &survey.suspects()).unwrap();
        for figure in [|it: &Trial| it.error, |it: &Trial| it.steps as f64, |it: &Trial| it.share] {
            let [named, all] =
                [&suspects, &trials].map(|it| it.iter().map(figure).fold(0.0, f64::max));
            assert!(named >= all * 0.99999, "{name}: {named} of {all}");
        }
        seen.push(survey.counts());
    }
    assert!(seen.iter().any(|counts| counts.past > 0));
    assert!(seen.iter().any(|counts| counts.oddities[Oddity::Flushed as usize] > 0));
}

const SNAPSHOT: &str = "releases\t12.8.93 12.9.86 13.0.88
f\tsm_90\trelease\t12.8.93-12.9.86\t1.000\t1\t10\t0\tid\t1 0 0 0 0 0 0 0
f\tsm_90\trelease\t13.0.88\t3.000\t3\t20\t5\tid\t2 0 0 0 0 0 0 0";

/// The verdict on a build whose results have the digest `first`, and `past` of which are past the bound.
fn judged(release: &str, profile: &str, first: u32, past: u64) -> Entry {
    judged_with(release, profile, first, past, |_, _| {})
}

fn judged_with(
    release: &str,
    profile: &str,
    first: u32,
    past: u64,
    edit: impl Fn(&mut Entry, &mut Measurement),
) -> Entry {
    let point = serde_json::json!({ "input": "", "result": "", "expected": "", "error_ulp": 2.0, "steps": 2 });
    let measurement = serde_json::json!({
        "site": "sm_90", "exhaustive": true, "inputs": 100, "inputs_id": "id", "confirmed": 0,
        "worst": point, "most_steps": point, "histogram": [85, 15, 0, 0, 0, 0, 0, 0], "oddities": [],
        "specials": [], "curve": [], "digests": format!("{first} 0 0 0 0 0 0 0"), "sweep_seconds": 0.0,
        "bound": { "text": "", "past": past, "measured": "", "is_inexact": false },
    });
    let entry = serde_json::json!({
        "function": "f", "precision": "f32", "toolchain": release, "profile": profile,
        "float_mode": "contracted", "arch": "sm_90", "executor": "gpu", "verdict": "built",
        "exhaustive": true, "recorded": false,
    });
    let mut entry = serde_json::from_value(entry).unwrap();
    let snapshot = Snapshot::parse(SNAPSHOT).unwrap();
    let mut measurement = serde_json::from_value(measurement).unwrap();
    edit(&mut entry, &mut measurement);
    verdict::judge(&mut entry, &measurement, &snapshot);
    entry
}

#[test]
fn only_what_is_not_recorded_is_a_finding() {
    for (release, profile, first, past, verdict) in [
        ("12.9.86", "release", 1, 0, Verdict::Pass),
        ("12.9.86", "release", 2, 0, Verdict::Mismatch),
        ("12.9.86", "release", 1, 1, Verdict::Mismatch),
        ("12.0.76", "release", 1, 0, Verdict::Pass),
        ("13.9.1", "release", 2, 5, Verdict::KnownBug),
        ("13.9.1", "release", 3, 5, Verdict::Mismatch),
        ("13.0.88", "strict", 2, 5, Verdict::KnownBug),
        ("13.0.88", "strict", 3, 0, Verdict::Pass),
        ("13.0.88", "strict", 3, 5, Verdict::Mismatch),
    ] {
        let entry = judged(release, profile, first, past);
        assert_eq!(entry.verdict, verdict, "{release} {profile} {first} {past}");
    }
}

#[test]
fn a_record_of_other_inputs_or_of_a_smaller_excess_excuses_nothing() {
    let stale = judged_with("12.9.86", "release", 1, 0, |_, it| it.inputs_id = "other".into());
    assert_eq!(stale.verdict, Verdict::New);
    for (past, verdict) in [(5, Verdict::KnownBug), (6, Verdict::Mismatch)] {
        let evaluated = judged_with("13.0.88", "release", 9, past, |entry, measurement| {
            (entry.executor, measurement.site) = (Executor::Ptx, "ptx".into())
        });
        assert_eq!(evaluated.verdict, verdict);
    }
}

#[test]
fn a_snapshot_alone_tells_where_results_changed_and_which_way() {
    let change = judged("13.9.1", "release", 3, 0).change.unwrap();
    assert_eq!((change.ranges, change.accuracy), (vec!["x <= -128".to_owned()], Trend::Rose));
    assert_eq!(judged("12.9.86", "release", 3, 0).change.unwrap().accuracy, Trend::Fell);
}

#[test]
fn the_built_in_snapshot_is_written_as_it_is_read() {
    let text = include_str!("../../../snapshots/math.tsv");
    assert!(Snapshot::parse(text).unwrap().render() == text);
    assert!(Snapshot::parse("").is_err() && Snapshot::parse(&text.replace('\n', "\r")).is_err());
    assert!(Snapshot::parse(&Snapshot::default().render()).is_ok());
    assert!(Snapshot::parse(&SNAPSHOT.replace("\t5\t", "\t")).unwrap_err().starts_with("line 3:"));
}

fn float_types() -> impl Strategy<Value = ScalarType> {
    prop::sample::select(vec![F16, ScalarType::Bf16, F32, F64])
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn one_changed_bit_changes_one_digest(ty in float_types(), x: u64, result: u64, bit in 0..64usize) {
        let (x, result) = (x & ty.mask(), result & ty.mask());
        let flipped = result ^ 1 << (bit % (8 * ty.size()));
        prop_assume!(!ty.is_nan(result));
        let [a, b] = [result, flipped].map(|result| {
            let mut digests = Digests::default();
            digests.add(ty, [x; 2], result);
            digests
        });
        prop_assert_eq!(a.differing(&b).len(), 1);
    }

    #[test]
    fn a_hexadecimal_float_reads_back(ty in float_types(), bits: u64, shift in 0..64u32) {
        let bits = bits >> shift & ty.mask();
        prop_assume!(!ty.is_nan(bits));
        prop_assert_eq!(ty.parse(&ty.show_hex(bits)), Ok(bits));
    }

    #[test]
    fn a_range_holds_the_values_between_its_ends(a in -9i8..9, b in -9i8..9, bits: u16) {
        let [low, high] = [a.min(b), a.max(b)].map(f64::from);
        let spans = function("hsin").within(Some([low, high])).spans();
        for bits in [bits, bits & 0xc7ff, 0, 0x8000].map(u64::from) {
            let is_held = spans.iter().any(|span| span.contains(&bits));
            prop_assert_eq!(is_held, (low..=high).contains(&F16.to_f64(bits)));
        }
    }
}
