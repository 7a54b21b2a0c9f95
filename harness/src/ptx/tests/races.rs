//! Shared-memory races, and the accesses that look like them but are not.

use super::{kernel, range};

const RACE: &str = "shared-memory race";

#[test]
fn unordered_accesses_to_shared_memory_race() {
    let filled = "st.shared.u32 [mine], t; xor.b32 a, mine, 4;";
    for rest in [
        "ld.shared.u32 r, [a];",
        "bar.sync 0; ld.shared.u32 r, [a]; st.shared.u32 [mine], 99;",
        "bar.sync 0; st.shared.u32 [tile], t;",
        "red.shared.add.u32 [a], 1;",
        "shfl.sync.idx.b32 b, t, 0, 31, -1; ld.shared.u32 r, [a];",
        "ld.shared.u32 r, [tile]; bra end;",
    ] {
        kernel(&format!("{filled} {rest}")).faults(RACE);
    }
}

#[test]
fn a_warp_barrier_orders_only_its_members() {
    let exchange = |distance| {
        format!(
            "st.shared.u32 [mine], t; and.b32 a, t, 16; shl.b32 a, 0xffff, a; bar.warp.sync a;
             xor.b32 a, mine, 4 * {distance}; ld.shared.u32 r, [a];"
        )
    };
    kernel(&exchange(15)).shape(1, 64).gives(|t| t ^ 15);
    kernel(&exchange(16)).shape(1, 64).faults(RACE);
    kernel(&exchange(32)).shape(1, 64).faults(RACE);
}

#[test]
fn order_is_transitive() {
    kernel(
        "st.shared.u32 [mine], 7;
         setp.lt.u32 p, t, 2; @p bar.warp.sync 3;
         setp.gt.u32 p, t, 0; @p bar.warp.sync 6;
         ld.shared.u32 a, [tile]; add.u32 r, a, 0;",
    )
    .shape(1, 3)
    .gives(|_| 7);
}

#[test]
fn accesses_whose_order_cannot_matter_do_not_race() {
    for (body, expected) in [
        ("st.shared.u32 [tile], 5; ld.shared.u32 a, [tile]; add.u32 r, a, 0;", 5),
        ("mov.u32 a, tile; add.u32 a, a, t; st.shared.u8 [a], 9; ld.shared.u8 r, [a];", 9),
        (
            "st.shared.u32 [tile], 0; bar.sync 0; red.shared.add.u32 [tile], 1; bar.sync 0; ld.shared.u32 r, [tile];",
            64,
        ),
    ] {
        kernel(body).shape(2, 64).gives(|_| expected);
    }
}

#[test]
fn a_load_hoisted_above_its_guard_does_not_race() {
    kernel("setp.eq.u32 p, t, 0; @p st.shared.u32 [tile], 5; ld.shared.u32 a, [tile]; selp.u32 r, a, 5, p;")
        .gives(|_| 5);
}

#[test]
fn a_load_that_may_be_hoisted_is_still_not_trusted() {
    let then = |rest| format!("st.shared.u32 [tile], 5; bar.sync 0; setp.eq.u32 p, t, 31; {rest}");
    let (read, write) = ("ld.shared.u32 r, [tile];", "@p st.shared.u32 [tile], 6;");
    kernel(&then(format!("{write} {read}"))).faults(RACE);
    assert_eq!(kernel(&then(format!("{read} {write}"))).run().inexact(), range(0..32));
}

#[test]
fn a_race_names_both_accesses() {
    let body = ".loc 1 3 0\n st.shared.u32 [mine], t;\n .loc 1 4 0\n xor.b32 a, mine, 4; ld.shared.u32 r, [a];";
    let stop = kernel(body).with(".file 1 \"race.cu\"").run().result.unwrap_err().to_string();
    assert!(stop.starts_with("race.cu:4 "), "{stop}");
    assert!(
        stop.contains("reads offset 4 of `tile` (256 bytes), which thread 1 wrote at race.cu:3 "),
        "{stop}"
    );
}
