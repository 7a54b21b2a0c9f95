//! Builds a case's host reference: its source for the CPU, with UBSan on.

use super::step::{Reads, Runner, Step, Tool};
use super::{Builder, Cost, Executable, Failure, Halt};
use crate::error::Result;
use crate::generate;
use crate::suite::{Case, Flags, Kernel, Verdict};
use crate::toolchain::Toolchain;

/// Every operation is rounded as written, and the first undefined one ends the run. Kernels pun
/// types through pointers as a matter of course.
const FLAGS: [&str; 7] = [
    "-w",
    "-ffp-contract=off",
    "-frounding-math",
    "-fno-strict-aliasing",
    "-fsigned-char",
    "-fsanitize=undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
];

impl Builder {
    /// `toolchain` gives the host compiler; nvcc has no part in this. `level` is its `-O`.
    pub fn build_host(
        &self,
        case: &Case,
        kernel: &Kernel,
        toolchain: &Toolchain,
        level: u8,
    ) -> Result<Result<Executable, Failure>> {
        let host = match &toolchain.host {
            Ok(host) => host,
            Err(why) => return Ok(Err(Failure::new(Verdict::Skipped, why))),
        };
        let flags = Flags::new(&case.flags);
        let mut words = vec![format!("-O{level}")];
        words.extend(FLAGS.map(str::to_owned));
        if level > 0 {
            // `explain` has a probe of its own for this promise.
            words.extend(["-D__restrict__=", "-D__restrict="].map(str::to_owned));
            // An overflow that level 0 folds away before UBSan sees it then gives another result.
            words.push("-fwrapv".to_owned());
        }
        words.extend(["-isystem".to_owned(), generate::host_headers()?.display().to_string()]);
        words.extend(flags.for_host_reference());
        words.extend([
            generate::host_program(case, kernel)?,
            "-lstdc++".to_owned(),
            "-lm".to_owned(),
        ]);
        let step = Step {
            tool: Tool::Host(host),
            inputs: Vec::new(),
            words,
            reads: Reads::AllHeaders,
            output: Some("reference"),
        };
        match Runner::for_case(self, case, toolchain, &flags).run(step) {
            Ok(made) => Ok(Ok(Executable {
                bytes: made.bytes,
                cost: Cost::default(),
                library_folders: host.library_folder().into_iter().collect(),
            })),
            Err(Halt::Error(error)) => Err(error),
            Err(Halt::Failed(failure)) => Ok(Err(refusal(failure))),
        }
    }
}

fn refusal(failure: Failure) -> Failure {
    let says = |words: &[&str]| words.iter().any(|word| failure.message.contains(word));
    if says(&["-lubsan", "libubsan", "ubsan_standalone"]) {
        return Failure::new(
            Verdict::Skipped,
            "the host reference needs the host compiler's UBSan library, which is not installed",
        );
    }
    let hint = if says(&[
        "in 'asm'",
        "Assembler messages",
        "no such instruction",
        "unknown pseudo-op",
        "'asm' operand",
    ]) {
        "\ninline PTX cannot run on the CPU; give the same in C++ under `#ifndef __CUDACC__`"
    } else if says(&["<<<", "'cuda", "'dim3"]) {
        "
the CPU has no CUDA runtime; put host code that launches kernels under `#ifdef __CUDACC__`"
    } else {
        ""
    };
    Failure {
        message: format!(
            "the host reference cannot be built for the CPU: {}{hint}",
            failure.message
        ),
        ..failure
    }
}
