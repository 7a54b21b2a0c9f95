//! Divergence, calls, barriers and warp operations.

use std::time::Duration;

use super::{Kernel, POISON, Stop, kernel, words};

const FUNCTIONS: &str = "
    .func (.param .b32 result) triangle(.param .b32 n) {
        .reg .pred p; .reg .b32 a, b; .local .b32 kept;
        ld.param.u32 a, [n];
        st.local.u32 [kept], a;
        setp.eq.u32 p, a, 0;
        @p bra done;
        sub.u32 b, a, 1;
        { .param .b32 argument, answer;
          st.param.b32 [argument], b;
          call (answer), triangle, (argument);
          ld.param.b32 b, [answer]; }
        ld.local.u32 a, [kept];
        add.u32 a, a, b;
    done:
        st.param.b32 [result], a;
    }
    .func (.reg .b32 result) swap(.reg .b32 n) { shfl.sync.bfly.b32 result, n, 1, 31, -1; }
    .func (.reg .b32 result) twice(.reg .b32 n) { add.u32 result, n, n; }
    .global .u64 table[2] = {triangle, twice};";

#[test]
fn lanes_loop_different_numbers_of_times() {
    let body = "mov.u32 a, t; again: setp.eq.u32 p, a, 0; @p bra end; add.u32 r, r, 3; sub.u32 a, a, 1; bra again;";
    kernel(body).shape(3, 50).gives(|t| 3 * t);
}

#[test]
fn a_branch_table_sends_each_lane_its_own_way() {
    kernel(
        "and.b32 a, t, 1; list: .branchtargets even, odd; brx.idx a, list;
         even: mov.u32 r, 5; bra end;
         odd: mov.u32 r, 6;",
    )
    .gives(|t| 5 + t % 2);
}

#[test]
fn inner_blocks_have_their_own_names() {
    let block = "{ .reg .b32 t; mov.u32 t, 1; bra skip; mov.u32 t, 9; skip: add.u32 r, r, t; }";
    kernel(&block.repeat(2)).gives(|_| 2);
}

#[test]
fn function_pointers_and_recursion_work_lane_by_lane() {
    kernel(
        "and.b32 a, t, 1; mov.u64 x, table; mad.wide.u32 x, a, 8, x; ld.global.u64 x, [x];
         shape: .callprototype (.param .b32 _) _ (.param .b32 _);
         call (r), x, (t), shape;",
    )
    .with(FUNCTIONS)
    .gives(|t| if t % 2 == 0 { t * (t + 1) / 2 } else { 2 * t });
}

#[test]
fn a_parameter_can_have_its_address_taken() {
    let function = ".func (.reg .b32 r) second(.param .align 4 .b8 pair[12]) {
        .reg .b64 x; mov.u64 x, pair; cvta.local.u64 x, x; ld.u32 r, [x+8]; }";
    let body = ".param .align 4 .b8 pair[12]; st.param.b32 [pair+8], t; call (r), second, (pair);";
    kernel(body).with(function).gives(|t| t);
}

#[test]
fn a_shuffle_joins_lanes_that_are_in_different_calls() {
    kernel(
        "and.b32 a, t, 1; setp.eq.u32 p, a, 0; add.u32 b, t, 100;
         @p call (r), swap, (t);
         @!p call (r), swap, (b);",
    )
    .with(FUNCTIONS)
    .gives(|t| if t % 2 == 0 { t + 101 } else { t - 1 });
}

#[test]
fn warp_operations_count_only_their_members() {
    let halves =
        "setp.lt.u32 p, t, 8; selp.b32 a, 0xff, 0xffffff00, p; redux.sync.add.u32 r, t, a;";
    kernel(halves).gives(|t| if t < 8 { 28 } else { 468 });
    kernel("setp.gt.u32 p, t, 1; vote.sync.ballot.b32 r, p, -1;").shape(1, 5).gives(|_| 0b11100);
    kernel("shr.u32 a, t, 4; match.any.sync.b32 r, a, -1;").gives(|t| 0xffff << (t & 16));
    kernel("elect.sync _|p, -1; selp.u32 r, 1, 0, p;").gives(|t| (t == 0).into());
}

