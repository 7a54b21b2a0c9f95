//! Runs one build of a function on a list of inputs, on the GPU or the PTX executor.

use std::sync::Arc;
use std::time::Duration;

use super::bounds::Rules;
use super::catalogue::{Function, Input};
use super::inputs::Sampler;
use crate::build::{Failure, Halt, Image};
use crate::digest::Digest;
use crate::execute::{Batch, Linked, Output, Outputs};
use crate::matrix::Engine;
use crate::memo::Memo;
use crate::plan::Cell;
use crate::suite::Argument;
use crate::value::{Array, ScalarType, Value};

/// Threads in a block. The judge's kernel is compiled for this many.
pub const BLOCK: u32 = 256;

pub type Attempt<T> = Result<T, Halt>;

/// A result's bits, and whether a GPU may give others.
pub type Answer = (u64, bool);

/// One build of one function.
pub struct Target<'a> {
    pub cell: &'a Cell,
    pub image: &'a Image,
    pub rules: Rules,
    /// None for the PTX executor.
    pub device: Option<usize>,
}

pub struct Lab<'a> {
    pub engine: &'a Engine,
    /// For one list of inputs.
    pub timeout: Duration,
    linked: Memo<Digest, Arc<Result<Linked, Failure>>>,
    draws: Memo<Digest, Arc<Vec<Input>>>,
}

pub fn word(value: u32) -> Argument {
    Argument::Scalar(ScalarType::U32, value.into())
}

pub fn words(output: &Output) -> Vec<u64> {
    match &*output.value {
        Value::Array(values) => values.iter().collect(),
        Value::Text(_) => unreachable!("a batch gives only arrays"),
    }
}

impl<'a> Lab<'a> {
    pub fn new(engine: &'a Engine, timeout: Duration) -> Lab<'a> {
        Lab { engine, timeout, linked: Memo::default(), draws: Memo::default() }
    }

    /// The random part of a sample, which functions of one kind share.
    pub fn draws(&self, function: &Function, count: usize) -> Arc<Vec<Input>> {
        let kind = Digest::of(&(function.ty, function.arity(), function.range, count));
        self.draws.get(kind, || Arc::new(Sampler::new(function, 0).draws(count)))
    }

    /// Runs launches of `targets` and `judge`. Returns the outputs, and the seconds that the GPU was
    /// held for.
    pub fn run(
        &self,
        batch: Batch,
        targets: &[&Target],
        judge: Option<&Image>,
    ) -> Attempt<(Outputs, f64)> {
        self.engine.check_interrupt()?;
        let last = targets[targets.len() - 1];
        if let Some(device) = last.device {
            let (outcome, took) = self.engine.run_batch(batch, last.cell.release, device)?;
            return Ok((outcome?, took.as_secs_f64()));
        }
        let images = targets.iter().map(|target| target.image).chain(judge);
        let ptx: Vec<_> = images.flat_map(|image| image.ptx.clone()).collect();
        let linked = self.linked.get(Digest::of(&ptx), || Arc::new(Linked::new(&ptx)));
        Ok(((*linked).as_ref().map_err(Failure::clone)?.run(&batch, last.cell.may_fuse)?, 0.0))
    }

    pub fn apply(
        &self,
        function: &Function,
        target: &Target,
        inputs: &[Input],
    ) -> Attempt<Vec<Answer>> {
        let (count, ty, arity) = (inputs.len() as u32, function.ty, function.arity());
        let Some(last) = count.checked_sub(1) else { return Ok(Vec::new()) };
        let mut batch = Batch::new(self.timeout);
        let arguments = inputs.iter().flat_map(|input| input[..arity].iter().copied());
        let args = [
            batch.input("inputs", Array::from_bits(ty, arguments)),
            batch.output("results", ty, inputs.len()),
            Argument::Null,
        ];
        let args = [&args[..], &[0, 0, last, 1].map(word)].concat();
        batch.launch(target.image, &function.kernel(), [count.div_ceil(BLOCK), BLOCK], &args);
        let (outputs, _) = self.run(batch, &[target], None)?;
        let results = &outputs["results"];
        let nan = ty.encode_float(f64::NAN);
        let answer =
            |(index, bits)| (if ty.is_nan(bits) { nan } else { bits }, results.is_inexact(index));
        Ok(words(results).into_iter().enumerate().map(answer).collect())
    }
}
