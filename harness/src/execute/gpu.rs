//! The GPUs: one job at a time on each, kernels in a worker that is kept while it is healthy.

mod batches;
mod handle;
mod relay;

use std::collections::BTreeSet;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use strum::IntoEnumIterator;

pub(super) use relay::{RELAY, relay};

use super::program::LIBRARIES;
use super::worker::Reply;
use super::{Check, Device, Driver, Outcome, Sanitizer, driver, program};
use crate::build::{Failure, Product};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::process::{Command, Finished, check_interrupt, take_turn};
use crate::suite::{Case, Kind, Release, Verdict};
use handle::Worker;
use relay::Relay;

/// For starting the driver, and for copying large buffers.
const PATIENCE: Duration = Duration::from_secs(120);

/// Lists each device this many times, so that a machine with one can test the use of several.
const COPIES: &str = "WARPDIFF_TEST_GPU_COPIES";

/// Jobs take turns on a device, so that none is slowed into a time-out, or starved of memory, by another.
pub struct Gpu {
    /// The first device's, until it has told of the driver.
    scout: Mutex<Option<Worker>>,
    found: OnceLock<Result<Option<Found>>>,
    role: Role,
}

/// Whose kernels the workers run.
enum Role {
    Alone,
    /// It has none: its kernels go to another process's.
    Guest(Relay),
    /// It is that process, and cannot know when the others need a device to themselves.
    Host,
}

/// The driver, and a card for each of its devices.
type Found = (Driver, Vec<Card>);

struct Card {
    /// The driver's number for it.
    ordinal: usize,
    worker: Mutex<Option<Worker>>,
}

/// The sole use of some devices, among this process's threads and other processes.
struct Claim<'a> {
    workers: Vec<MutexGuard<'a, Option<Worker>>>,
    _turns: Vec<Option<UnixDatagram>>,
}

impl Gpu {
    /// Begins to start the driver, which takes long enough to be worth doing while compilers run.
    pub fn start() -> Result<Gpu> {
        let scout = driver::is_driver_present().then(|| Worker::start(0)).transpose()?;
        Ok(Gpu { scout: Mutex::new(scout), found: OnceLock::new(), role: Role::Alone })
    }

    /// [`Gpu::start`], with workers that serve every process of `group`, where sockets are allowed.
    pub fn share(group: &str) -> Result<Gpu> {
        let relay = driver::is_driver_present().then(|| Relay::join(group).ok()).flatten();
        let Some(relay) = relay else { return Gpu::start() };
        Ok(Gpu { scout: Mutex::new(None), found: OnceLock::new(), role: Role::Guest(relay) })
    }

    /// None if there is no driver or no device. A driver that is broken is an error.
    pub fn driver(&self) -> Result<Option<&Driver>> {
        Ok(self.found()?.map(|(driver, _)| driver))
    }

