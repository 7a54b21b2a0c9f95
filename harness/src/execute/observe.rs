//! Turns the memory that a kernel case leaves into outputs, and catches garbage passing for output.

use super::{Outcome, Output, Outputs, digest_of, sorted, without};
use crate::build::Failure;
use crate::suite::{Buffer, Case, Contents, Launch, STDOUT, Verdict};
use crate::value::{Allowance, Array, Value};

/// Bytes to fill outputs and guards with. Neither is a NaN in any float type, since NaNs all match.
const POISONS: [u8; 2] = [0xcd, 0x5a];

/// What is left after all of a case's launches.
#[derive(Clone, Default)]
pub(super) struct Memory {
    pub buffers: Vec<Array>,
    /// For each byte of each buffer, whether hardware may give another. Empty on hardware.
    pub inexact: Vec<Vec<bool>>,
    pub printed: String,
    pub is_printed_inexact: bool,
}

impl Memory {
    /// Adds what one launch printed. Threads print in no fixed order.
    pub fn print(&mut self, launch: &Launch, text: &str) {
        let is_one_thread = launch.grid == [1; 3] && launch.block == [1; 3];
        self.printed += &if is_one_thread { text.to_owned() } else { sorted(text) };
    }
}

/// A buffer's bytes before the first launch.
pub(super) fn initial_bytes(buffer: &Buffer, poison: u8) -> std::borrow::Cow<'_, [u8]> {
    match &buffer.contents {
        Contents::Given(values) => values.bytes().into(),
        Contents::Poison { ty, len } => vec![poison; ty.size() * len].into(),
    }
}

/// Runs a case through `run`, which is given the poison to use, and returns one outcome, or two if
/// runs differ. A machine that `sees_garbage` being read needs a second run only to confirm a gap.
pub(super) fn observe(
    case: &Case,
    sees_garbage: bool,
    mut run: impl FnMut(u8) -> Result<Memory, Failure>,
) -> Vec<Outcome> {
    let first = match run(POISONS[0]) {
        Ok(memory) => memory,
        Err(failure) => return vec![Err(failure)],
    };
    let poisoned = || {
        case.buffers().iter().zip(&first.buffers).filter(|(buffer, _)| is_poisoned_output(buffer))
    };
    if sees_garbage && !poisoned().any(|(_, array)| array.bytes().contains(&POISONS[0])) {
        return vec![Ok(outputs(case, first))];
    }
    let pair = run(POISONS[1]).and_then(|second| settle(case, first, second));
    let [a, b] = match pair {
        Ok([a, b]) if digest_of(&a) != digest_of(&b) => [a, b],
        settled => return vec![settled.map(|[a, _]| a)],
    };
    let again = run(POISONS[0]).and_then(|first| settle(case, first, run(POISONS[1])?));
    match again {
        Ok([a2, b2])
            if digest_of(&a2) == digest_of(&a)
                && digest_of(&b2) == digest_of(&b)
                && !case.noisy =>
        {
            vec![Err(reads_garbage(&a, &b))]
        }
        Ok(_) => vec![Ok(a), Ok(b)],
        Err(failure) => vec![Ok(a), Err(failure)],
    }
}

fn is_poisoned_output(buffer: &Buffer) -> bool {
    matches!(buffer.contents, Contents::Poison { .. }) && buffer.compare == Some(true)
}

/// Whether a run printed nothing, and left every buffer that is compared as it found it.
fn is_untouched(case: &Case, memory: &Memory, poison: u8) -> bool {
    let is_same = |(buffer, array): (&Buffer, &Array)| match buffer.contents.given() {
        _ if buffer.compare == Some(false) => true,
        Some(given) => given == array,
        None => array.bytes().iter().all(|byte| *byte == poison),
    };
    memory.printed.is_empty() && case.buffers().iter().zip(&memory.buffers).all(is_same)
}

