//! Executes a launch: blocks one after another, warps in turn, and a warp's lanes together.

mod access;
mod atomic;
mod barrier;
mod call;
mod collective;
mod compute;
mod doubt;
mod format;
mod grid;
mod history;
mod launch;
mod library;
mod load;
mod machine;
mod memory;
mod order;
mod race;
mod registers;
mod schedule;
mod special;
mod store;
mod taint;
mod warp;

pub use launch::launch;
pub use memory::{Allocation, Memory, Role};

use super::error::Stop;

/// Why execution ends early.
enum Halt {
    Stop(Box<Stop>),
    /// Something was learnt that the launch must know from its start.
    Again,
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Halt {
        Halt::Stop(Box::new(stop))
    }
}

type Run<T = ()> = Result<T, Halt>;
