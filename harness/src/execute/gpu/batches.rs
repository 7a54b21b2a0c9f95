//! Runs a batch in the GPU's worker.

use std::time::{Duration, Instant};

use super::{Gpu, PATIENCE, Worker};
use crate::error::Result;
use crate::execute::worker::{Code, Job};
use crate::execute::{Batch, Outcome};
use crate::suite::Release;

impl Gpu {
    /// Its outputs, and how long it held the device. `release` is the newest that built any of it.
    pub fn run_batch(
        &self,
        mut batch: Batch,
        release: Release,
        device: usize,
    ) -> Result<(Outcome, Duration)> {
        let is_jit = batch.modules.iter().any(|(_, code)| matches!(code, Code::Ptx(_)));
        let timeouts = [PATIENCE, batch.timeout];
        let mut held = Duration::ZERO;
        let work = |mut worker: Worker| {
            batch.modules.retain(|(digest, _)| worker.modules.insert(*digest));
            let started = Instant::now();
            let answer = worker.ask(&Job::Batch(batch), timeouts, is_jit);
            held = started.elapsed();
            answer
        };
        let outcome = self.employ(release, device, false, work)?.remove(0);
        Ok((outcome, held))
    }
}
