//! The threads of a hunt. Each searches a batch or examines a hit, whichever is due.

use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use super::batch::{Blame, Seen};
use super::examine::Hit;
use super::findings::{Findings, Group, Tally, Unsettled};
use super::program::{Composer, Sample};
use super::queue::Queue;
use super::rig::Rig;
use super::shrink::Failing;
use super::target::{Target, targets};
use super::{Brief, Watcher};
use crate::error::{Context, Error, Result};
use crate::execute::Executor;
use crate::matrix::Engine;
use crate::suite::Case;

/// Programs in one file. The front end's reading of its headers is then about a tenth of the work.
const BATCH: u64 = 250;
/// How long after the search hits may still be reduced, once there is a new group to report.
const GRACE: Duration = Duration::from_secs(10);
/// The same while there is none, and the hits that are left decide the exit status.
const LONG_GRACE: Duration = Duration::from_secs(300);

pub(super) struct Hunt<'a> {
    pub brief: &'a Brief,
    pub rig: Rig<'a>,
    pub targets: Vec<Target>,
    pub earlier: Vec<Group>,
    /// The known bugs of ptxas with their signatures, which most hunts without a GPU never need.
    pub signed: OnceLock<Result<Vec<Case>>>,
    pub watcher: &'a dyn Watcher,
    pub started: Instant,
    threads: usize,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub findings: Findings,
    pub queue: Queue,
    /// How many batches have been taken, counting each target's apart.
    taken: u64,
    examining: usize,
    /// Hits that were taken and not reduced, each with the reason.
    pub given_up: Vec<(Hit, &'static str)>,
    error: Option<Error>,
}

enum Job {
    /// A batch's number, and a target's index.
    Search(u64, usize),
    Examine(Box<Hit>),
}

pub fn hunt(engine: &Engine, brief: &Brief, watcher: &dyn Watcher) -> Result<Findings> {
    let started = Instant::now();
    let rig = Rig::new(engine, [GRACE, LONG_GRACE].map(|grace| started + brief.time + grace));
    let targets = targets(&rig, brief)?;
    std::fs::create_dir_all(&brief.folder).bad_input(&brief.folder)?;
    let earlier = Group::earlier(&brief.folder)?;
    let tally = |Target { slot, arch, executor }: &Target| Tally {
        toolchain: slot.release,
        arch: *arch,
        executor: *executor,
        programs: 0,
        unjudged: 0,
        hits: 0,
    };
    let (seed, shard, tallies) = (brief.seed, brief.shard, targets.iter().map(tally).collect());
    let findings = Findings { format: 1, seed, shard, targets: tallies, ..Findings::default() };
    let is_on_gpu = targets.iter().any(|target| target.executor == Executor::Gpu);
    // Some threads are always waiting for the GPU.
    let jobs = engine.in_pool(rayon::current_num_threads);
    let threads = jobs + if is_on_gpu { jobs.div_ceil(3) } else { 0 };
    let (state, signed) = (Mutex::new(State { findings, ..State::default() }), OnceLock::new());
    let hunt = Hunt { brief, rig, targets, earlier, signed, watcher, started, threads, state };
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(|| hunt.work()))));

    let State { mut findings, mut queue, mut given_up, error, .. } =
        hunt.state.into_inner().unwrap();
    given_up.extend(std::iter::from_fn(|| queue.take()).map(|hit| (hit, Unsettled::NO_TIME)));
    for (hit, reason) in given_up {
        match queue.group_like(&hit) {
            Some(group) => findings.groups[group].resembling += 1,
            None => findings.unsettled.push(Unsettled::of(&hit, reason)),
        }
    }
    error.map_or(Ok(Findings { seconds: started.elapsed().as_secs_f64(), ..findings }), Err)
}

impl Hunt<'_> {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn work(&self) {
        while let Some(job) = self.next_job() {
            let is_search = matches!(job, Job::Search(..));
            let result = match job {
                Job::Search(batch, target) => self.search(batch, target),
                Job::Examine(hit) => self.examine(*hit),
            };
            let mut state = self.state();
            state.examining -= usize::from(!is_search);
            state.error = state.error.take().or(result.err());
            for group in state.queue.sift(self.started.elapsed() < self.brief.time) {
                state.findings.groups[group].resembling += 1;
            }
            self.watcher.progress(&state.findings);
        }
    }

    /// While the search lasts, at most half of the threads examine hits.
    fn next_job(&self) -> Option<Job> {
        let (shard, targets) = (self.brief.shard, self.targets.len() as u64);
        let (first, step) = shard.map_or((0, 1), |it| (it.number() as u64 - 1, it.count() as u64));
        let mut state = self.state();
        if state.error.is_some() {
            return None;
        }
        // Every target gets the same batches.
        let (batch, target) = (first + state.taken / targets * step, state.taken % targets);
        let is_in_time = self.started.elapsed() < self.brief.time || state.taken < targets;
        let has_batch = is_in_time && self.brief.programs.is_none_or(|most| batch * BATCH < most);
        let may_examine = match has_batch {
            true => state.examining < self.threads.div_ceil(2),
            false => !self.rig.has_given_up(),
        };
        if let Some(hit) = may_examine.then(|| state.queue.take()).flatten() {
            state.examining += 1;
            return Some(Job::Examine(Box::new(hit)));
        }
        state.taken += u64::from(has_batch);
        has_batch.then_some(Job::Search(batch, target as usize))
    }

    fn search(&self, batch: u64, index: usize) -> Result<()> {
        let (brief, target, first) = (self.brief, &self.targets[index], batch * BATCH);
        let count = brief.programs.map_or(BATCH, |most| BATCH.min(most - first));
        let compose =
            || Composer::new(brief.seed, batch, target.arch.number).take(count as usize).collect();
        let samples: Vec<Sample> = self.rig.engine.in_pool(compose);
        let (main, others) = brief.profiles.split_first().expect("there is a profile");
        let other = others.get(batch as usize % others.len().max(1));
        let profiles = Vec::from_iter([main].into_iter().chain(other));
        let seen = self.rig.judge(&samples, target, &profiles, Blame::Each)?;

        let State { findings, queue, .. } = &mut *self.state();
        // Only the halving of a batch that failed as a whole can be cut short.
        for (profile, all) in profiles.iter().zip(&seen).filter(|_| self.rig.has_given_up()) {
            let place = all.iter().position(|seen| matches!(seen, Seen::Unjudged));
            findings.unsettled.extend(place.map(|place| Unsettled {
                toolchain: target.slot.release,
                arch: target.arch,
                profile: profile.name.clone(),
                program: first + place as u64,
                failure: "it or a later one of its batch crashed, hung or faulted".to_owned(),
                reason: Unsettled::NO_TIME,
            }));
        }
        let tally = &mut findings.targets[index];
        tally.programs += count;
        for (place, sample) in samples.into_iter().enumerate() {
            let mut builds = profiles.iter().zip(seen.iter().map(|all| &all[place]));
            tally.unjudged +=
                u64::from(builds.clone().all(|(_, seen)| matches!(seen, Seen::Unjudged)));
            if let Some((&profile, symptom)) =
                builds.find_map(|(profile, seen)| Some((profile, seen.symptom()?)))
            {
                let (failing, number) =
                    (Failing { sample, symptom: symptom.clone() }, first + place as u64);
                let hit = Hit { failing, target: target.clone(), profile: profile.clone(), number };
                findings
                    .unsettled
                    .extend(queue.add(hit).map(|hit| Unsettled::of(&hit, Unsettled::NO_TIME)));
                tally.hits += 1;
            }
        }
        Ok(())
    }
}
