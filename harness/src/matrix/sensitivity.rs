//! Measures how likely a case is to notice a miscompile, by planting faults in its PTX.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::mutation::{Mutant, mutants};
use super::{Subject, Supply};
use crate::build::{Builder, Image, Product};
use crate::error::Result;
use crate::execute::{Executor, evaluate};
use crate::judge::{Evidence, Judge, Records, Site, Stored};
use crate::plan::{Baseline, Cell};
use crate::suite::{Case, Verdict};

/// The faults planted in one case, and those that it missed.
#[derive(Debug)]
pub struct Sensitivity {
    pub case: String,
    /// Or why none could be planted.
    pub planted: Result<usize, String>,
    pub missed: Vec<String>,
    /// Edits that ptxas turns into the same machine code. They are no faults, and not among `planted`.
    pub idle: usize,
}

impl Subject {
    /// Plants up to `most` faults, one at a time, in the PTX of the case's last profile on its first variant.
    pub(super) fn sensitivity(&self, builder: &Builder, most: usize) -> Result<Sensitivity> {
        let unmeasured = |why: String| {
            let case = self.case.name.clone();
            Ok(Sensitivity { case, planted: Err(why), missed: Vec::new(), idle: 0 })
        };
        let Some((cell, supply)) =
            self.cells.iter().rfind(|(cell, _)| cell.variant == self.cells[0].0.variant)
        else {
            return unmeasured("it runs under none of the chosen profiles".to_owned());
        };
        let image = match supply.build(builder, &self.case, cell)?.product {
            Ok(Product::Kernel(image)) => image,
            Ok(_) => return unmeasured("it is a program".to_owned()),
            Err(failure) => return unmeasured(failure.message),
        };
        let started = Instant::now();
        let original = evidence(&self.case, cell, &image);
        // A planted fault can make a loop endless, and that is caught soon enough.
        let case = Case {
            timeout: started.elapsed() * 10 + Duration::from_millis(300),
            known_bugs: Vec::new(),
            ..self.case.clone()
        };
        let Some(outputs) = original.outputs() else {
            let failure = original.runs.into_iter().find_map(Result::err);
            return unmeasured(failure.map(|failure| failure.message).unwrap_or_default());
        };
        // The evaluator stands in for a GPU, which a case's snapshot would hold to the bit.
        let has_snapshot = self
            .snapshot
            .as_ref()
            .is_some_and(|snapshot| !snapshot.records.nearest(&original.key()).is_empty());
        let record =
            outputs.iter().map(|(name, output)| (name.clone(), Stored::of(output))).collect();
        let snapshot = has_snapshot.then(|| Records([(original.key(), Arc::new(record))].into()));
        let judge = |cells: &[Evidence]| {
            let (snapshot, baseline) = (snapshot.as_ref(), &Baseline::default());
            Judge { case: &case, snapshot, baseline, cells }.judge().pop().expect("there are cells")
        };
        let unchanged = judge(&[original.clone(), original.clone()]);
        if unchanged.verdict.is_failing() {
            return unmeasured(unchanged.reason.unwrap_or_default());
        }

        let texts: Vec<_> =
            image.ptx.iter().map(|(_, text)| String::from_utf8_lossy(text)).collect();
        let assembler = Builder::throwaway()?;
        let try_out = |(module, mutant): &(usize, Mutant)| {
            let mut image = image.clone();
            image.ptx[*module].1 = Arc::new(mutant.apply(&texts[*module]).into_bytes().into());
            Ok(match (judge(&[original.clone(), evidence(&case, cell, &image)]).verdict, supply) {
                (Verdict::Skipped, _) => Fate::Invalid,
                (verdict, _) if verdict.is_failing() => Fate::Caught,
                (_, Supply::Recipe(recipe))
                    if assembler.gives_same_code(&case, cell, recipe, &image)? =>
                {
                    Fate::Idle
                }
                _ => Fate::Missed(format!("{}:{mutant}", image.ptx[*module].0)),
            })
        };
        let fates = choose(&texts, most).par_iter().map(try_out).collect::<Result<_>>()?;
        crate::process::check_interrupt()?;
        Ok(Sensitivity::of(case.name, fates))
    }
}

impl Sensitivity {
    fn of(case: String, fates: Vec<Fate>) -> Sensitivity {
        let (mut caught, mut missed, mut idle) = (0, Vec::new(), 0);
        for fate in fates {
            match fate {
                Fate::Caught => caught += 1,
                Fate::Missed(mutant) => missed.push(mutant),
                Fate::Idle => idle += 1,
                Fate::Invalid => {}
            }
        }
        Sensitivity { case, planted: Ok(caught + missed.len()), missed, idle }
    }
}

/// Up to `most` faults, spread evenly over the modules' texts, each with its module's index.
fn choose(texts: &[Cow<str>], most: usize) -> Vec<(usize, Mutant)> {
    let of_module =
        |(module, text): (usize, &Cow<str>)| mutants(text).into_iter().map(move |it| (module, it));
    let all: Vec<_> = texts.iter().enumerate().flat_map(of_module).collect();
    let count = most.min(all.len());
    let picks: BTreeSet<usize> = (0..count).map(|pick| pick * all.len() / count).collect();
    all.into_iter().enumerate().filter(|(at, _)| picks.contains(at)).map(|(_, it)| it).collect()
}

enum Fate {
    Caught,
    Missed(String),
    Idle,
    /// The edit made an instruction that does not exist.
    Invalid,
}

/// Evaluates an image as if the evaluator were the hardware, so that no value is in doubt.
fn evidence(case: &Case, cell: &Cell, image: &Image) -> Evidence {
    let mut runs = evaluate(case, image, cell.may_fuse);
    runs.iter_mut()
        .flatten()
        .flat_map(|outputs| outputs.values_mut())
        .for_each(|output| output.inexact.clear());
    Evidence {
        runs,
        ..Evidence::new(cell, Site { executor: Executor::Ptx, arch: cell.arch, device: None })
    }
}
