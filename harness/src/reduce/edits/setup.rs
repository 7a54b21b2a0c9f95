//! Changes to all of a draft but its text: files, launches, inputs and flags.

use std::ops::Range;
use std::sync::Arc;

use super::crop::{self, Crop, LARGE};
use super::{Phase, Sight, halvings, text};
use crate::reduce::draft::Draft;
use crate::suite::{Argument, Buffer, Contents, Flags, Kernel, Kind, Launch, Program};
use crate::value::Array;

/// A long input is cleared in at most so many parts.
const PARTS: usize = 32;

#[derive(Debug, Clone, serde::Serialize)]
pub enum Change {
    Crop(Crop),
    DropFile(String),
    DropLaunch(usize),
    /// Cuts an axis, of the grid's three and then the block's, to `size`. The inputs move down by
    /// `skip` elements, which gives the threads that stay the work of later ones.
    Narrow {
        launch: usize,
        axis: usize,
        size: u32,
        skip: usize,
    },
    DropSharedMemory(usize),
    /// From every launch of the kernel with this name.
    DropArgument(String, usize),
    Truncate(usize, usize),
    Clear(usize, Range<usize>),
    /// An output must be written in full.
    Complete(usize),
    DropFlag(Vec<String>),
    DropProfileFlag(Vec<String>),
    DropData(Range<usize>),
    DropProgramArgument(usize),
}

pub fn changes(draft: &Draft, sight: Sight) -> Vec<Change> {
    let (mut changes, sees_bounds) = (Vec::new(), sight.bounds);
    if draft.files.len() > 1 {
        changes.extend(draft.files.iter().map(|file| Change::DropFile(file.name.clone())));
    }
    changes.extend(Flags::new(&draft.case.flags).options().into_iter().map(Change::DropFlag));
    // The level is what tells the failing build from the passing one.
    let is_extra = |option: &Vec<String>| Flags::new(option).check_for_case().is_ok();
    let options = Flags::new(&draft.profile.flags).options().into_iter();
    changes.extend(options.filter(is_extra).map(Change::DropProfileFlag));
    match &draft.case.kind {
        Kind::Program(Program { data, args, .. }) => {
            changes.extend(halvings(data.len(), 1).into_iter().map(Change::DropData));
            changes.extend((0..args.len()).map(Change::DropProgramArgument));
        }
        Kind::Kernel(kernel @ Kernel { launches, buffers, .. }) => {
            let crops = crop::crops(kernel, sight.wrong).into_iter();
            changes.extend(crops.filter(|_| sees_bounds).map(Change::Crop));
            changes
                .extend((0..launches.len()).filter(|_| launches.len() > 1).map(Change::DropLaunch));
            changes.extend(launches.iter().enumerate().flat_map(|at| of_launch(at, sees_bounds)));
            changes.extend(buffers.iter().enumerate().flat_map(|at| of_buffer(at, sees_bounds)));
        }
    }
    changes
}

/// 1, 2, 4 and so on below `size`, then half of it and one less than it.
fn smaller(size: usize) -> Vec<usize> {
    let powers = std::iter::successors(Some(1usize), |power| power.checked_mul(2));
    let mut sizes: Vec<usize> = powers.take_while(|power| *power < size).collect();
    sizes.extend([size.div_ceil(2), size - 1].into_iter().filter(|_| (2..=PARTS).contains(&size)));
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}

fn of_launch((launch, shape): (usize, &Launch), sees_bounds: bool) -> Vec<Change> {
    let mut changes = Vec::new();
    let block = shape.block.iter().product::<u32>();
    for (axis, &whole) in shape.grid.iter().chain(&shape.block).enumerate() {
        let narrow = |size, skip| Change::Narrow { launch, axis, size, skip };
        changes.extend(smaller(whole as usize).into_iter().map(|size| narrow(size as u32, 0)));
        // Only along x do threads take neighbouring elements.
        if whole > 1 && axis % 3 == 0 {
            let step = if axis == 0 { block as usize } else { 1 };
            changes.push(narrow(whole.div_ceil(2), whole as usize / 2 * step));
        }
    }
    changes.extend(
        (sees_bounds && shape.shared_bytes > 0).then_some(Change::DropSharedMemory(launch)),
    );
    changes
}

