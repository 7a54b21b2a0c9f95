//! Runs a kernel case's PTX on the CPU.

use std::time::{Duration, Instant};

use super::Outcome;
use super::batch::{Batch, Region};
use super::observe::{Memory, initial_bytes, observe};
use crate::build::{Blob, Call, Failure, Image};
use crate::ptx::{self, Stop};
use crate::suite::{Case, Contents, Launch, Verdict};
use crate::value::Array;

/// `may_fuse` is whether ptxas was allowed to turn a multiply and an add into one instruction.
pub fn evaluate(case: &Case, image: &Image, may_fuse: bool) -> Vec<Outcome> {
    evaluator(image)(case, &image.calls, may_fuse)
}

/// Reads an image's PTX once, to evaluate any of its kernels.
pub fn evaluator(image: &Image) -> impl Fn(&Case, &[Call], bool) -> Vec<Outcome> + use<> {
    let linked = Linked::new(&image.ptx);
    move |case, calls, may_fuse| match &linked {
        Ok(Linked(program)) => {
            // A run that left nothing undefined would give the same with any other poison.
            let mut whole: Option<Memory> = None;
            observe(case, true, |poison| {
                if let Some(memory) = &whole {
                    return Ok(memory.clone());
                }
                let (memory, is_defined) = launch_all(case, calls, program, may_fuse, poison)?;
                whole = is_defined.then(|| memory.clone());
                Ok(memory)
            })
        }
        Err(failure) => vec![Err(failure.clone())],
    }
}

/// Why the pointers of a debug build cannot be said to stay near their objects, if they cannot.
pub fn stray_pointer(case: &Case, image: &Image) -> Option<Failure> {
    let run = |Linked(program)| launch_all(case, &image.calls, &program, false, 0);
    Linked::by(ptx::Program::link_watching_offsets, &image.ptx).and_then(run).err()
}

/// Modules of PTX, read and ready to evaluate.
pub struct Linked(ptx::Program);

impl Linked {
    pub fn new(modules: &[(String, Blob)]) -> Result<Linked, Failure> {
        Linked::by(ptx::Program::link, modules)
    }

    fn by(
        link: fn(&[ptx::Source]) -> Result<ptx::Program, ptx::Error>,
        modules: &[(String, Blob)],
    ) -> Result<Linked, Failure> {
        let texts: Vec<_> = modules.iter().map(|(_, text)| String::from_utf8_lossy(text)).collect();
        let named = modules.iter().zip(&texts);
        let sources: Vec<_> = named.map(|((name, _), text)| ptx::Source { name, text }).collect();
        // ptxas has accepted this PTX, so the shortcoming is ours.
        link(&sources).map(Linked).map_err(|error| {
            let message = format!("the PTX executor cannot read the code: {error}");
            Failure::new(Verdict::Skipped, message)
        })
    }

    /// Evaluates a batch whose every launch is of these modules.
    pub fn run(&self, batch: &Batch, may_fuse: bool) -> Outcome {
        let mut device = ptx::Device::new(&self.0);
        device.may_fuse(may_fuse);
        let allocate = |region: &Region| device.alloc(&region.name, &region.contents(), true);
        let addresses: Vec<u64> = batch.regions.iter().map(allocate).collect();
        let deadline = (Instant::now() + batch.timeout, batch.timeout);
        for (_, launch, call) in &batch.launches {
            launch_one(&mut device, launch, call, &addresses, deadline)?;
        }
        let read = |(region, address): (&Region, u64)| {
            let ptx::Contents { bytes, inexact } = device.read(address);
            region.output(&bytes, &inexact)
        };
        Ok(batch.regions.iter().zip(addresses).filter_map(read).collect())
    }
}

fn launch_one(
    device: &mut ptx::Device,
    launch: &Launch,
    call: &Call,
    addresses: &[u64],
    (deadline, timeout): (Instant, Duration),
) -> Result<(), Failure> {
    let params: Vec<_> =
        call.parameters.iter().map(|parameter| parameter.resolve(addresses)).collect();
    let (grid, block, shared_bytes) = (launch.grid, launch.block, launch.shared_bytes);
    let request =
        ptx::Launch { kernel: &call.entry, grid, block, shared_bytes, params: &params, deadline };
    device.launch(&request).map_err(|stop| match stop {
            Stop::Unsupported { .. } => Failure::new(Verdict::Skipped, stop.to_string()),
            Stop::TooSlow => Failure::new(Verdict::Inconclusive, stop.to_string()),
            Stop::Fault { .. } => Failure::new(Verdict::Fault, stop.to_string()),
            Stop::Timeout => Failure::new(
                Verdict::Timeout,
                format!("the launches did not finish in {timeout:?} on the PTX executor, which is far slower than a GPU"),
            ),
        })
}

/// What the launches leave, and whether all that is compared of it is defined.
fn launch_all(
    case: &Case,
    calls: &[Call],
    program: &ptx::Program,
    may_fuse: bool,
    poison: u8,
) -> Result<(Memory, bool), Failure> {
    let kernel = case.kernel().expect("only kernel cases have PTX");
    let mut device = ptx::Device::new(program);
    device.may_fuse(may_fuse);
    let mut addresses = Vec::new();
    for buffer in &kernel.buffers {
        let is_given = matches!(buffer.contents, Contents::Given(_));
        addresses.push(device.alloc(&buffer.name, &initial_bytes(buffer, poison), is_given));
    }
    let deadline = Instant::now() + case.timeout;
    let (mut memory, mut seen) = (Memory::default(), 0);
    for (launch, call) in kernel.launches.iter().zip(calls) {
        launch_one(&mut device, launch, call, &addresses, (deadline, case.timeout))?;
        let printed = device.printed();
        memory.print(launch, &printed.text[seen..]);
        (seen, memory.is_printed_inexact) = (printed.text.len(), printed.inexact);
    }
    let mut is_defined = true;
    for (buffer, address) in kernel.buffers.iter().zip(addresses) {
        let (array, inexact) = match buffer.contents.given() {
            Some(given) if device.is_as_given(address) => (given.clone(), Vec::new()),
            _ => {
                let ptx::Contents { bytes, inexact } = device.read(address);
                (Array::from_bytes(buffer.contents.ty(), bytes), inexact)
            }
        };
        memory.buffers.push(array);
        memory.inexact.push(inexact);
        is_defined &= buffer.compare == Some(false) || device.is_defined(address);
    }
    Ok((memory, is_defined))
}
