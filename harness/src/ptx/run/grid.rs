//! Checks a launch, and schedules its blocks and their warps.

use std::collections::VecDeque;
use std::time::Instant;

use super::super::device::{Launch, Printed};
use super::super::error::{Place, Stop};
use super::super::lanes::{Lanes, Row, WARP};
use super::super::program::{Body, Kernel, Program, Variable};
use super::super::types::ones;
use super::barrier::{BARRIERS, Gate};
use super::compute::Unit;
use super::history::Stamp;
use super::machine::{Machine, Pause, position};
use super::memory::{Allocation, Memory, Reach, Role};
use super::order::Order;
use super::race::Contested;
use super::warp::{Path, State, Warp};
use super::{Halt, Run};

const MOST_THREADS: u64 = 1024;
const LARGEST_BLOCK: [u32; 3] = [1024, 1024, 64];
const LARGEST_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
/// The most shared memory that any GPU gives a block.
const MOST_SHARED_BYTES: u32 = 227 * 1024;
/// About as many warps as the largest GPUs hold at once.
const RESIDENT_WARPS: usize = 8192;
/// Rounds of polling without a change to memory, after which another block gets a turn.
const PATIENCE: u32 = 16;
const STEPS_BETWEEN_CLOCK_READS: u32 = 256;
const MOST_SUSPECTS: usize = 4096;

/// What all the blocks of a launch share.
pub struct Grid<'p> {
    pub launch: &'p Launch<'p>,
    pub unit: Unit,
    pub started: Instant,
    /// Each warp's thread coordinates.
    pub threads: Vec<[Row; 3]>,
    pub contested: Contested,
    pub printed: Printed,
    pub last_print: Stamp,
    /// Undefined values stored in buffers: the buffer, offset and size, and the fault it would be.
    suspects: Vec<(usize, usize, usize, Halt)>,
    steps: u32,
}

/// What the warps of a block share.
pub struct Block {
    pub position: [u32; 3],
    pub order: Order,
    pub gates: [Option<Gate>; BARRIERS],
    /// Whether something has happened that a polling thread could be waiting for.
    pub changed: bool,
}

/// A block that has started.
struct Resident<'p> {
    block: Block,
    shared: Vec<Option<Allocation>>,
    warps: Vec<Warp<'p>>,
    locals: Vec<Vec<Option<Allocation>>>,
}

struct Scheduler<'a, 'p> {
    program: &'p Program,
    body: &'p Body,
    memory: &'a mut Memory,
    grid: Grid<'p>,
    /// The warps of finished blocks, kept for their storage.
    spare: Vec<Warp<'p>>,
}

/// Runs a kernel, and adds what it prints to `printed`.
pub fn launch(
    program: &Program,
    memory: &mut Memory,
    launch: &Launch,
    may_fuse: bool,
    printed: &mut Printed,
) -> Result<(), Stop> {
    let (body, kernel) = find_kernel(program, launch)?;
    let values = kernel.parameters.iter().zip(launch.params);
    let parameter = |(variable, bytes): (&Variable, &Vec<u8>)| {
        Allocation::new(
            variable.name.clone(),
            Role::Constant,
            bytes.len(),
            bytes,
            true,
        )
    };
    memory.parameters = values.map(parameter).collect();
    memory.begin();
    let mut contested = Contested::default();
    let mut knows_contested = false;
    loop {
        let mut scheduler = Scheduler {
            program,
            body,
            memory,
            grid: Grid::new(launch, may_fuse, contested),
            spare: Vec::new(),
        };
        let ended = scheduler.run();
        let grid = scheduler.grid;
        contested = grid.contested;
        let result = match ended {
            Ok(()) if knows_contested || contested.is_empty() => Some(Ok(())),
            Ok(()) => {
                knows_contested = true;
                None
            }
            Err(Halt::Again) => None,
            Err(Halt::Stop(stop)) => Some(Err(*stop)),
        };
        if let Some(result) = result {
            memory.commit();
            printed.text += &grid.printed.text;
            printed.inexact |= grid.printed.inexact;
            return result;
        }
        memory.roll_back();
    }
}

fn volume(size: [u32; 3]) -> u64 {
    size.iter()
        .fold(1, |all, &one| all.saturating_mul(one.into()))
}

