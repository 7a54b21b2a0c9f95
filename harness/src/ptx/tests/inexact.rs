//! Which results the hardware may compute differently.

use super::{Kernel, WORDS, kernel, range};

/// Leaves an inexact float in `a`, and in `p` an inexact predicate that is false.
const APPROXIMATE: &str = "cvt.rn.f32.u32 a, t; ex2.approx.f32 a, a; setp.lt.f32 p, a, 0f00000000;";

#[track_caller]
fn after_approximation(rest: &str) -> Vec<u32> {
    let store = ".func put(.reg .b64 at) { st.u32 [at], 1; }";
    kernel(&format!("{APPROXIMATE} {rest}")).with(store).run().inexact()
}

#[test]
fn inexactness_follows_data() {
    for rest in [
        "cvt.rzi.u32.f32 r, a;",
        "selp.u32 r, 1, 2, p;",
        "st.shared.u32 [mine], a; ld.shared.u32 r, [mine];",
        "shfl.sync.bfly.b32 r, a, 1, 31, -1;",
        "selp.u64 x, in, src, p; ld.u32 r, [x];",
        "div.full.f32 r, 1.0, 3.0;",
        "mov.u32 r, %clock;",
        "div.u32 r, 1, 0;",
        "sub.cc.u32 b, t, 1; addc.u32 r, 0, 0;",
        "neg.f32 r, 0f7fc00001;",
        "vadd.u32.u32.u32 r.h1, t, t, t;",
    ] {
        assert_eq!(after_approximation(rest), range(0..32), "{rest}");
    }
}

#[test]
fn exact_values_beside_inexact_ones_stay_exact() {
    for rest in [
        "mov.b64 x, {a, t}; mov.b64 {b, r}, x;",
        "selp.u32 r, t, a, 1;",
        "@p bra over; mov.u32 b, 1; over: mov.u32 r, t;",
        "@p trap; mov.u32 r, t;",
        ".local .u32 l[4]; @p st.local.u32 [l], 1; mov.u32 r, t;",
    ] {
        assert_eq!(after_approximation(rest), [0u32; 0], "{rest}");
    }
}

#[test]
fn inexactness_covers_the_path_not_taken() {
    for (rest, inexact) in [
        ("@p mov.u32 r, 1;", 0..32),
        ("@p exit;", 0..32),
        ("@!p st.u32 [dst+128], 1;", 32..64),
        ("@!p bra end; add.u64 x, dst, 128; st.u32 [x], 1;", 32..64),
        ("@p call put, (dst);", 0..WORDS),
        ("@!p bra end; ld.u64 x, [in]; st.u32 [x], 1;", 0..WORDS),
        ("selp.u64 x, out, dst, p; st.u32 [x], 1;", 0..WORDS),
    ] {
        assert_eq!(after_approximation(rest), range(inexact), "{rest}");
    }
}

#[test]
fn a_sum_is_inexact_only_where_fusing_could_change_it() {
    let fusible = "cvt.rn.f32.u32 a, t; mul.f32 b, a, 0f3f800001; neg.f32 b, b; add.f32 r, b, a;";
    let rounded: Vec<u32> = (1..32).filter(|t: &u32| !t.is_power_of_two()).collect();
    assert_eq!(kernel(fusible).run().inexact(), rounded);
    let unfused = Kernel { may_fuse: false, ..kernel(fusible) };
    assert_eq!(unfused.run().inexact(), [0u32; 0]);
    for (from, to) in [("mul.", "mul.rn."), ("add.", "add.rn."), ("add.", "max.")] {
        assert_eq!(kernel(&fusible.replace(from, to)).run().inexact(), [0u32; 0], "{to}");
    }
}

#[test]
fn scaling_a_product_is_inexact_only_at_the_ends_of_the_range() {
    let halved = |a| format!("mul.f32 a, {a}, 1.1; mul.f32 r, a, 0.5;");
    kernel(&halved("3.0")).gives(|_| (3.0 * 1.1 * 0.5f32).to_bits());
    for body in [halved("3.4e38"), halved("1e-40"), halved("3.0") + "add.f32 r, r, 1.0;"] {
        assert_eq!(kernel(&body).run().inexact(), range(0..32), "{body}");
    }
}

#[test]
fn the_order_of_threads_makes_some_results_inexact() {
    let inexact = |body| {
        let total = "bar.sync 0; setp.ne.u32 p, t, 0; @p bra end; ld.global.u32 a, [cell]; st.u32 [out+512], a;";
        kernel(&format!("{body} {total}")).with(".global .u32 cell;").shape(1, 64).run().inexact()
    };
    assert_eq!(inexact("atom.global.add.u32 c, [cell], t;"), [0u32; 0]);
    assert_eq!(inexact("atom.global.add.u32 r, [cell], t;"), range(0..64));
    assert_eq!(inexact("red.global.add.f32 [cell], 0.1;"), [128]);
    assert_eq!(inexact("st.global.u32 [cell], t;"), [128]);
    assert_eq!(inexact("st.global.u32 [cell], 3;"), [0u32; 0]);
}

#[test]
fn a_read_is_inexact_if_a_later_block_overwrites_it() {
    let shift = "ld.global.u32 r, [src+4]; st.global.u32 [src], 999;";
    assert_eq!(kernel(shift).shape(4, 1).run().inexact(), range(0..3));
}

#[test]
fn updating_a_thread_s_own_word_is_exact() {
    kernel("ld.u32 a, [src]; add.u32 a, a, 5; st.u32 [src], a; atom.add.u32 r, [src], 1;")
        .shape(2, 64)
        .gives(|t| t + 5);
}

#[test]
fn the_active_mask_is_inexact_in_a_divergent_warp() {
    kernel("activemask.b32 r;").gives(|_| !0);
    assert_eq!(kernel("setp.lt.u32 p, t, 4; @p activemask.b32 r;").run().inexact(), range(0..4));
}