/// The outputs of a run with each poison, with zeros where the case allows nothing to be written.
fn settle(case: &Case, mut first: Memory, mut second: Memory) -> Result<[Outputs; 2], Failure> {
    // `partial` excuses gaps, not a kernel that does nothing, unless the case gives that as its answer.
    let is_idle = case.buffers().iter().any(|buffer| buffer.partial)
        && case.expect.len() == case.computed.len()
        && !case.is_self_checking()
        && is_untouched(case, &first, POISONS[0])
        && is_untouched(case, &second, POISONS[1]);
    let pairs = case.buffers().iter().zip(first.buffers.iter_mut().zip(&mut second.buffers));
    for (buffer, (a, b)) in pairs.filter(|(buffer, _)| is_poisoned_output(buffer)) {
        if a == b {
            *b = a.clone();
            continue;
        }
        let size = a.ty().size();
        let is_gap = |(a, b): (&u8, &u8)| [*a, *b] == POISONS;
        if buffer.partial && !is_idle {
            let cleared = |own: &Array| {
                let pairs = a.bytes().iter().zip(b.bytes()).zip(own.bytes());
                let bytes = pairs.map(|(pair, own)| if is_gap(pair) { 0 } else { *own });
                Array::from_bytes(own.ty(), Vec::from_iter(bytes))
            };
            (*a, *b) = (cleared(a), cleared(b));
            continue;
        }
        let elements = a.bytes().chunks(size).zip(b.bytes().chunks(size)).enumerate();
        let mut gaps = elements.filter(|(_, (a, b))| a.iter().zip(*b).any(is_gap));
        if let Some((first, _)) = gaps.next() {
            let (name, len, count) = (&buffer.name, a.len(), 1 + gaps.count());
            let message = format!(
                "{count} of {len} elements of `{name}` were never written; first: {name}[{first}]"
            );
            return Err(Failure::new(Verdict::Fault, message));
        }
    }
    Ok([first, second].map(|memory| outputs(case, memory)))
}

fn outputs(case: &Case, memory: Memory) -> Outputs {
    let mut outputs = Outputs::new();
    for (index, (buffer, array)) in case.buffers().iter().zip(memory.buffers).enumerate() {
        if buffer.compare.unwrap_or_else(|| buffer.contents.given() != Some(&array)) {
            let ty = buffer.contents.ty();
            let marks = memory.inexact.get(index).filter(|marks| marks.contains(&true));
            let inexact = marks
                .iter()
                .flat_map(|marks| marks.chunks(ty.size()))
                .map(|marks| marks.contains(&true));
            let output = Output::new(Value::Array(array));
            outputs.insert(buffer.name.clone(), Output { inexact: inexact.collect(), ..output });
        }
    }
    if !memory.printed.is_empty() {
        let output = Output::new(Value::Text(without(&case.ignore, memory.printed)));
        let inexact = if memory.is_printed_inexact { vec![true] } else { Vec::new() };
        outputs.insert(STDOUT.to_owned(), Output { inexact, ..output });
    }
    outputs
}

fn reads_garbage(a: &Outputs, b: &Outputs) -> Failure {
    let differing = a.iter().find_map(|(name, output)| {
        let difference = output.value.compare(&b.get(name)?.value, &Allowance::EXACT)?;
        Some(difference.first.place.within(name))
    });
    let what = differing.unwrap_or("the result".to_owned());
    Failure::new(
        Verdict::Fault,
        format!("{what} depends on an output's initial contents, or on bytes outside a buffer"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::case;

    fn watch(buffer: &str, mut kernel: impl FnMut(&mut [u8])) -> Vec<Result<Vec<u8>, String>> {
        let case = case(&format!("[buffers.out]\ntype = \"u8\"\nlen = 2\n{buffer}"));
        let outcomes = observe(&case, false, |poison| {
            let mut out = vec![poison; 2];
            kernel(&mut out);
            Ok(Memory {
                buffers: vec![Array::from_bytes(crate::value::ScalarType::U8, out)],
                ..Memory::default()
            })
        });
        let bytes = |outputs: Outputs| match &*outputs["out"].value {
            Value::Array(array) => array.bytes().to_vec(),
            Value::Text(_) => unreachable!(),
        };
        outcomes
            .into_iter()
            .map(|outcome| outcome.map(bytes).map_err(|failure| failure.message))
            .collect()
    }

    #[test]
    fn a_result_that_looks_like_poison_is_still_a_result() {
        assert_eq!(watch("", |out| out.copy_from_slice(&POISONS)), [Ok(POISONS.to_vec())]);
    }

    #[test]
    fn gaps_are_faults_unless_declared() {
        assert_eq!(
            watch("", |out| out[0] = 1),
            [Err("1 of 2 elements of `out` were never written; first: out[1]".into())]
        );
        assert_eq!(watch("partial = true", |out| out[0] = 1), [Ok(vec![1, 0])]);
    }

    #[test]
    fn accumulating_into_poison_is_told_from_varying() {
        let accumulates = watch("", |out| out.iter_mut().for_each(|byte| *byte += 1));
        assert!(matches!(&accumulates[..], [Err(why)] if why.starts_with("out[0] depends on")));
        let mut count = 0;
        let varies = watch("", |out| {
            count += 1;
            out.fill(count);
        });
        assert_eq!(varies, [Ok(vec![1, 1]), Ok(vec![2, 2])]);
    }
}
