//! What makes two failures the same one. Pure.

use std::sync::LazyLock;

use regex::Regex;

use crate::build::Failure;
use crate::suite::{Stage, Verdict};
use crate::text::pattern;

#[derive(Debug, Clone, PartialEq)]
pub struct Symptom {
    pub verdict: Verdict,
    stage: Option<Stage>,
    /// What of the message stays the same while the source changes.
    signature: String,
}

impl Symptom {
    pub fn of_build(failure: &Failure) -> Symptom {
        // Places in the user's source, addresses and time limits. A line of the compiler's own stays.
        static VARYING: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"\S+\.(cu|cuh|ptx|ii)\b(\(\d+\)|, line \d+|(:\d+)*)|0x[0-9a-f]{6,}|in [\d.]+m?s$",
            )
        });
        let line = failure.message.lines().next().unwrap_or_default();
        let signature = VARYING.replace_all(line, "").into_owned();
        Symptom { verdict: failure.verdict, stage: failure.stage, signature }
    }

    /// `reason` is the judge's. A wrong answer has no signature, since the answer changes with the source.
    pub fn of_run(verdict: Verdict, reason: &str) -> Symptom {
        static CAUSE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"CUDA_ERROR_\w+|cudaError\w+|SIG[A-Z]+|status \d+"));
        let line = reason.lines().next().filter(|_| verdict != Verdict::Mismatch);
        let causes = CAUSE.find_iter(line.unwrap_or_default()).map(|found| found.as_str());
        Symptom { verdict, stage: None, signature: causes.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_is_known_by_its_words_and_not_by_its_place() {
        let crash = |message| Symptom::of_build(&Failure::new(Verdict::CompilerCrash, message));
        let at = |place, own| {
            format!("{place}: internal error: assertion failed at \"il.c\", line {own}")
        };
        assert_eq!(crash(at("a.cu(30)", 7)), crash(at("/tmp/b.cu(2)", 7)));
        assert_ne!(crash(at("a.cu(30)", 7)), crash(at("a.cu(30)", 8)));
        let internal = |code| crash(format!("ptxas fatal : ({code}) Internal compiler error."));
        assert_ne!(internal("C7907"), internal("C7908"));
        assert_ne!(internal("C7907"), crash("ptxas died of SIGSEGV".to_owned()));
    }

    #[test]
    fn a_fault_is_known_by_its_error() {
        let fault = |reason| Symptom::of_run(Verdict::Fault, reason);
        assert_eq!(
            fault("k: CUDA_ERROR_ILLEGAL_ADDRESS"),
            fault("wd1::k: CUDA_ERROR_ILLEGAL_ADDRESS")
        );
        assert_ne!(fault("k: CUDA_ERROR_ILLEGAL_ADDRESS"), fault("k: CUDA_ERROR_ASSERT"));
    }
}
