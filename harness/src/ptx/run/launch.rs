//! Checks a launch as the driver would, and runs it until nothing more is learnt about it.

use super::super::device::{Launch, Printed};
use super::super::error::{Place, Stop};
use super::super::program::{Body, Kernel, Program};
use super::grid::{Grid, volume};
use super::memory::{Allocation, Memory, Role};
use super::race::Contested;
use super::{Halt, schedule};

const MOST_THREADS: u64 = 1024;
const LARGEST_BLOCK: [u32; 3] = [1024, 1024, 64];
const LARGEST_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
/// The most shared memory that any GPU gives a block.
const MOST_SHARED_BYTES: u32 = 227 * 1024;

/// Runs a kernel, and adds what it prints to `printed`. It has hung only if no warp ends after `halfway`.
pub fn launch(
    program: &Program,
    memory: &mut Memory,
    launch: &Launch,
    may_fuse: bool,
    printed: &mut Printed,
    halfway: std::time::Instant,
) -> Result<(), Stop> {
    let (body, kernel) = find_kernel(program, launch)?;
    let debug = program.modules[program.sites[body.ops.start].module].debug;
    memory.parameters.clear();
    for (variable, bytes) in kernel.parameters.iter().zip(launch.params) {
        let name = variable.name.clone();
        let parameter = Allocation::new(name, Role::Constant, bytes.len(), bytes, true);
        memory.parameters.push(parameter);
    }
    memory.begin();
    let mut contested = Contested::default();
    // Taint changes no values, so one finished run finds all the contested words.
    let mut has_finished = false;
    let (result, grid) = loop {
        let mut grid = Grid::new(launch, may_fuse, debug, contested);
        match schedule::run(program, body, memory, &mut grid) {
            Ok(()) if has_finished || grid.contested.is_empty() => break (Ok(()), grid),
            Ok(()) => has_finished = true,
            Err(Halt::Again) => {}
            Err(Halt::Stop(stop)) if *stop == Stop::Timeout && grid.progressed > halfway => {
                break (Err(Stop::TooSlow), grid);
            }
            Err(Halt::Stop(stop)) => break (Err(*stop), grid),
        }
        contested = grid.contested;
        memory.roll_back();
    };
    memory.commit();
    printed.text += &grid.printed.text;
    printed.inexact |= grid.printed.inexact;
    result
}

fn find_kernel<'p>(program: &'p Program, launch: &Launch) -> Result<(&'p Body, &'p Kernel), Stop> {
    let mut named = program.functions.iter().filter(|f| f.name == launch.kernel);
    let Some((function, (body, kernel))) = named.find_map(|f| Some((f, f.as_kernel()?))) else {
        let module = program.modules.first().map(|module| module.name.clone());
        return Err(Stop::Fault {
            message: format!("there is no kernel `{}`", launch.kernel),
            place: Place { module: module.unwrap_or_default(), ..Place::default() },
        });
    };
    match objection(kernel, launch) {
        None => Ok((body, kernel)),
        Some(objection) => Err(Stop::Fault {
            message: format!("cannot launch `{}`: {objection}", launch.kernel),
            place: program.place(&[function.site]),
        }),
    }
}

/// Why the driver would refuse a launch.
fn objection(kernel: &Kernel, launch: &Launch) -> Option<String> {
    let fits = |size: [u32; 3], limit: [u32; 3]| (0..3).all(|i| (1..=limit[i]).contains(&size[i]));
    let wanted: Vec<usize> = kernel.parameters.iter().map(|parameter| parameter.bytes).collect();
    let given: Vec<usize> = launch.params.iter().map(Vec::len).collect();
    let most = kernel.most_threads.unwrap_or(MOST_THREADS).min(MOST_THREADS);
    let is_required =
        |size: &Vec<u64>| (0..3).all(|i| *size.get(i).unwrap_or(&1) == u64::from(launch.block[i]));
    Some(if wanted != given {
        format!("its parameters have sizes {wanted:?}, not {given:?}")
    } else if !fits(launch.grid, LARGEST_GRID) {
        format!("a grid cannot be {:?}", launch.grid)
    } else if !fits(launch.block, LARGEST_BLOCK)
        || volume(launch.block) > most
        || !kernel.block.iter().all(is_required)
    {
        format!("its blocks cannot be {:?}", launch.block)
    } else if launch.shared_bytes > MOST_SHARED_BYTES {
        format!("a block cannot have {} bytes of shared memory", launch.shared_bytes)
    } else {
        return None;
    })
}
