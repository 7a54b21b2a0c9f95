//! A compiler-regression harness for CUDA. It builds kernels and programs with many nvcc releases
//! and flag sets, runs every build, and says which results changed and by how much.
//!
//! The library's one supported entry is [`test_suite`], which runs a crate's cases under
//! `cargo test`. The README and the pages under `docs/` describe cases and the command line.

// In the order of docs/architecture.md.
mod spans;
mod digest;
mod exit;
mod error;
mod files;
mod output;
mod text;
mod memo;
mod memory;
mod value;
mod process;
mod suite;
mod toolchain;
mod generate;
mod plan;
mod build;
#[doc(hidden)]
pub mod ptx;
mod execute;
mod judge;
mod snapshot;
mod matrix;
mod explain;
mod reduce;
mod repro;
mod math;
mod hunt;
mod doctor;
mod report;
#[doc(hidden)]
pub mod cli;
mod trials;

#[cfg(test)]
mod testing;

pub use trials::test_suite;

/// warpdiff starts its own executable again for some jobs. If this process is one of those, this
/// does the job and never returns.
fn act_if_child() {
    execute::serve_if_asked();
    build::nvrtc_if_asked();
    build::shim_if_asked();
}
