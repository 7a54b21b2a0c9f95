//! What only a GPU can show. Without one, these are listed as ignored.

#[path = "../support.rs"]
mod support;

mod causes;
mod kernels;
mod math;
mod programs;
mod workers;

use libtest_mimic::Arguments;

fn main() -> std::process::ExitCode {
    if std::env::var_os(support::AS_USER).is_some() {
        return warpdiff::test_suite();
    }
    let has_gpu =
        ["/dev/nvidiactl", "/dev/dxg"].iter().any(|device| std::path::Path::new(device).exists());
    let trials = [programs::all(), kernels::all(), workers::all(), causes::all(), math::all()];
    let trials = trials.into_iter().flatten().map(|trial| trial.with_ignored_flag(!has_gpu));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
