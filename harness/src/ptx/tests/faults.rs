//! Faults of addresses, barriers and launches, and where they are said to be.

use super::{Device, Kernel, Launch, Program, Source, kernel, link};

#[test]
fn an_access_must_stay_in_the_buffer_or_variable_that_it_started_from() {
    let variables = ".global .u32 g[2], next_g[64]; .const .u32 k0[2], next_k[64];
        .shared .u32 s[2], next_s[64]; .extern .shared .u32 dynamic[];";
    for (body, message) in [
        ("ld.global.u32 r, [in+1024];", "4-byte read at offset 1024 of `in` (1024 bytes)"),
        ("st.u32 [dst+-4], t;", "4-byte write at offset -4 of `out`"),
        ("ld.global.u32 r, [g+8];", "offset 8 of `g`"),
        ("ld.const.u32 r, [k0+8];", "offset 8 of `k0`"),
        ("mov.u64 x, s; cvta.shared.u64 x, x; atom.add.u32 r, [x+8], 1;", "offset 8 of `s`"),
        ("st.shared.u32 [dynamic+64], 1;", "offset 64 of `dynamic shared memory`"),
        (".local .u32 l[2], next_l[2]; st.local.u32 [l+8], 1;", "offset 8 of `l`"),
        ("ld.param.u32 r, [k_in+8];", "offset 8 of `k_in`"),
        ("mov.u64 x, 0; ld.u32 r, [x];", "address 0x0"),
    ] {
        kernel(body).with(variables).faults("out-of-bounds");
        kernel(body).with(variables).faults(message);
    }
}

#[test]
fn pointers_may_stray_as_long_as_accesses_do_not() {
    kernel("add.u64 x, in, 1024; sub.u64 y, x, src; ld.u32 a, [x+-4]; cvt.u32.u64 r, y; add.u32 r, r, a;")
        .gives(|t| 1024 - 4 * t + 255);
}

#[test]
fn a_widened_load_may_cover_bytes_that_it_does_not_use() {
    let three = ".global .align 16 .u32 g[3] = {1, 2, 3};";
    let load = "ld.global.v4.u32 {a, b, r, c}, [g];";
    kernel(load).with(three).gives(|_| 3);
    let used = format!("{load} selp.u32 r, r, c, 1;");
    kernel(&used).with(three).faults("out-of-bounds");
    kernel(&format!(".pragma \"used_bytes_mask 0xfff\"; {used}")).with(three).gives(|_| 3);
}

#[test]
fn an_access_must_suit_its_memory() {
    kernel("ld.global.u32 r, [in+2];").faults("misaligned 4-byte read at offset 2");
    kernel("st.global.v2.u32 [dst], {t, t};").faults("misaligned 8-byte write at offset 4");
    kernel("mov.u64 x, tile; cvta.shared.u64 x, x; st.global.u32 [x], 1;")
        .faults("wrong-state-space");
    kernel("st.u32 [k0], 1;").with(".const .u32 k0;").faults("forbidden 4-byte write");
}

#[test]
fn a_local_variable_ends_with_its_call() {
    let leak = ".func (.reg .b64 x) leak() { .local .u32 l; cvta.local.u64 x, l; }";
    kernel("call (x), leak; st.u32 [x], 1;").with(leak).faults("in no buffer or variable");
    kernel("alloca.u64 x, 8, 8; st.local.u32 [x+4], t; ld.local.u32 r, [x+4];").gives(|t| t);
    kernel("alloca.u64 x, 8; st.local.u32 [x+8], t;").faults("offset 8 of `alloca`");
}

#[test]
fn control_must_go_somewhere_real() {
    kernel("setp.eq.u32 p, t, 7; @p trap;").faults("trap, in thread 7 of block 0");
    kernel("call in, ();").faults("which is no function");
    kernel("list: .branchtargets end; brx.idx t, list;").faults("branch target 1 does not exist");
    kernel("call f;").with(".func f() { call f; }").faults("stack overflow");
}

#[test]
fn every_thread_must_reach_a_barrier() {
    let split = |rest| format!("setp.lt.u32 p, t, 32; {rest}");
    for rest in ["@p bar.sync 0; bar.sync 0;", "@p bar.sync 0; @!p bar.sync 1;"] {
        kernel(&split(rest)).shape(1, 64).faults("not all threads reach this barrier");
    }
    kernel(&split("@p barrier.sync 0; @!p barrier.sync 0;")).shape(1, 64).gives(|_| 0);
    kernel("setp.lt.u32 p, t, 8; @p bar.warp.sync -1; bar.sync 0;").faults("not all lanes");
    kernel("bar.warp.sync 1;").faults("not in its own member mask");
}

