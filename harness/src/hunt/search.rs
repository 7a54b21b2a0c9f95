//! The threads of a hunt. Each searches a batch or examines a hit, whichever is due.

use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use super::batch::{Blame, Seen};
use super::examine::Hit;
use super::findings::{Findings, GROUP_FILE, Group, Reduced, Status, Tally, Unsettled};
use super::program::{self, Composer, Sample};
use super::queue::Queue;
use super::rig::Rig;
use super::shrink::Failing;
use super::target::{Target, targets};
use super::{Brief, Watcher};
use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::execute::Executor;
use crate::matrix::Engine;
use crate::suite::{Case, Flags, Stage};

/// Programs in one file. The front end's reading of its headers is then about a tenth of the work.
const BATCH: u64 = 250;
/// How long after the search hits may still be reduced, once there is a new group to report.
const GRACE: Duration = Duration::from_secs(10);
/// The same while there is none, and the hits that are left decide the exit status.
const LONG_GRACE: Duration = Duration::from_secs(300);

struct Hunt<'a> {
    brief: &'a Brief,
    rig: Rig<'a>,
    targets: Vec<Target>,
    earlier: Vec<Group>,
    /// The known bugs of ptxas with their signatures, which most hunts without a GPU never need.
    signed: OnceLock<Result<Vec<Case>>>,
    watcher: &'a dyn Watcher,
    started: Instant,
    threads: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    findings: Findings,
    queue: Queue,
    /// How many batches have been taken, counting each target's apart.
    taken: u64,
    examining: usize,
    /// Hits that were taken and not reduced, each with the reason.
    given_up: Vec<(Hit, &'static str)>,
    error: Option<Error>,
}

enum Job {
    /// A batch's number, and a target's index.
    Search(u64, usize),
    Examine(Box<Hit>),
}

pub fn hunt(engine: &Engine, brief: &Brief, watcher: &dyn Watcher) -> Result<Findings> {
    let (started, rig) = (Instant::now(), Rig::new(engine));
    let targets = targets(&rig, brief)?;
    std::fs::create_dir_all(&brief.folder).bad_input(&brief.folder)?;
    let earlier = Group::earlier(&brief.folder)?;
    rig.give_up_at(started + brief.time + LONG_GRACE);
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
    fn state(&self) -> MutexGuard<'_, State> {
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

    fn examine(&self, original: Hit) -> Result<()> {
        let hit = original.reduced(&self.rig)?;
        let traits =
            hit.as_ref().map(|hit| hit.traits(&self.rig, &self.brief.tried)).transpose()?;
        let is_cut_short = self.rig.has_given_up();
        let Some((hit, traits)) = hit.zip(traits).filter(|_| !is_cut_short) else {
            let reason = if is_cut_short { Unsettled::NO_TIME } else { Unsettled::NOT_ALONE };
            self.state().given_up.push((original, reason));
            return Ok(());
        };
        let known =
            traits.known_in(self.known(traits.stage)?, Flags::new(&hit.profile.flags).level());
        let Failing { sample, symptom } = &hit.failing;
        let reduced = Reduced {
            seed: self.brief.seed,
            program: hit.number,
            traits,
            failure: symptom.failure.message.clone(),
            statements: sample.program.statements(),
            source: program::source([("k".to_owned(), &sample.program)]),
            seconds: self.started.elapsed().as_secs_f64(),
        };
        let Some((index, mut group)) = self.place(&hit, reduced, known) else { return Ok(()) };
        if group.status == Status::New || group.status == Status::Known && self.brief.includes_known
        {
            self.file(&hit, &mut group)?;
        }
        if group.status == Status::New {
            self.rig.give_up_at(self.started + self.brief.time + GRACE);
        }
        self.watcher.found(&group);
        let held = &mut self.state().findings.groups[index];
        *held = Group {
            reduced: std::mem::take(&mut held.reduced),
            resembling: held.resembling,
            ..group
        };
        Ok(())
    }

    fn known(&self, stage: Stage) -> Result<&[Case]> {
        let (Brief { known, profiles, .. }, newest) =
            (self.brief, &self.targets[self.targets.len() - 1]);
        if stage != Stage::Ptxas {
            return Ok(known);
        }
        let signed =
            self.signed.get_or_init(|| newest.signed(self.rig.engine, known, &profiles[0]));
        signed.as_deref().map_err(Error::clone)
    }

    /// Puts a reduced hit in its group. If it is the first there, gives the group and its index.
    fn place(&self, hit: &Hit, reduced: Reduced, known: Option<&Case>) -> Option<(usize, Group)> {
        let State { findings: Findings { groups, .. }, queue, .. } = &mut *self.state();
        let traits = reduced.traits.clone();
        let has_it = |group: &Group| group.admits(&traits);
        let (status, name, note, folder) = match (known, self.earlier.iter().find(|it| has_it(it)))
        {
            (Some(case), _) => (Status::Known, case.name.clone(), Some(case.about.clone()), None),
            (None, Some(group)) => {
                (Status::Earlier, group.name.clone(), None, group.folder.clone())
            }
            (None, None) => (Status::New, name_of(&reduced), None, None),
        };
        let is_home = |group: &Group| match status {
            Status::New => group.status == Status::New && has_it(group),
            _ => (group.status, &group.name) == (status, &name),
        };
        let home = groups.iter().position(is_home);
        queue.learn(hit, &traits.bad, home.unwrap_or(groups.len()));
        if let Some(index) = home {
            groups[index].reduced.push(reduced);
            return None;
        }
        let group = Group {
            name,
            status,
            note,
            cause: None,
            folder,
            resembling: 0,
            reduced: vec![reduced],
        };
        groups.push(group.clone());
        Some((groups.len() - 1, group))
    }

    /// Writes a group's folder, unless the evidence does not bear it out.
    fn file(&self, hit: &Hit, group: &mut Group) -> Result<()> {
        let name = name_of(&group.reduced[0]);
        let mut dossier = match hit.dossier(&self.rig, &self.brief.tried, &name)? {
            Ok(dossier) => dossier,
            Err(why) => {
                (group.status, group.note) = (Status::Doubted, Some(why));
                return Ok(());
            }
        };
        let folder = self.brief.folder.join(&name);
        group.cause = dossier.finding.as_ref().map(|finding| finding.cause.to_string());
        dossier.bundle.sign(&group.reduced[0].traits.signature);
        dossier
            .bundle
            .add_file(GROUP_FILE, serde_json::to_vec_pretty(group).cannot("write", &folder)?);
        dossier.bundle.write(&folder, &self.watcher.page(&dossier))?;
        group.folder = Some(folder);
        Ok(())
    }
}

/// A name for a folder and a case, which other shards give only to the same program.
fn name_of(reduced: &Reduced) -> String {
    let words = reduced.traits.signature.0.iter().take(3).map(|word| word.replace('.', "_") + "_");
    words.collect::<String>()
        + &Digest::of(&(&reduced.source, reduced.traits.toolchain)).short()[..6]
}
