//! What can be learnt from a function's control flow without running it.

mod graph;
mod hints;
mod region;

pub use graph::Graph;
pub use hints::annotate;
pub use region::{Expression, Region, Target};
