//! Results that depend on uninitialised values, and uses of them that are harmless.

use super::{kernel, range};

#[test]
fn an_undefined_result_is_a_fault_that_names_its_cause() {
    for (body, message) in [
        ("ld.shared.u32 r, [mine];", "`out` (1024 bytes) depends on uninitialised memory, read at"),
        (".local .u32 l; ld.local.u32 a, [l]; add.u32 r, a, 1;", "uninitialised memory"),
        ("ld.global.u32 a, [dst]; add.u32 r, a, 1;", "uninitialised memory"),
        ("red.global.add.u32 [out+512], 1;", "uninitialised memory"),
        (
            "setp.lt.u32 p, t, 9; @p mov.u32 a, 1; mov.u32 r, a;",
            "uninitialised variable, in thread 9",
        ),
        ("addc.u32 r, 1, 2;", "an unset carry flag"),
        ("setp.ge.u32 p, t, 8; @p exit; shfl.sync.idx.b32 r, t, 9, 31, 0xff;", "absent lane"),
        ("ld.global.u32 r, [x];", "an address depends on"),
        ("@q st.global.u32 [dst+128], 1;", "a branch depends on"),
        ("@q mov.u32 r, 1;", "the value stored"),
        (
            "setp.eq.u32 p, a, 0; selp.u16 h, 1, 0, p; st.u8 [dst+128], h; st.u8 [dst+129], 0;",
            "the value stored",
        ),
    ] {
        kernel(body).faults(message);
    }
}

#[test]
fn undefined_bits_that_reach_no_result_are_harmless() {
    for body in [
        "add.u32 b, a, 1; mul.f32 b, b, b; mov.u32 r, t;",
        "selp.u32 r, t, a, 1;",
        "setp.gt.u32 p, t, 99; and.pred p, p, q; @p trap; mov.u32 r, t;",
        "@q mov.u32 a, 1; mov.u32 r, t;",
        "and.b32 a, a, ~31; or.b32 a, a, t; and.b32 r, a, 31;",
        "bfi.b32 a, t, a, 8, 5; shr.u32 a, a, 8; and.b32 r, a, 31;",
        "st.shared.u8 [mine], t; ld.shared.u32 a, [mine]; cvt.u32.u8 r, a;",
        "red.shared.and.b32 [mine], ~31; red.shared.or.b32 [mine], t; ld.shared.u32 a, [mine]; and.b32 r, a, 31;",
        "mov.b64 x, {a, t}; mov.b64 {b, r}, x;",
        "st.global.u32 [dst], a; mov.u32 r, t;",
    ] {
        kernel(body).gives(|t| t);
    }
}

#[test]
fn padding_may_be_copied_to_a_buffer_but_is_not_trusted_there() {
    for (body, inexact) in [
        ("st.shared.u8 [tile], 1; ld.shared.u32 a, [tile]; st.u32 [out+16], a;", 4..5),
        ("st.v4.u32 [out+16], {t, t, t, a};", 7..8),
        ("st.u32 [out+16], t; st.u32 [out+20], a; st.u64 [out+24], 0;", 5..6),
    ] {
        assert_eq!(kernel(body).shape(1, 1).run().inexact(), range(inexact), "{body}");
    }
}