    fn found(&self) -> Result<Option<&Found>> {
        let hear = || {
            if let Role::Guest(relay) = &self.role {
                let card = |ordinal| Card { ordinal, worker: Mutex::new(None) };
                let cards = |driver: &Driver| (0..driver.devices.len()).map(card).collect();
                return Ok(relay.driver()?.map(|driver| (driver.clone(), cards(&driver))));
            }
            let mut scout = self.scout.lock().unwrap().take();
            let mut driver = match scout.as_mut().map(|worker| worker.reply(PATIENCE)) {
                None | Some(Ok(Reply::Started(None))) => return Ok(None),
                Some(Ok(Reply::Started(Some(driver)))) => driver,
                Some(Ok(Reply::Broken(why))) => return Err(broken(&why)),
                Some(_) => {
                    check_interrupt()?;
                    return Err(broken("it crashed or hung while starting"));
                }
            };
            let copies = std::env::var(COPIES).ok().and_then(|copies| copies.parse().ok());
            let ordinals =
                Vec::from_iter(0..driver.devices.len()).repeat(copies.unwrap_or(1).clamp(1, 8));
            driver.devices = ordinals.iter().map(|&index| driver.devices[index].clone()).collect();
            let card = |ordinal| Card { ordinal, worker: Mutex::new(scout.take()) };
            Ok(Some((driver, ordinals.into_iter().map(card).collect())))
        };
        self.found.get_or_init(hear).as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    fn cards(&self) -> &[Card] {
        self.found().ok().flatten().map_or(&[], |(_, cards)| cards)
    }

    /// Waits for the device at index `device`, or for all. A process that is not a worker needs the
    /// workers gone from devices that admit only one.
    fn claim(&self, device: Option<usize>, for_worker: bool) -> Result<Claim<'_>> {
        let devices: &[Device] = self.driver()?.map_or(&[], |driver| &driver.devices);
        let chosen = device.map_or(0..devices.len(), |index| index..index + 1);
        let lock = |index: usize| {
            let mut worker = self.cards()[index].worker.lock().unwrap();
            worker.take_if(|_| devices[index].exclusive && !for_worker);
            worker
        };
        let workers = chosen.clone().map(lock).collect();
        // In one order everywhere, so that two processes cannot wait for each other.
        let names = BTreeSet::from_iter(chosen.map(|index| &devices[index].uuid));
        let turns = names.into_iter().map(|name| take_turn(std::slice::from_ref(name)));
        Ok(Claim { workers, _turns: turns.collect::<Result<_>>()? })
    }

    /// Makes the next kernel on each device run in a context that no other has used.
    pub fn refresh(&self) {
        for card in self.cards() {
            card.worker.lock().unwrap().take_if(|worker| !worker.is_unused);
        }
    }

    /// Runs an executable that keeps its own time, in its folder, on the device at index `device`.
    pub fn run_file(
        &self,
        case: &Case,
        file: &Path,
        args: &[String],
        libraries: &[PathBuf],
        device: usize,
    ) -> Result<Finished> {
        let _claim = self.claim(Some(device), false)?;
        let device = &self.driver()?.expect("a device was chosen").devices[device];
        program::with_own_code(Command::new(file))
            .args(args)
            .folder(files::folder_of(file))
            .env(LIBRARIES, files::search_path(libraries.iter().cloned(), LIBRARIES)?)
            .env("CUDA_VISIBLE_DEVICES", &device.uuid)
            .run(case.timeout + PATIENCE)
    }

    /// Runs what `release` built on the device at index `device`. A project needs none.
    pub fn run(
        &self,
        case: &Case,
        product: &Product,
        release: Release,
        device: usize,
    ) -> Result<Vec<Outcome>> {
        self.run_in(case, product, release, device, false)
    }

    /// [`Gpu::run`]. With `fresh`, a kernel gets a context that no other has used.
    pub fn run_in(
        &self,
        case: &Case,
        product: &Product,
        release: Release,
        device: usize,
        fresh: bool,
    ) -> Result<Vec<Outcome>> {
        let Product::Kernel(image) = product else {
            let _claim = self.claim(Some(device).filter(|device| *device > 0), false)?;
            return self.run_program(case, product, device, None);
        };
        match &self.role {
            Role::Guest(relay) => relay.run(case, product, release, device, fresh),
            _ => self.employ(release, device, fresh, |worker| worker.run(case, image)),
        }
    }

    /// Gives code that `release` built to the device's worker, or to a new one.
    fn employ(
        &self,
        release: Release,
        device: usize,
        fresh: bool,
        work: impl FnOnce(Worker) -> Result<(Vec<Outcome>, Option<Worker>)>,
    ) -> Result<Vec<Outcome>> {
        let driver = self.driver()?.expect("a device was chosen");
        let mut claim = self.claim(Some(device), true)?;
        let worker = match claim.workers[0].take().filter(|worker| worker.is_unused || !fresh) {
            Some(worker) => worker,
            None => Worker::start(self.cards()[device].ordinal)?,
        };
        let (mut outcomes, worker) = work(worker)?;
        let may_stay = !(matches!(self.role, Role::Host) && driver.devices[device].exclusive);
        *claim.workers[0] = worker.filter(|_| may_stay && matches!(outcomes[..], [Ok(_)]));
        // Only a later minor release is promised to load on an earlier driver.
        for failure in outcomes.iter_mut().filter_map(|outcome| outcome.as_mut().err()) {
            if release.major > driver.release.major && failure.stage.is_some() {
                *failure = Failure::new(
                    Verdict::Skipped,
                    format!("this driver is for CUDA {}, too old for {release}", driver.release),
                );
            }
        }
        Ok(outcomes)
    }

