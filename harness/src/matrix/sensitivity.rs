//! Measures how likely a case is to notice a miscompile, by planting faults in its PTX.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::Subject;
use super::mutation::mutants;
use crate::build::{Builder, Image, Product};
use crate::error::Result;
use crate::execute::{Executor, evaluate};
use crate::judge::{Evidence, Judge, Site};
use crate::plan::{Baseline, Cell};
use crate::suite::{Case, Verdict};

/// The faults planted in one case, and those that it missed.
#[derive(Debug)]
pub struct Sensitivity {
    pub case: String,
    /// Or why none could be planted.
    pub planted: Result<usize, String>,
    pub missed: Vec<String>,
}

impl Subject {
    /// Plants up to `most` faults, one at a time, in the PTX of the case's last profile on its first variant.
    pub(super) fn sensitivity(&self, builder: &Builder, most: usize) -> Result<Sensitivity> {
        let unmeasured = |why: String| {
            Ok(Sensitivity { case: self.case.name.clone(), planted: Err(why), missed: Vec::new() })
        };
        let Some((cell, supply)) =
            self.cells.iter().rfind(|(cell, _)| cell.variant == self.cells[0].0.variant)
        else {
            return unmeasured("it runs under none of the chosen profiles".to_owned());
        };
        let image = match supply.build(builder, &self.case, cell)?.product {
            Ok(Product::Kernel(image)) => image,
            Ok(Product::Program(_)) => return unmeasured("it is a program".to_owned()),
            Err(failure) => return unmeasured(failure.message),
        };
        let started = Instant::now();
        let original = evidence(&self.case, cell, &image);
        // A planted fault can make a loop endless, and that is caught soon enough.
        let case = Case {
            timeout: started.elapsed() * 10 + Duration::from_millis(100),
            known_bugs: Vec::new(),
            ..self.case.clone()
        };
        let judge = |cells: &[Evidence]| {
            let snapshot = self
                .snapshot
                .as_ref()
                .map(|snapshot| &snapshot.records)
                .filter(|records| !records.0.is_empty());
            Judge { case: &case, snapshot, baseline: &Baseline::default(), cells }
                .judge()
                .pop()
                .expect("there are cells")
        };
        let unchanged = judge(&[original.clone(), original.clone()]);
        if !unchanged.verdict.is_passing() || original.outputs().is_none() {
            return unmeasured(unchanged.reason.unwrap_or_default());
        }

        let texts: Vec<_> =
            image.ptx.iter().map(|(_, text)| String::from_utf8_lossy(text)).collect();
        let all: Vec<_> = texts
            .iter()
            .enumerate()
            .flat_map(|(module, text)| {
                mutants(text).into_iter().map(move |mutant| (module, mutant))
            })
            .collect();
        let chosen = (0..most.min(all.len()))
            .into_par_iter()
            .map(|pick| &all[pick * all.len() / most.min(all.len())]);
        let verdicts: Vec<(Verdict, String)> = chosen
            .map(|(module, mutant)| {
                let mut image = image.clone();
                image.ptx[*module].1 = Arc::new(mutant.apply(&texts[*module]).into_bytes().into());
                let verdict = judge(&[original.clone(), evidence(&case, cell, &image)]).verdict;
                (verdict, format!("{}:{mutant}", image.ptx[*module].0))
            })
            // Some changes make an instruction that does not exist.
            .filter(|(verdict, _)| *verdict != Verdict::Skipped)
            .collect();
        crate::process::check_interrupt()?;
        let planted = Ok(verdicts.len());
        let missed = verdicts
            .into_iter()
            .filter(|(verdict, _)| !verdict.is_failing())
            .map(|(_, mutant)| mutant)
            .collect();
        Ok(Sensitivity { case: case.name, planted, missed })
    }
}

fn evidence(case: &Case, cell: &Cell, image: &Image) -> Evidence {
    let site = Site { executor: Executor::Ptx, arch: cell.arch, device: None };
    Evidence { runs: evaluate(case, image, cell.may_fuse), ..Evidence::new(cell, site) }
}
