//! Packs that an earlier warpdiff wrote.

use super::{Engine, ExecutorChoice, Pack};
use crate::suite::Verdict;

/// `format1.pack` holds hand-written PTX that copies a generated input, packed under `jit` so that no
/// compiler's output is in it.
#[test]
fn a_pack_of_format_1_still_runs() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/src/matrix/format1.pack");
    assert!(std::fs::read(path).unwrap().starts_with(b"warpdiff pack 1\n"));
    let mut pack = Pack::read(path.as_ref()).unwrap();
    // The PTX executor takes no cell that is meant for the driver.
    pack.subjects[0].cells[0].0.jit = false;
    let engine = Engine::new(ExecutorChoice::Ptx, Some(1)).unwrap();
    let result = engine.run(&pack.subjects, &pack.baseline, None, &mut |_| {}).unwrap();
    assert_eq!(Vec::from_iter(result.cells.iter().map(|cell| cell.verdict)), [Verdict::Pass]);
}
