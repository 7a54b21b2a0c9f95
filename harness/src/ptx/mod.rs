//! Parses PTX and evaluates it on the CPU, saying where hardware may differ and which faults it hides.
//!
//! `syntax` reads the text, `link` resolves names, `decode` lowers each instruction to a few kinds
//! of `op`, `flow` studies the control flow, and `run` executes a warp at a time.

mod address;
mod decode;
mod device;
mod error;
mod flow;
mod lanes;
mod link;
mod op;
mod program;
mod real;
mod rule;
mod run;
mod syntax;
#[cfg(test)]
mod tests;
mod types;

pub use device::{Contents, Device, Launch, Printed};
pub use error::{Error, Place, Stop};
pub use program::{Program, Source};
