//! Puts each reduced hit in a group, and files the groups that are new.

use super::examine::Hit;
use super::findings::{Findings, GROUP_FILE, Group, Reduced, Status, Unsettled};
use super::search::{Hunt, State};
use super::shrink::Failing;
use super::{Brief, program};
use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::suite::{Case, Flags, Stage};

impl Hunt<'_> {
    pub fn examine(&self, original: Hit) -> Result<()> {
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
            self.rig.hurry();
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
