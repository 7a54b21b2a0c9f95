//! The file: what is written reads back, and damage is noticed.

use std::sync::Arc;

use proptest::prelude::*;

use crate::digest::Digest;
use crate::execute::{Executor, Output};
use crate::judge::{Key, Records, Site, Stored};
use crate::snapshot::{Snapshot, Store, file, format};
use crate::suite::Arch;
use crate::testing::cells::{array, cells, giving, record};
use crate::testing::{case, seeded};
use crate::value::{Array, ScalarType, Value};

const OUT: &str =
    "about = \"Has: \\\"quotes\\\" # and\\n---\\nlines\"\n[buffers.out]\ntype = \"f32\"\nlen = 1";

fn digests(records: &Records) -> Vec<(&Key, &String, Option<Digest>)> {
    let outputs =
        records.0.iter().flat_map(|(key, record)| record.iter().map(move |output| (key, output)));
    outputs.map(|(key, (name, stored))| (key, name, stored.digest())).collect()
}

fn any_value() -> impl Strategy<Value = Value> {
    let ty = proptest::sample::select(vec![
        ScalarType::U64,
        ScalarType::I8,
        ScalarType::Bf16,
        ScalarType::F32,
        ScalarType::F64,
    ]);
    let bits = proptest::collection::vec(any::<u64>(), 0..20);
    prop_oneof![
        (ty, bits, 1..120usize)
            .prop_map(|(ty, bits, copies)| Value::Array(Array::from_bits(ty, bits.repeat(copies)))),
        Just(Value::Text(format!("{}\n", "1.25,".repeat(60_000)))),
        "(\\PC|[\\x00-\\x1f\\x7f\"\\\\ ]|\r\n|\n---\n){0,30}".prop_map(Value::Text),
    ]
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_written_snapshot_reads_back(name in "[a-z./ \"\n]{1,6}", values in proptest::collection::vec(any_value(), 1..4)) {
        let record = |(index, value): (usize, _)| {
            let site = Site { executor: Executor::Gpu, arch: Arch::new(80), device: (index == 1).then_some(Arch::new(89)) };
            let key = Key { site, release: "13.0.88".parse().unwrap(), variant: ["base", "pointer", "f<int>"][index].to_owned(), profile: format!("p{index}") };
            (key, Arc::new([(name.clone(), Stored::of(&Output::new(value)))].into()))
        };
        let records = Records(values.into_iter().enumerate().map(record).collect());
        let (folder, case) = (tempfile::tempdir().unwrap(), case(OUT));
        let store = Store(folder.path().to_owned());
        let snapshot = Snapshot { records: records.clone(), ..Snapshot::default() };
        file::write(&store.path(&case), &case, &snapshot, None).unwrap();
        let read = store.read(&case).unwrap();
        prop_assert!(read.is_of(&case));
        prop_assert_eq!(digests(&read.records), digests(&records));
        prop_assert_eq!(format::render(&read.records), format::render(&records));
    }
}

#[test]
fn a_damaged_snapshot_is_an_error_with_its_line() {
    let (folder, case) = (tempfile::tempdir().unwrap(), case(OUT));
    let store = Store(folder.path().to_owned());
    for (body, words) in [("format = 2", "k.snap:4:10"), ("format = 1\n<<<<<<< HEAD", "k.snap:5:")]
    {
        std::fs::write(store.path(&case), format!("---\ndescription: x\n---\n{body}\n")).unwrap();
        let complaint = store.read(&case).unwrap_err().to_string();
        assert!(complaint.contains(words), "{complaint}");
    }
}

#[test]
fn a_snapshot_that_is_cut_short_anywhere_is_an_error() {
    let (folder, case) = (tempfile::tempdir().unwrap(), case(OUT));
    let store = Store(folder.path().to_owned());
    let whole = include_str!("../../../../snapshots/dose_integral.snap").trim_end();
    let line_ends = whole.match_indices('\n').map(|(index, _)| index + 1);
    for len in line_ends.chain([0, whole.len() - 1]) {
        std::fs::write(store.path(&case), &whole[..len]).unwrap();
        assert!(store.read(&case).is_err(), "{}", &whole[..len]);
    }
    let unmarked = whole.replace("info: the last line marks the end\n", "").replace("# end", "");
    for text in [whole.replace('\n', "\r\n"), unmarked] {
        std::fs::write(store.path(&case), text).unwrap();
        assert!(!store.read(&case).unwrap().records.0.is_empty());
    }
}

#[test]
fn cells_that_agree_share_a_group_and_the_others_say_how_they_differ() {
    let mut all = cells("13.0 release 1.5, 13.0 debug 1.5, 13.0 O1 1.5, 13.0 O1 7~ ptx @loop");
    all.push(giving("13.5 O1 1.5000001", "./a b", Value::Text("x\ny".to_owned())));
    all.push(giving("13.6 O1 1.5", "wide_one", array(ScalarType::U64, 0..5)));
    let text = r#"format = 1

[[group]]
cells."gpu sm_90 13.0.0" = ["debug", "O1", "release"]

[group.outputs.out]
type = "f32"
values = [
  1.5,
]

[[group]]
cells."gpu sm_90 13.5.0" = ["O1"]

[group.outputs."./a b"]
lines = [
  "x\n",
  "y",
]

[group.outputs.out]
# Differs from the first group in 1 of 1 elements of `out`, by up to 1 ULP, 7.9e-8 relative.
type = "f32"
values = [
  1.5000001,
]

[[group]]
cells."gpu sm_90 13.6.0" = ["O1"]

[group.outputs.out]
type = "f32"
values = [
  1.5,
]

[group.outputs.wide_one]
type = "u64"
values = [
  0, 1, 2, 3,
  4,
]

[[group]]
cells."ptx sm_90 13.0.0 loop" = ["O1"]

[group.outputs.out]
inexact = true
"#;
    assert_eq!(format::render(&record(&all)), text);
    assert_eq!(format::parse("k.snap".as_ref(), text.to_owned()).unwrap().0, record(&all).0);
}

#[test]
fn a_proposal_survives_the_json_result() {
    let records = record(&cells("12.9 debug 1.5, 13.0 O1 2.5"));
    let snapshot = Snapshot { fingerprint: Some(case(OUT).fingerprint), project: None, records };
    let read: Snapshot = serde_json::from_str(&serde_json::to_string(&snapshot).unwrap()).unwrap();
    assert_eq!((read.fingerprint, read.records.0), (snapshot.fingerprint, snapshot.records.0));
}

#[test]
fn a_group_keeps_the_digests_of_long_text_if_any_of_its_cells_has_them() {
    let long = |cell| record(&[giving(cell, "out", Value::Text("x 1.5\n".repeat(1100)))]);
    let is_new =
        |line: &&str| ["words", "columns", "integers"].iter().any(|key| line.starts_with(key));
    let text = format::render(&long("13.0 O1 0"));
    let older: String = text.split_inclusive('\n').filter(|line| !is_new(line)).collect();
    let older = format::parse("k.snap".as_ref(), older).unwrap();
    let count = |records: &Records| format::render(records).lines().filter(is_new).count();
    assert_eq!(count(&older), 0);
    assert_eq!(["12.9 O1 0", "13.5 O1 0"].map(|cell| count(&older.overlaid(&long(cell)))), [3; 2]);
}