fn find_kernel<'p>(program: &'p Program, launch: &Launch) -> Result<(&'p Body, &'p Kernel), Stop> {
    let mut named = program.functions.iter().filter(|f| f.name == launch.kernel);
    let Some((function, (body, kernel))) = named.find_map(|f| Some((f, f.as_kernel()?))) else {
        let module = program.modules.first().map(|module| module.name.clone());
        return Err(Stop::Fault {
            message: format!("there is no kernel `{}`", launch.kernel),
            place: Place {
                module: module.unwrap_or_default(),
                ..Place::default()
            },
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
    let wanted: Vec<usize> = kernel
        .parameters
        .iter()
        .map(|parameter| parameter.bytes)
        .collect();
    let given: Vec<usize> = launch.params.iter().map(Vec::len).collect();
    let most = kernel
        .most_threads
        .unwrap_or(MOST_THREADS)
        .min(MOST_THREADS);
    let is_required =
        |size: &Vec<u64>| (0..3).all(|i| *size.get(i).unwrap_or(&1) == launch.block[i].into());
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
        format!(
            "a block cannot have {} bytes of shared memory",
            launch.shared_bytes
        )
    } else {
        return None;
    })
}

impl<'p> Grid<'p> {
    fn new(launch: &'p Launch, may_fuse: bool, contested: Contested) -> Grid<'p> {
        let coordinates = |first: u64| {
            [0, 1, 2].map(|axis| {
                std::array::from_fn(|lane| position(first + lane as u64, launch.block)[axis].into())
            })
        };
        Grid {
            launch,
            unit: Unit::new(may_fuse),
            started: Instant::now(),
            threads: (0..volume(launch.block))
                .step_by(WARP)
                .map(coordinates)
                .collect(),
            contested,
            printed: Printed::default(),
            last_print: Stamp::default(),
            suspects: Vec::new(),
            steps: 0,
        }
    }

    #[inline]
    pub fn tick(&mut self) -> Run {
        self.steps = (self.steps + 1) % STEPS_BETWEEN_CLOCK_READS;
        if self.steps == 0 && Instant::now() >= self.launch.deadline {
            return Err(Stop::Timeout.into());
        }
        Ok(())
    }

    pub fn has_room_for_suspects(&self) -> bool {
        self.suspects.len() < MOST_SUSPECTS
    }

    pub fn suspect(&mut self, buffer: usize, offset: usize, size: usize, fault: Halt) {
        self.suspects.push((buffer, offset, size, fault));
    }
}

impl<'p> Scheduler<'_, 'p> {
    /// Blocks run to their end one at a time, unless they wait for a later one.
    fn run(&mut self) -> Run {
        let mut unstarted = 0..volume(self.grid.launch.grid);
        let mut waiting = VecDeque::new();
        loop {
            let has_room = waiting.len() * self.grid.threads.len() < RESIDENT_WARPS;
            let started = has_room.then(|| unstarted.next()).flatten();
            let started = started.map(|index| self.start(index)).transpose()?;
            let Some(mut resident) = started.or_else(|| waiting.pop_front()) else {
                break;
            };
            if self.run_block(&mut resident)? {
                self.spare.append(&mut resident.warps);
            } else {
                waiting.push_back(resident);
            }
        }
        for (buffer, offset, size, fault) in self.grid.suspects.drain(..) {
            if self.memory.globals[buffer]
                .bytes
                .taint(offset, size)
                .undefined
                != 0
            {
                return Err(fault);
            }
        }
        Ok(())
    }

    fn start(&mut self, index: u64) -> Run<Resident<'p>> {
        let (launch, warps) = (self.grid.launch, self.grid.threads.len());
        let mut resident = Resident {
            block: Block {
                position: position(index, launch.grid),
                order: Order::new(index as u32 + 1, warps),
                gates: Default::default(),
                changed: false,
            },
            shared: self.program.shared.iter().map(|_| None).collect(),
            warps: (0..warps)
                .map(|_| self.spare.pop().unwrap_or_default())
                .collect(),
            locals: (0..warps).map(|_| Vec::new()).collect(),
        };
        for warp in 0..warps {
            let live = ones((volume(launch.block) as usize - warp * WARP) as u32) as Lanes;
            resident.warps[warp].reset(warp, live);
            let body = self.body;
            self.machine(&mut resident, warp).enter(body, live, None)?;
        }
        Ok(resident)
    }

    fn machine<'m>(&'m mut self, resident: &'m mut Resident<'p>, warp: usize) -> Machine<'m, 'p> {
        Machine {
            program: self.program,
            memory: Reach {
                device: self.memory,
                shared: &mut resident.shared,
                shared_variables: &self.program.shared,
                dynamic_bytes: self.grid.launch.shared_bytes as usize,
                locals: &mut resident.locals[warp],
            },
            grid: &mut self.grid,
            block: &mut resident.block,
            warp: &mut resident.warps[warp],
            at: Path {
                frame: 0,
                pc: self.body.ops.start,
                lanes: 0,
                state: State::Ready,
            },
        }
    }

    /// Gives the warps turns until the block ends, which gives true, or seems to wait for another.
    fn run_block(&mut self, resident: &mut Resident<'p>) -> Run<bool> {
        let mut idle_rounds = 0;
        while idle_rounds < PATIENCE {
            let mut can_go_on = false;
            let mut polled = false;
            for warp in 0..resident.warps.len() {
                let pause = self.machine(resident, warp).run()?;
                let opened = resident.block.open_gates(self.program, &mut resident.warps);
                can_go_on |= opened || pause != Pause::Blocked;
                polled |= pause == Pause::Polling;
            }
            let stuck = |warp: &Warp| {
                (
                    warp.live != 0,
                    warp.paths
                        .iter()
                        .any(|path| path.state == State::Collective),
                )
            };
            match resident.warps.iter().rev().max_by_key(|warp| stuck(warp)) {
                Some(warp) if warp.live != 0 && can_go_on => {}
                Some(&Warp {
                    index, live: 1.., ..
                }) => return Err(self.machine(resident, index).deadlock()),
                _ => return Ok(true),
            }
            let changed = std::mem::take(&mut resident.block.changed);
            idle_rounds = if changed {
                0
            } else {
                idle_rounds + u32::from(polled)
            };
        }
        Ok(false)
    }
}