#[test]
fn threads_that_exit_are_not_waited_for() {
    let body = "setp.ge.u32 p, t, 20; @p exit; bar.warp.sync -1; bar.red.popc.u32 r, 0, !p;";
    let outcome = kernel(body).shape(1, 64).run();
    assert_eq!(outcome.inexact(), [0u32; 0]);
    assert_eq!(words(&outcome.out.bytes)[19..21], [20, POISON]);
}

#[test]
fn a_named_barrier_passes_data_from_producer_to_consumer() {
    kernel(
        "setp.ge.u32 p, t, 64; @p bra end;
         setp.lt.u32 p, t, 32; @p bra consume;
         st.shared.u32 [mine], t; bar.arrive 1, 64; bra end;
         consume: bar.sync 1, 64; ld.shared.u32 r, [mine+128];",
    )
    .shape(1, 96)
    .gives(|t| if t < 32 { t + 32 } else { 0 });
}

#[test]
fn lanes_of_one_warp_take_turns_at_a_lock() {
    let outcome = kernel(
        "st.shared.v2.u32 [tile], {0, 0}; bar.sync 0;
         wait: atom.shared.cas.b32 a, [tile], 0, 1; setp.ne.u32 p, a, 0; @p bra wait;
         ld.shared.u32 a, [tile+4]; add.u32 a, a, 1; st.shared.u32 [tile+4], a;
         membar.cta; atom.shared.exch.b32 a, [tile], 0;
         bar.sync 0; ld.shared.u32 r, [tile+4];",
    )
    .shape(1, 64)
    .run();
    assert_eq!((outcome.result, words(&outcome.out.bytes)[0]), (Ok(()), 64));
}

#[test]
fn a_block_can_wait_for_a_later_one() {
    let outcome = kernel(
        "red.global.add.u32 [count], 1;
         wait: ld.volatile.global.u32 r, [count]; setp.lt.u32 p, r, 96; @p bra wait;",
    )
    .with(".global .u32 count;")
    .shape(3, 32)
    .run();
    assert_eq!((outcome.result, words(&outcome.out.bytes)[0]), (Ok(()), 96));
}

#[test]
fn a_loop_that_outlasts_the_deadline_times_out() {
    let mut waiting: Kernel = kernel(
        "mov.u64 x, %globaltimer; add.u64 x, x, 20000000000;
         wait: mov.u64 y, %globaltimer; setp.lt.u64 p, y, x; @p bra wait;",
    );
    waiting.limit = Duration::from_millis(50);
    assert_eq!(waiting.run().result, Err(Stop::Timeout));
}

#[test]
fn work_that_keeps_finishing_is_too_slow_and_no_hang() {
    let mut endless_grid = kernel("ret;").shape(i32::MAX as u32, 32);
    endless_grid.limit = Duration::from_secs(1);
    assert_eq!(endless_grid.run().result, Err(Stop::TooSlow));
}

#[test]
fn an_unsupported_instruction_only_stops_a_launch_that_reaches_it() {
    for (instruction, operands) in [
        ("tex.1d.v4.f32.s32", "{a, b, c, r}, [x, {t}]"),
        ("cp.async.bulk.commit_group", ""),
        ("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64", "{x, y}, {x}, {y}, {x, y}"),
        ("barrier.cluster.arrive", ""),
        ("add.novel.u32", "r, t, t"),
        ("add.f32.f16", "r, h, t"),
        ("mov.u32", "r, %clusterid.x"),
    ] {
        let body = format!("setp.ge.u32 p, t, 32; @p {instruction} {operands};");
        kernel(&body).gives(|_| 0);
        match kernel(&body).shape(1, 33).run().result {
            Err(Stop::Unsupported { instruction: named, .. }) => assert_eq!(named, instruction),
            other => panic!("{other:?} from {instruction}"),
        }
    }
}
