//! Generated inputs, and answers from a named function.

use super::*;

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn random_integers_stay_between_their_bounds(seed: u64, min: i16, span: u8) {
        let max = i32::from(min) + i32::from(span);
        let array = inputs::random(I32, 50, seed, Some((&min.to_string(), &max.to_string()))).unwrap();
        prop_assert!(array.iter().all(|bits| (min.into()..=max.into()).contains(&I32.to_integer(bits))));
    }
}

#[test]
fn generated_inputs_never_change() {
    // The first outputs of SplitMix64 from seed 0, as its author's reference code gives them.
    let bits: Vec<u64> = inputs::random(U64, 2, 0, None).unwrap().iter().collect();
    assert_eq!(bits, [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
    assert_eq!(inputs::range(I8, 3, "1", "-2").unwrap().bytes(), [1, 255, 253]);
    assert!(inputs::range(U8, 300, "0", "1").is_err());
    let edges: Vec<String> =
        inputs::edges(F32, 32, 1).iter().step_by(2).map(|bits| F32.show(bits)).collect();
    assert_eq!(
        edges[..8],
        ["0.0", "1.0", "1e-45", "1.1754942e-38", "1.1754944e-38", "3.4028235e38", "inf", "nan"]
    );
}

#[test]
fn mixed_inputs_pair_every_edge_value_with_every_other() {
    let [x, y, z] = [0, 1, 2].map(|operand| inputs::mixed(U64, inputs::MIXED_LEN, operand));
    let edges: std::collections::HashSet<u64> = inputs::edges(U64, 32, 1).iter().collect();
    for other in [y, z] {
        let pairs: std::collections::HashSet<_> = x.iter().zip(other.iter()).take(1024).collect();
        assert_eq!(pairs.len(), edges.len() * edges.len());
    }
}

#[test]
fn the_sequences_that_snapshots_depend_on_keep_their_digests() {
    let digest = |make: &dyn Fn(ScalarType) -> Array| {
        Digest::of_parts(ScalarType::iter().map(|ty| make(ty).bytes().to_vec())).short()
    };
    let bounds = |ty: ScalarType| if ty.is_float() { ("-3", "7") } else { ("0", "1") };
    assert_eq!(
        [
            digest(&|ty| inputs::edges(ty, 100, 3)),
            digest(&|ty| inputs::random(ty, 50, 1, None).unwrap()),
            digest(&|ty| inputs::random(ty, 50, 1, Some(bounds(ty))).unwrap()),
            digest(&|ty| inputs::mixed(ty, 200, 0)),
            digest(&|ty| inputs::mixed(ty, 2100, 3)),
        ],
        [
            "4381c3d9a1355c4a",
            "5a5035b140a16871",
            "dee343ae9d8cfc08",
            "06adf7d1a722dba9",
            "e2536d4fa5bfebf2"
        ]
    );
}

#[test]
fn an_input_travels_as_its_rule_and_arrives_as_its_elements() {
    let send = |array: &Array| {
        let mut bytes = Vec::new();
        ciborium::into_writer(array, &mut bytes).unwrap();
        (ciborium::from_reader::<Array, _>(&bytes[..]).unwrap(), bytes.len())
    };
    let (filled, written) = (inputs::fill(U16, 500, 7), Array::from_bits(U16, [7; 500]));
    assert_eq!([send(&filled).0, send(&written).0], [written.clone(), written]);
    assert!(send(&filled).1 < 100);
}

#[test]
fn an_array_of_a_pack_from_before_rules_reads_back() {
    // CBOR for `{ "ty": "u16", "bytes": h'01000200' }`.
    let written = b"\xa2\x62ty\x63u16\x65bytes\x44\x01\x00\x02\x00";
    assert_eq!(ciborium::from_reader::<Array, _>(&written[..]).unwrap(), array(U16, &["1", "2"]));
}

#[test]
fn a_range_of_integers_must_end_inside_its_type() {
    let fits = |len| inputs::range(U8, len, "5", "10").is_ok();
    assert_eq!([26, 27].map(fits), [true, false]);
}

#[test]
fn a_range_of_floats_steps_from_its_start() {
    assert_eq!(shown(&inputs::range(F32, 3, "3", "0.25").unwrap()), ["3.0", "3.25", "3.5"]);
}

#[test]
fn random_values_need_finite_bounds_in_order() {
    let random = |ty, bounds| inputs::random(ty, 1, 0, Some(bounds)).map(|array| shown(&array));
    assert_eq!(random(I32, ("5", "5")).unwrap(), ["5"]);
    assert_eq!(random(F32, ("5", "5")).unwrap(), ["5.0"]);
    for (ty, bounds) in
        [(I32, ("2", "1")), (F32, ("2", "1")), (F32, ("-inf", "1")), (F32, ("1", "inf"))]
    {
        assert!(random(ty, bounds).is_err(), "{bounds:?}");
    }
}

#[test]
fn a_named_function_is_applied_row_by_row_in_the_inputs_type() {
    for ty in [F32, F64] {
        let (x, y) = (array(ty, &["4", "9"]), array(ty, &["3", "0.5"]));
        assert_eq!(reference::apply("sqrt", ty, &[&x]), Some(Ok(array(ty, &["2", "3"]))));
        assert_eq!(reference::apply("pow", ty, &[&x, &y]), Some(Ok(array(ty, &["64", "3"]))));
    }
    let two = array(F64, &["2"]);
    let root = Some(Ok(array(F64, &["1.4142135623730951"])));
    assert_eq!(reference::apply("sqrt", F64, &[&two]), root);
    assert_eq!(reference::apply("pow", F64, &[&two, &array(F64, &["0.5"])]), root);
}

#[test]
fn a_named_function_of_floats_is_rounded_once() {
    // Each is so near a tie that rounding through f64 gives the other neighbour.
    let [x, a, b] = ["0x1.2f1fd6p+3", "0x3p-149", "2"].map(|it| array(F32, &[it]));
    assert_eq!(reference::apply("log", F32, &[&x]), Some(Ok(array(F32, &["0x1.1fcbcep+1"]))));
    assert_eq!(reference::apply("atan2", F32, &[&a, &b]), Some(Ok(array(F32, &["0x1p-149"]))));
}

#[test]
fn a_named_function_refuses_operands_that_do_not_fit_it() {
    let (single, half) = (array(F32, &["1"]), array(F16, &["1"]));
    for (name, ty, input) in [("pow", F32, &single), ("sin", F64, &single), ("sin", F16, &half)] {
        assert!(reference::apply(name, ty, &[input]).unwrap().is_err(), "{name} of {ty}");
    }
    assert_eq!(reference::apply("sine", F32, &[&single]), None);
    assert!(reference::names().any(|name| name == "sin"));
}
