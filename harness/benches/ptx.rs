//! Measures the PTX executor on one core, with every fault check on.

use std::time::{Duration, Instant};

use warpdiff::ptx::{Device, Launch, Program, Source};

const BLOCKS: u32 = 64;
const THREADS: u32 = 256;
const TRIPS: u32 = 256;
const REPEATS: usize = 5;

const INTEGER: &str = "
    mad.lo.s32 %x, %x, 1664525, 1013904223;
    shr.u32 %t, %x, 15;
    xor.b32 %y, %y, %t;
    shl.b32 %t, %y, 7;
    add.s32 %y, %y, %t;
    and.b32 %t, %x, 255;
    setp.lt.u32 %p, %t, 100;
    selp.b32 %t, %x, %y, %p;
    max.s32 %t, %t, %i;
    mul.lo.s32 %t, %t, %y;
    sub.s32 %x, %x, %t;
    or.b32 %x, %x, 1;";

const FLOAT: &str = "
    fma.rn.f32 %f, %f, 0f3F7F0000, 0f3E000000;
    mul.f32 %h, %f, %f;
    sub.f32 %g, %g, %h;
    fma.rn.f32 %g, %g, 0f3F000000, %f;
    add.f32 %h, %g, 0f3F800000;
    setp.gt.f32 %p, %h, 0f00000000;
    selp.f32 %h, %h, %f, %p;
    mul.f32 %h, %h, 0f3C000000;
    max.f32 %h, %h, 0fBF800000;
    fma.rn.f32 %f, %h, %h, %f;
    mul.f32 %f, %f, 0f3F000000;
    add.f32 %g, %g, %f;";

const GLOBAL: &str = "
    add.s32 %t, %id, %i;
    and.b32 %t, %t, 16383;
    mul.wide.u32 %a, %t, 4;
    add.s64 %a, %in, %a;
    ld.global.u32 %t, [%a];
    mad.lo.s32 %x, %x, 31, %t;
    st.global.u32 [%out], %x;";

const SHARED: &str = "
    st.shared.u32 [%mine], %x;
    bar.sync 0;
    xor.b32 %t, %mine, 132;
    ld.shared.u32 %t, [%t];
    mad.lo.s32 %x, %x, 31, %t;
    bar.sync 0;";

const SHUFFLE: &str = "
    shfl.sync.bfly.b32 %t, %x, 5, 31, -1;
    mad.lo.s32 %x, %x, 31, %t;
    xor.b32 %y, %y, %x;";

/// The instructions that go round the loop with each body.
const LOOP_INSTRUCTIONS: usize = 3;

fn kernel(body: &str) -> String {
    format!(
        ".version 8.0
        .target sm_90
        .address_size 64
        .visible .entry k(.param .u64 in, .param .u64 out) {{
            .reg .pred %p;
            .reg .b32 %id, %i, %x, %y, %t, %mine;
            .reg .f32 %f, %g, %h;
            .reg .b64 %in, %out, %a;
            .shared .align 1024 .b32 tile[{THREADS}];
            ld.param.u64 %in, [in];
            ld.param.u64 %out, [out];
            mov.u32 %t, %ctaid.x;
            mov.u32 %y, %tid.x;
            mov.u32 %mine, tile;
            mad.lo.s32 %mine, %y, 4, %mine;
            mad.lo.s32 %id, %t, {THREADS}, %y;
            mad.wide.u32 %out, %id, 4, %out;
            mov.u32 %x, %id;
            cvt.rn.f32.u32 %g, %id;
            mul.rn.f32 %f, %g, 0f38000000;
            mov.u32 %i, 0;
        again:
            {body}
            add.s32 %i, %i, 1;
            setp.lt.u32 %p, %i, {TRIPS};
            @%p bra again;
            mov.b32 %t, %g;
            xor.b32 %x, %x, %t;
            st.global.u32 [%out], %x;
        }}"
    )
}

fn time(program: &Program) -> Duration {
    let mut device = Device::new(program);
    let bytes = vec![1; (4 * BLOCKS * THREADS) as usize];
    let buffers = [("in", true), ("out", false)];
    let params =
        buffers.map(|(name, given)| device.alloc(name, &bytes, given).to_le_bytes().to_vec());
    let start = Instant::now();
    let launch = Launch {
        kernel: "k",
        grid: [BLOCKS, 1, 1],
        block: [THREADS, 1, 1],
        shared_bytes: 0,
        params: &params,
        deadline: start + Duration::from_secs(600),
    };
    device.launch(&launch).expect("the kernel has no fault");
    start.elapsed()
}

fn main() {
    println!("million thread-instructions a second, best of {REPEATS}");
    for (name, body) in [
        ("integer", INTEGER),
        ("f32", FLOAT),
        ("global memory", GLOBAL),
        ("shared memory", SHARED),
        ("shuffle", SHUFFLE),
    ] {
        let text = &kernel(body);
        let program = Program::link(&[Source { name, text }]).expect("the kernel is valid PTX");
        let best = (0..REPEATS).map(|_| time(&program)).min().unwrap_or_default();
        let instructions = body.matches(';').count() + LOOP_INSTRUCTIONS;
        let executed = f64::from(BLOCKS * THREADS * TRIPS) * instructions as f64;
        println!("{name:<16}{:6.0}", executed / best.as_secs_f64() / 1e6);
    }
}
