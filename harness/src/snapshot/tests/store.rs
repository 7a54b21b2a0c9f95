//! What runs propose, and what `accept` records.

use crate::digest::Digest;
use crate::judge::{Evidence, Judge, Records};
use crate::plan::Baseline;
use crate::snapshot::{Changes, Store};
use crate::suite::{Case, Verdict};
use crate::testing::case;
use crate::testing::cells::{FLOATS, INTEGERS, array, cells, giving, record};
use crate::value::ScalarType;

struct Suite {
    case: Case,
    project: Option<Digest>,
    store: Store,
    _folder: tempfile::TempDir,
}

impl Suite {
    fn new(keys: &str) -> Suite {
        let folder = tempfile::tempdir().unwrap();
        Suite {
            case: case(keys),
            project: None,
            store: Store(folder.path().join("snapshots")),
            _folder: folder,
        }
    }

    /// One whose snapshot holds these cells.
    fn with(keys: &str, list: &str) -> Suite {
        let suite = Suite::new(keys);
        suite.run(list);
        assert_eq!(suite.accept(), Ok(true));
        suite
    }

    /// Judges cells and writes nothing, as a run in CI does.
    fn judge(&self, cells: &[Evidence]) -> (Vec<Verdict>, Changes) {
        let (case, baseline) = (&self.case, &Baseline::default());
        let snapshot = self.store.read(case).unwrap();
        let mut judgements =
            Judge { case, snapshot: Some(&snapshot.records), baseline, cells }.judge();
        snapshot.doubt_if_edited(case, self.project, &mut judgements);
        let verdicts = judgements.iter().map(|judgement| judgement.verdict).collect();
        (verdicts, Changes::gather(case, self.project, &snapshot, cells, &judgements))
    }

    fn propose(&self, mut changes: Changes) -> Changes {
        self.store.propose(&self.case, &mut changes).unwrap();
        changes
    }

    fn run(&self, list: &str) -> Changes {
        self.propose(self.judge(&cells(list)).1)
    }

    fn accept(&self) -> Result<bool, String> {
        self.accept_from(&Changes::default())
    }

    fn accept_from(&self, result: &Changes) -> Result<bool, String> {
        self.store.accept(&self.case, result.proposed.as_ref()).map_err(|error| error.to_string())
    }

    fn recorded(&self) -> Records {
        self.store.read(&self.case).unwrap().records
    }

    #[track_caller]
    fn assert_holds(&self, list: &str) {
        assert_eq!(self.recorded().0, record(&cells(list)).0);
    }

    fn has_proposal(&self) -> bool {
        self.store.0.join("k.snap.new").exists()
    }
}

#[track_caller]
fn assert_refused(changes: &Changes, words: &str) {
    assert!(changes.proposed.is_none(), "{changes:?}");
    assert!(changes.refusal.as_ref().is_some_and(|why| why.contains(words)), "{changes:?}");
}

#[test]
fn new_values_pass_once_they_are_accepted() {
    let (suite, list) = (Suite::new(FLOATS), "13.0 debug 1.0, 13.0 O1 1.00001");
    assert_eq!(suite.accept(), Ok(false));
    suite.run(list);
    assert!(suite.has_proposal());
    assert_eq!(suite.judge(&cells(list)).0, [Verdict::New; 2]);

    assert_eq!(suite.accept(), Ok(true));
    assert!(suite.store.0.join("k.snap").exists() && !suite.has_proposal());
    assert_eq!(suite.judge(&cells(list)).0, [Verdict::Pass; 2]);
    assert!(suite.run(list).proposed.is_none());
    assert_eq!(suite.accept(), Ok(false));
}

#[test]
fn a_run_with_nothing_to_propose_writes_nothing() {
    let suite = Suite::new(&format!("{INTEGERS}\nexpect = [1]"));
    let changes = suite.run("13.0 debug 1, 13.0 O1 2");
    assert!(changes.proposed.is_none() && changes.refusal.is_none());
    assert!(!suite.store.0.exists());
}

#[test]
fn proposals_merge_and_a_partial_run_erases_nothing() {
    let suite = Suite::with(FLOATS, "12.9 debug 1.0, 12.9 O1 1.0");
    suite.run("13.0 debug 2.0");
    suite.run("13.5 debug 3.0");
    suite.run("12.9 debug 1.0, 12.9 O1 1.00001");
    // A cell that could not run says nothing of what it proposed before.
    suite.run("13.0 debug skipped, 12.4 debug 1.0");
    assert_eq!(suite.accept(), Ok(true));
    suite.assert_holds("12.9 debug 1.0, 12.9 O1 1.00001, 13.0 debug 2.0, 13.5 debug 3.0");
}