fn of_buffer((index, buffer): (usize, &Buffer), sees_bounds: bool) -> Vec<Change> {
    let len = buffer.contents.count();
    let lens = smaller(len).into_iter().filter(|_| sees_bounds);
    let mut changes: Vec<Change> = lens.map(|len| Change::Truncate(index, len)).collect();
    if let Some(values) = buffer.contents.given() {
        let parts = halvings(len, len.div_ceil(PARTS)).into_iter();
        let parts = parts.filter(|part| part.clone().any(|at| values.get(at) != 0));
        changes.extend(parts.map(|part| Change::Clear(index, part)));
    }
    changes.extend(buffer.partial.then_some(Change::Complete(index)));
    changes
}

fn without(flags: &[String], option: &[String]) -> Vec<String> {
    Flags::new(flags).options().into_iter().filter(|other| other != option).flatten().collect()
}

impl Change {
    pub fn phase(&self, draft: &Draft) -> Phase {
        let is_large = |buffer: &usize| draft.case.buffers()[*buffer].contents.count() > LARGE;
        match self {
            Change::Crop(_) => Phase::Crop,
            Change::Truncate(buffer, _) if is_large(buffer) => Phase::Launch,
            Change::DropFile(_) | Change::DropLaunch(_) | Change::DropData(_) => Phase::Launch,
            Change::Narrow { .. } => Phase::Launch,
            _ => Phase::Data,
        }
    }

    pub fn apply(&self, draft: &mut Draft) {
        let case = Arc::make_mut(&mut draft.case);
        match (self, &mut case.kind) {
            (Change::DropFile(name), _) => draft.files.retain(|file| file.name != *name),
            (Change::DropFlag(option), _) => case.flags = without(&case.flags, option),
            (Change::DropProfileFlag(option), _) => {
                draft.profile = draft.profile.with_flags(without(&draft.profile.flags, option))
            }
            (Change::DropData(range), Kind::Program(program)) => {
                drop(program.data.drain(range.clone()))
            }
            (Change::DropProgramArgument(index), Kind::Program(program)) => {
                drop(program.args.remove(*index))
            }
            (Change::Crop(crop), Kind::Kernel(kernel)) => crop.apply(kernel),
            (_, Kind::Kernel(kernel)) => self.apply_to_kernel(kernel),
            (_, Kind::Program(_)) => {}
        }
    }

    fn apply_to_kernel(&self, kernel: &mut Kernel) {
        let Kernel { launches, buffers, .. } = kernel;
        match *self {
            Change::DropLaunch(launch) => drop(launches.remove(launch)),
            Change::Narrow { launch, axis, size, skip } => {
                let Launch { grid, block, .. } = &mut launches[launch];
                [grid, block][axis / 3][axis % 3] = size;
                let moves = |buffer: &&mut Buffer| (1..buffer.contents.count()).contains(&skip);
                for buffer in buffers.iter_mut().filter(moves) {
                    edit_input(buffer, |bytes, size| bytes.rotate_left(skip * size));
                }
            }
            Change::DropSharedMemory(launch) => launches[launch].shared_bytes = 0,
            Change::DropArgument(ref name, index) => {
                let is_its = |launch: &&mut Launch| {
                    index < launch.args.len()
                        && text::words(&launch.kernel).any(|word| word == name)
                };
                launches.iter_mut().filter(is_its).for_each(|at| drop(at.args.remove(index)));
            }
            Change::Truncate(buffer, kept) => crop::keep(&mut buffers[buffer], 0..kept),
            Change::Clear(buffer, ref part) => edit_input(&mut buffers[buffer], |bytes, size| {
                bytes[part.start * size..part.end * size].fill(0)
            }),
            Change::Complete(buffer) => buffers[buffer].partial = false,
            _ => {}
        }
        for index in (0..buffers.len()).rev() {
            if !launches.iter().flat_map(|launch| &launch.args).any(|arg| arg.uses(index)) {
                buffers.remove(index);
                launches.iter_mut().for_each(|launch| renumber(&mut launch.args, index));
            }
        }
    }
}

/// `edit` is given the bytes, and the size of an element.
fn edit_input(buffer: &mut Buffer, edit: impl FnOnce(&mut [u8], usize)) {
    if let Contents::Given(array) = &mut buffer.contents {
        let mut bytes = array.bytes().to_vec();
        edit(&mut bytes, array.ty().size());
        *array = Array::from_bytes(array.ty(), bytes);
    }
}

/// Makes arguments name the same buffers after the one at `removed` has gone.
fn renumber(arguments: &mut [Argument], removed: usize) {
    for argument in arguments {
        match argument {
            Argument::Buffer(index) if *index > removed => *index -= 1,
            Argument::Struct(fields) => renumber(fields, removed),
            _ => {}
        }
    }
}
