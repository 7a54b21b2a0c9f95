//! Whether two releases differ because a function of the maths library changed.

use rayon::prelude::*;

use super::contrast::Contrast;
use super::lab::{Lab, Probe, Twist};
use super::{Cause, Finding, signs};
use crate::error::Result;
use crate::execute::{library_functions, sample_function};
use crate::matrix::Setting;
use crate::value::{Allowance, Difference, Value};

/// Cancellation can make a relative error this many times larger without anything else being wrong.
const AMPLIFICATION: f64 = 1e9;

/// The build in which each library function stands by itself.
pub(super) fn probe(lab: &Lab, setting: &Setting) -> Probe {
    Probe(
        lab.plainest(setting),
        if lab.case.kernel().is_some() { Twist::None } else { Twist::DeviceCode },
    )
}

pub(super) fn changed(
    lab: &Lab,
    contrast: &Contrast,
    evidence: &mut Vec<String>,
) -> Result<Option<Finding>> {
    let Some(good) = contrast.other_release().filter(|_| !lab.case.is_ptx()) else {
        return Ok(None);
    };
    // The library is the same at every level, so the plainest build must give these very results.
    let plain = lab.plainest(&contrast.bad);
    if contrast.shows(lab, &plain)? != Some(true)
        || lab.run(&plain)?.bits().is_none()
        || lab.run(&plain)?.bits() == lab.run(&lab.plainest(good))?.bits()
    {
        return Ok(None);
    }
    evidence.push(format!("the debug builds of {} and {} differ too", good.release, plain.release));
    let [old, new] = [lab.build(&probe(lab, good))?, lab.build(&probe(lab, &plain))?];
    let Some((old, new)) = old.image().zip(new.image()) else { return Ok(None) };
    let compare = |name: String| {
        let [old, new] = [old, new].map(|image| sample_function(image, &name).map(Value::Array));
        Some((name, new?.compare(&old?, &Allowance::EXACT)?))
    };
    let changes: Vec<_> =
        lab.engine.in_pool(|| library_functions(new).into_par_iter().filter_map(compare).collect());
    if changes.is_empty() {
        evidence.push("no maths function that it calls was seen to change".to_owned());
        return Ok(None);
    }
    for (name, difference) in &changes {
        let size = difference
            .measures()
            .next()
            .map(|size| format!(", by up to {size}"))
            .unwrap_or_default();
        evidence.push(format!(
            "`{name}` by itself gives other bits for {} of {} arguments{size}",
            difference.count, difference.total
        ));
    }
    let largest = |sizes: &mut dyn Iterator<Item = &Difference>| {
        sizes.filter_map(|size| size.max_relative).fold(0.0, f64::max)
    };
    let seen =
        largest(&mut contrast.cells[0].differences.iter().map(|finding| &finding.difference));
    if lab.may_have(signs::BY_RELEASE) {
        return Ok(Some(Finding::unknown(
            None,
            "the maths library changed, but the source also asks which release it is built with",
        )));
    }
    if seen > AMPLIFICATION * largest(&mut changes.iter().map(|(_, change)| change))
        && changes.iter().all(|(_, change)| change.non_finite == 0)
    {
        return Ok(Some(Finding::unknown(
            None,
            "the maths library changed, but by so much less than the result that it need not be the cause",
        )));
    }
    let names: Vec<String> = changes.iter().map(|(name, _)| format!("`{name}`")).collect();
    let summary = format!(
        "the maths library changed {} from {} to {}",
        names.join(" and "),
        good.release,
        plain.release
    );
    Ok(Some(Finding::new(Cause::MathLibrary, None, summary)))
}