    /// On the first device, a program sees them all. A project's command may reach a GPU on another
    /// machine, so it runs whether or not there is one here.
    fn run_program(
        &self,
        case: &Case,
        product: &Product,
        device: usize,
        tool: Option<&Command>,
    ) -> Result<Vec<Outcome>> {
        let only = self.driver()?.filter(|_| device > 0).map(|driver| &driver.devices[device]);
        Ok(vec![match (product, &case.kind) {
            (Product::Project(tree), Kind::Program(how)) => {
                program::run_project(case, how, tree, tool)?
            }
            (Product::Program(executable), Kind::Program(how)) => {
                program::run(case, how, executable, only, tool)?
            }
            _ => unreachable!("a case's kind decides its product"),
        }])
    }

    /// Runs a build under each of compute-sanitizer's tools. A program stops at the first finding.
    pub fn sanitize(
        &self,
        case: &Case,
        product: &Product,
        device: usize,
        tool: &Path,
    ) -> Result<Vec<(Sanitizer, Check)>> {
        let card = self.driver()?.map(|driver| &driver.devices[device]);
        let is_shared = card.is_none_or(|card| !card.exclusive);
        let is_confined = device > 0 || case.kernel().is_some();
        let _claim = self.claim(is_confined.then_some(device), false)?;
        // Checked code is many times slower.
        let case = &Case {
            timeout: case.timeout * if case.kernel().is_some() { 10 } else { 2 },
            ..case.clone()
        };
        let run = |prefix: &Command| {
            let Product::Kernel(image) = product else {
                return self.run_program(case, product, device, Some(prefix));
            };
            let myself = std::env::current_exe().cannot("find", Path::new("warpdiff"))?;
            let command = Command::new(myself).under(prefix);
            let (outcomes, worker) =
                Worker::start_as(command, self.cards()[device].ordinal)?.run(case, image)?;
            // The tool writes its summary as the worker ends.
            worker.into_iter().for_each(|worker| worker.server.close(PATIENCE));
            Ok(outcomes)
        };
        let check = |sanitizer: Sanitizer| Ok((sanitizer, sanitizer.check(tool, run)?));
        if case.kernel().is_some() && is_shared {
            return std::thread::scope(|scope| {
                let threads: Vec<_> = Sanitizer::iter()
                    .map(|sanitizer| scope.spawn(move || check(sanitizer)))
                    .collect();
                threads.into_iter().map(|thread| thread.join().expect("no check panics")).collect()
            });
        }
        let mut checks = Vec::new();
        for sanitizer in Sanitizer::iter() {
            let is_settled = checks.iter().any(|(_, check)| matches!(check, Check::Found(_)));
            checks.push(if is_settled {
                (sanitizer, Check::NotRun("a bug was found already".to_owned()))
            } else {
                check(sanitizer)?
            });
        }
        Ok(checks)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // The driver takes a tenth of a second to free a context, which matters only if that keeps others out.
        let Some(Ok(Some((driver, cards)))) = self.found.take() else { return };
        for (device, card) in driver.devices.iter().zip(cards) {
            if let (false, Ok(Some(worker))) = (device.exclusive, card.worker.into_inner()) {
                worker.server.dismiss();
            }
        }
    }
}

fn broken(why: &str) -> Error {
    Error::Machine(format!(
        "the CUDA driver does not work: {why}\n`--executor ptx` runs kernels without it"
    ))
}