#[test]
fn one_cell_that_drifts_is_enough_for_a_proposal() {
    let suite = Suite::with(FLOATS, "13.0 debug 1.0, 13.0 O1 1.0");
    assert!(suite.run("13.0 debug 1.00001, 13.0 O1 1.0").proposed.is_some());
    assert!(suite.run("13.0 debug 1.00001, 13.0 O1 1.00001").proposed.is_some());
}

#[test]
fn a_later_run_withdraws_what_its_cells_proposed() {
    for later in ["13.0 debug 1.0", "13.0 debug fault", "13.0 debug 2.0/3.0"] {
        let suite = Suite::with(FLOATS, "13.0 debug 1.0");
        suite.run("13.0 debug 2.0");
        suite.run(later);
        assert_eq!(suite.accept(), Ok(false), "{later}");
    }
}

#[test]
fn wrong_unsteady_and_known_bad_cells_are_left_out() {
    let bug = "[[known_bug]]\nreleases = \"13.0\"\nlevels = [2]\nstage = \"ptxas\"\nsymptom = \"mismatch\"";
    let keys = format!("{FLOATS}\nexpect = [1]\ntolerance = {{ ulp = 1 }}\n{bug}");
    let list = "13.0 debug 1.0000001, 13.0 O0 2.0, 13.0 O1 1.0/1.0000001, 13.0 O2 2.0";
    Suite::with(&keys, list).assert_holds("13.0 debug 1.0000001");
}

#[test]
fn integers_that_disagree_in_one_run_stop_every_proposal() {
    let suite = Suite::new(INTEGERS);
    let changes = suite.run("13.0 debug 1, 13.0 O1 2, 13.0 O2 1");
    assert_refused(&changes, "13.0.0 O1 disagrees with its baseline");
    assert_eq!(suite.accept(), Ok(false));
}

#[test]
fn integers_that_disagree_with_the_snapshot_replace_it_only_whole() {
    let suite = Suite::with(INTEGERS, "12.9 debug 1, 13.0 debug 1");
    assert_refused(&suite.judge(&cells("13.0 debug 2")).1, "belongs under `known_bug`");
    suite.run("12.9 debug 2, 13.0 debug 2");
    assert_eq!(suite.accept(), Ok(true));
    suite.assert_holds("12.9 debug 2, 13.0 debug 2");
}

#[test]
fn integers_that_disagree_between_runs_are_never_recorded_together() {
    let suite = Suite::new(INTEGERS);
    let [old, new] = ["12.9 debug 1", "13.0 debug 2"].map(|list| suite.judge(&cells(list)).1);
    let old = suite.propose(old);
    assert_refused(&suite.run("13.0 debug 2"), "disagree on the integers");
    assert!(!suite.has_proposal());

    assert_eq!(suite.accept_from(&old), Ok(true));
    assert!(suite.accept_from(&new).unwrap_err().contains("disagree on the integers"));
    suite.assert_holds("12.9 debug 1");
}

#[test]
fn an_inexact_record_does_not_hide_that_others_disagree() {
    let suite = Suite::with(INTEGERS, "12.9 debug 1 ptx, 12.9 O0 1~ ptx");
    assert_refused(&suite.run("13.0 debug 2 ptx"), "disagree on the integers");
}

#[test]
fn the_ptx_executor_says_why_it_cannot_replace_a_gpus_values() {
    let suite = Suite::with(FLOATS, "13.0 debug 1.0");
    assert_refused(&suite.run("13.0 debug 2.0 ptx, 13.0 O1 2.0 ptx"), "is from a GPU");
}

#[test]
fn values_from_before_an_edit_of_the_case_are_refused() {
    let mut suite = Suite::new(FLOATS);
    let result = suite.run("13.0 debug 1.0");
    suite.case = case(&format!("timeout = 5\n{FLOATS}"));
    for refusal in [suite.accept(), suite.accept_from(&result)] {
        assert!(refusal.unwrap_err().contains("has been edited"));
    }
    suite.run("13.5 debug 2.0");
    assert_eq!(suite.accept(), Ok(true));
    suite.assert_holds("13.5 debug 2.0");
}

#[test]
fn a_proposal_does_not_undo_a_snapshot_that_arrived_after_it() {
    let (suite, other) =
        (Suite::with(FLOATS, "12.9 debug 1.0"), Suite::with(FLOATS, "12.9 debug 3.0"));
    suite.run("13.0 debug 2.0");
    std::fs::copy(other.store.0.join("k.snap"), suite.store.0.join("k.snap")).unwrap();
    assert!(suite.accept().unwrap_err().contains("has been edited"));
    suite.assert_holds("12.9 debug 3.0");
}