#[test]
fn unoptimised_code_tells_skipping_a_barrier_from_returning() {
    let run = |body, target| {
        let unfused = Kernel { may_fuse: false, ..kernel(body) };
        let text = unfused.text().replace("sm_90", target);
        unfused.run_on(&link(&text).unwrap()).result.map_err(|stop| stop.to_string())
    };
    let skipping = "setp.lt.u32 p, t, 20; @p bar.sync 0;";
    assert!(
        run(skipping, "sm_90, debug").unwrap_err().contains("some skip it and go on, in thread 20")
    );
    assert_eq!(run(skipping, "sm_90"), Ok(()));
    let returning = "again: st.u32 [dst], r; setp.eq.u32 p, r, t; @p exit; bar.sync 0; add.u32 r, r, 1; bra again;";
    assert_eq!(run(returning, "sm_90, debug"), Ok(()));
}

#[test]
fn a_fault_names_the_user_s_line_and_the_ptx_line() {
    let files = r#".file 1 "user.cu"
        .file 2 "/cuda/bin/../include/header.h"
        .func helper() { .loc 2 90 1
        trap; }"#;
    let place = |body| kernel(body).with(files).run().result.unwrap_err().to_string();
    assert!(place(".loc 1 12 3\n call helper;").starts_with("user.cu:12 (k.ptx:7): trap"));
    let inlined = ".loc 2 5 1, function_name $L__name, inlined_at 1 14 3\n trap;";
    assert!(place(inlined).starts_with("user.cu:14 (k.ptx:"));
}

#[test]
fn a_launch_that_the_driver_would_refuse_is_a_fault() {
    let text = kernel("").text().replace("k_out) {", "k_out) .maxntid 64, 1, 1 {");
    let program = link(&text).unwrap();
    let params = [vec![0; 8], vec![0; 8]];
    let good = kernel("").launch(&params);
    for (launch, message) in [
        (Launch { kernel: "other", ..good }, "no kernel `other`"),
        (Launch { params: &params[1..], ..good }, "sizes [8, 8], not [8]"),
        (Launch { grid: [0, 1, 1], ..good }, "a grid cannot be"),
        (Launch { block: [65, 1, 1], ..good }, "blocks cannot be"),
        (Launch { shared_bytes: 1 << 20, ..good }, "bytes of shared memory"),
    ] {
        let stop = Device::new(&program).launch(&launch).unwrap_err().to_string();
        assert!(stop.contains(message), "{stop}");
    }
}

#[test]
fn a_watched_pointer_may_stray_a_little_and_a_number_may_wrap() {
    let strays = |rest: &str| {
        let body = format!("mov.u64 x, 0x4000000000000000; {rest}");
        let text = kernel(&body).text();
        assert!(kernel(&body).run().result.is_ok(), "{rest}");
        let program = Program::link_watching_offsets(&[Source { name: "k.ptx", text: &text }]);
        kernel(&body).run_on(&program.unwrap()).result.is_err()
    };
    assert!(strays("shl.b64 x, x, 2; add.s64 y, out, x;"));
    assert!(strays("mul.lo.s64 y, x, 12; add.s64 y, y, out;"));
    assert!(strays("mad.lo.s64 out, x, 4, out;"));
    assert!(strays("cvta.shared.u64 y, tile; add.s64 y, y, 0x100000000;"));
    assert!(!strays("mov.u64 x, -100000; shl.b64 x, x, 2; add.s64 y, out, x;"));
    assert!(!strays("mul.lo.s64 y, x, 31; add.s64 y, y, x; add.s64 y, y, 7;"));

    assert!(strays("mov.u64 x, 0; add.s64 y, x, 20; mov.b64 x, y; setp.eq.s64 p, x, 0;"));
    assert!(strays("mov.u64 x, 20; mad.lo.s64 x, x, -1, x; setp.ne.s64 p, x, 0;"));
    assert!(!strays("mov.u64 x, 0; add.s64 y, x, 20; setp.eq.s64 p, y, 20; setp.lt.s64 p, y, 0;"));
    let null = "mov.u64 x, 20; add.s64 y, x, -20;";
    assert!(strays(&format!("{null} add.s64 y, y, 0; mov.u64 x, 0; setp.eq.s64 p, x, y;")));
    assert!(strays(&format!("{null} setp.eq.u32 q, t, 99; @q mov.u64 y, x; setp.eq.s64 p, y, 0;")));
    assert!(!strays(&format!("{null} mov.u64 y, x; setp.eq.s64 p, y, 0;")));
    assert!(!strays("mov.u64 x, 0; add.s64 x, x, 1; setp.eq.s64 p, x, 0;"));
    assert!(!strays("mov.u64 x, 0; add.s64 y, x, 0; setp.eq.s64 p, y, 0;"));
    assert!(!strays("add.s64 y, out, 20; setp.eq.s64 p, y, 0;"));
}
