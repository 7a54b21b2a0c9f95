//! Tests of the evaluator on small kernels. The cases under `cases/instructions` hold each
//! instruction's results to a GPU's.

mod arithmetic;
mod control;
mod faults;
mod inexact;
mod library;
mod linking;
mod parser;
mod races;
mod undefined;

use std::time::{Duration, Instant};

use super::{Contents, Device, Error, Launch, Printed, Program, Source, Stop};

const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";
const POISON: u32 = 0xcdcd_cdcd;
/// The length of both buffers, in words.
const WORDS: u32 = 256;

/// A kernel `k(in, out)`, where `in[i]` is `i`. Its body starts with the thread's index in `t`,
/// the addresses of its own words in `src`, `dst` and `mine`, and zero in `r`. At `end`, `r` is
/// stored to `dst`.
#[derive(Clone, Copy)]
struct Kernel<'a> {
    body: &'a str,
    declarations: &'a str,
    blocks: u32,
    threads: u32,
    may_fuse: bool,
    limit: Duration,
}

fn kernel(body: &str) -> Kernel<'_> {
    Kernel {
        body,
        declarations: "",
        blocks: 1,
        threads: 32,
        may_fuse: true,
        limit: Duration::from_secs(20),
    }
}

struct Outcome {
    result: Result<(), Stop>,
    out: Contents,
    printed: Printed,
    threads: usize,
}

fn link(text: &str) -> Result<Program, Error> {
    Program::link(&[Source { name: "k.ptx", text }])
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

impl<'a> Kernel<'a> {
    fn with(self, declarations: &'a str) -> Self {
        Kernel { declarations, ..self }
    }

    fn shape(self, blocks: u32, threads: u32) -> Self {
        Kernel { blocks, threads, ..self }
    }

    fn text(self) -> String {
        let Kernel { body, declarations, .. } = self;
        format!(
            "{HEADER}{declarations}
            .visible .entry k(.param .u64 k_in, .param .u64 k_out) {{
                .reg .pred p, q;
                .reg .b16 h;
                .reg .b32 t, a, b, c, r, mine;
                .reg .b64 in, out, src, dst, x, y;
                .shared .align 16 .b32 tile[64];
                ld.param.u64 in, [k_in];
                ld.param.u64 out, [k_out];
                mov.u32 t, %tid.x;
                mov.u32 mine, tile;
                mad.lo.u32 mine, t, 4, mine;
                mov.u32 r, %ctaid.x;
                mad.lo.u32 t, r, %ntid.x, t;
                mad.wide.u32 src, t, 4, in;
                mad.wide.u32 dst, t, 4, out;
                mov.u32 r, 0;
                {body}
            end:
                st.global.u32 [dst], r;
            }}"
        )
    }

    fn run(self) -> Outcome {
        self.run_on(&link(&self.text()).unwrap())
    }

    fn run_on(self, program: &Program) -> Outcome {
        let mut device = Device::new(program);
        device.may_fuse(self.may_fuse);
        let input: Vec<u8> = (0..WORDS).flat_map(u32::to_le_bytes).collect();
        let input = device.alloc("in", &input, true);
        let out = device.alloc("out", &POISON.to_le_bytes().repeat(WORDS as usize), false);
        Outcome {
            result: device.launch(&self.launch(&[input, out].map(|at| at.to_le_bytes().to_vec()))),
            out: device.read(out),
            printed: device.printed(),
            threads: self.blocks as usize * self.threads as usize,
        }
    }

    fn launch(self, params: &[Vec<u8>]) -> Launch<'_> {
        Launch {
            kernel: "k",
            grid: [self.blocks, 1, 1],
            block: [self.threads, 1, 1],
            shared_bytes: 64,
            params,
            deadline: Instant::now() + self.limit,
        }
    }

    /// Checks that each thread's `r` is exact and is this function of its index.
    #[track_caller]
    fn gives(self, expected: impl Fn(u32) -> u32) {
        let outcome = self.run();
        assert_eq!(outcome.inexact(), [0u32; 0], "{}", self.body);
        let expected: Vec<u32> = (0..outcome.threads as u32).map(expected).collect();
        assert_eq!(words(&outcome.out.bytes)[..outcome.threads], expected, "{}", self.body);
    }

    /// Checks for a fault whose message has this in it.
    #[track_caller]
    fn faults(self, part: &str) {
        match self.run().result {
            Err(Stop::Fault { message, .. }) => assert!(message.contains(part), "{message}"),
            other => panic!("{other:?} from {}", self.body),
        }
    }
}

impl Outcome {
    /// The indices of the inexact words of a launch that ended well.
    #[track_caller]
    fn inexact(&self) -> Vec<u32> {
        assert_eq!(self.result, Ok(()));
        let words = (0..).zip(self.out.inexact.chunks(4));
        words.filter(|word| word.1.contains(&true)).map(|word| word.0).collect()
    }
}

fn range(range: std::ops::Range<u32>) -> Vec<u32> {
    range.collect()
}

fn config() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(3),
        failure_persistence: None,
        ..Default::default()
    }
}
