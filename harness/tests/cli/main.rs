//! The command line, end to end. Kernels run on the GPU if there is one, and else on the PTX executor.

#[path = "../support.rs"]
mod support;

mod bad_input;
mod caching;
mod crashes;
mod explain;
mod false_passes;
mod functions;
mod hunting;
mod installing;
mod isolation;
mod judging;
mod kernels;
mod layers;
mod limits;
mod math;
mod nightly;
mod nvcc;
mod ordinary_files;
mod packs;
mod programs;
mod projects;
mod repro;
mod reduce;
mod reports;
mod setup;
mod shards;
mod snapshots;
mod toolchains;