#[test]
fn accepting_a_result_keeps_the_proposals_of_other_cells() {
    let suite = Suite::new(FLOATS);
    suite.run("12.9 debug 1.0, 13.0 debug 1.0");
    assert_eq!(suite.accept_from(&suite.judge(&cells("13.0 debug 2.0")).1), Ok(true));
    suite.assert_holds("13.0 debug 2.0");
    assert_eq!(suite.accept(), Ok(true));
    suite.assert_holds("12.9 debug 1.0, 13.0 debug 2.0");
}

#[test]
fn the_same_bits_are_accepted_as_another_type() {
    let mut suite = Suite::with(INTEGERS, "13.0 debug 1");
    suite.case = case(&INTEGERS.replace("i32", "u32"));
    let unsigned = [giving("13.0 debug 1", "out", array(ScalarType::U32, [1]))];
    suite.propose(suite.judge(&unsigned).1);
    assert_eq!(suite.accept(), Ok(true));
    assert_eq!(suite.judge(&unsigned).0, [Verdict::Pass]);
}

/// Two cells of `release` whose long output is `step` above one in an element that is no sample.
fn long_run(release: &str, len: u64, step: u64, site: &str) -> [Evidence; 2] {
    let value =
        || array(ScalarType::F32, (0..len).map(|at| 0x3f80_0000 + step * u64::from(at == 5)));
    ["debug", "O1"].map(|profile| giving(&format!("{release} {profile} 0 {site}"), "out", value()))
}

#[test]
fn samples_pass_nothing_once_a_projects_files_have_changed() {
    let (within, mismatch) = (Verdict::WithinTolerance, Verdict::Mismatch);
    for (len, then, now, verdict) in [
        (2000, Some(1), Some(1), within),
        (2000, Some(1), Some(2), mismatch),
        (2000, None, Some(1), mismatch),
        (2000, Some(1), None, within),
        (1000, Some(1), Some(2), within),
    ] {
        let mut suite = Suite::new(&format!("noisy = true\n{FLOATS}"));
        suite.project = then.map(|files| Digest::of(&files));
        suite.propose(suite.judge(&long_run("13.0", len, 0, "gpu")).1);
        assert_eq!(suite.accept(), Ok(true));
        assert_eq!(
            suite.store.read(&suite.case).unwrap().project,
            suite.project.filter(|_| len > 1024)
        );

        suite.project = now.map(|files| Digest::of(&files));
        let (verdicts, changes) = suite.judge(&long_run("13.0", len, 1, "gpu"));
        assert_eq!(verdicts, [verdict; 2], "{len} {then:?} {now:?}");
        assert_eq!(suite.accept_from(&changes), Ok(verdict == mismatch));
        assert_eq!(suite.judge(&long_run("13.0", len, 2, "gpu")).0, [within; 2]);
    }
}

#[test]
fn proposals_merge_only_while_a_projects_files_are_the_same() {
    for (later, cells) in [(1, 4), (2, 2)] {
        let mut suite = Suite::new(FLOATS);
        for (release, files) in [("12.9", 1), ("13.0", later)] {
            suite.project = Some(Digest::of(&files));
            suite.propose(suite.judge(&long_run(release, 2000, 0, "gpu")).1);
        }
        assert_eq!((suite.accept(), suite.recorded().0.len()), (Ok(true), cells));
    }
}

#[test]
fn samples_pass_nothing_once_the_case_has_been_edited() {
    let run = |len, step, site| long_run("13.0", len, step, site);
    let keys = format!("noisy = true\n{FLOATS}");
    for (len, is_edited, site, verdict) in [
        (2000, false, "gpu", Verdict::WithinTolerance),
        (2000, true, "gpu", Verdict::Mismatch),
        (2000, true, "ptx", Verdict::Inconclusive),
        (1000, true, "gpu", Verdict::WithinTolerance),
    ] {
        let mut suite = Suite::new(&keys);
        assert_eq!(suite.accept_from(&suite.judge(&run(len, 0, "gpu")).1), Ok(true));
        if is_edited {
            suite.case = case(&format!("timeout = 5\n{keys}"));
        }
        let (verdicts, changes) = suite.judge(&run(len, 1, site));
        assert_eq!(verdicts, [verdict; 2], "{len} {is_edited} {site}");
        assert_eq!(changes.proposed.is_some(), verdict == Verdict::Mismatch);
    }
}
