//! A reproducer's Markdown report, and what the terminal says of it.

use std::path::Path;

use super::markup::{escaped, fenced};
use super::{count, harmless};
use crate::execute::Executor;
use crate::explain::Finding;
use crate::matrix::Suspect;
use crate::repro::{Attempt, Bundle, Difference, Method, REPORT, SOURCE, Seen, Standing};
use crate::suite::Verdict;

pub fn repro_page(suspect: &Suspect, bundle: &Bundle, finding: Option<&Finding>) -> String {
    let blocks = [
        opening(suspect, bundle, finding),
        steps(bundle),
        vec![environment(suspect, bundle)],
        every_build(suspect, bundle),
        code_differences(bundle),
    ];
    blocks.concat().join("\n\n") + "\n"
}

fn opening(suspect: &Suspect, bundle: &Bundle, finding: Option<&Finding>) -> Vec<String> {
    let plain = |text: &str| escaped(&bundle.public(text));
    let (case, bad) = (&suspect.case, &bundle.bad.cell);
    let mut blocks = vec![format!(
        "# {}: {} with nvcc {} for {}",
        plain(&case.name),
        symptom(bundle),
        bad.toolchain,
        bad.arch
    )];
    blocks
        .extend((!case.about.is_empty()).then(|| format!("The case says: {}", plain(&case.about))));
    blocks.extend(bad.reason.as_ref().map(|reason| fenced("text", &bundle.public(reason))));
    if let Some(Finding { cause, summary, evidence, workarounds, .. }) = finding {
        blocks.push(format!("**Cause: {cause}.** {}", plain(&format!("In short, {summary}."))));
        let workarounds =
            workarounds.iter().map(|what| format!("a workaround that was tried: {what}"));
        let points =
            evidence.iter().cloned().chain(workarounds).map(|line| format!("- {}", plain(&line)));
        blocks.push(points.collect::<Vec<_>>().join("\n"));
    }
    blocks
}

fn steps(bundle: &Bundle) -> Vec<String> {
    let mut blocks =
        vec![format!("## To reproduce\n\n`{SOURCE}` needs only nvcc. {}", standing(bundle))];
    if !bundle.references.is_empty() {
        let references: Vec<&str> = bundle.references.iter().map(String::as_str).collect();
        blocks.push(format!(
            "It exits with 0 if the results are as expected, 1 if they are not, and 77 if it cannot run. \
             The expected values come from {}.",
            references.join(" and ").replace("`expect`", "the case's author")
        ));
    }
    for (label, attempt) in sides(bundle) {
        blocks.push(format!("### {label}: nvcc {}", attempt.cell.toolchain));
        blocks.push(fenced("sh", &attempt.commands.join("\n")));
        blocks.push(format!("It {}.", outcome(attempt)));
        blocks.extend(
            (!attempt.trial.output.is_empty()).then(|| fenced("text", &attempt.trial.output)),
        );
    }
    if bundle.good.is_none() {
        blocks.push("No build of this source that was tried passes.".to_owned());
    }
    blocks
}

fn environment(suspect: &Suspect, bundle: &Bundle) -> String {
    let plain = |text: &str| escaped(&bundle.public(text));
    let (gpu, driver) = bundle.gpu.clone().unwrap_or(("none".to_owned(), "none".to_owned()));
    let mut facts = Vec::new();
    for (label, attempt) in sides(bundle) {
        let cell = &attempt.cell;
        facts.push(format!(
            "| {label} build | nvcc {}, {}, profile {} |",
            cell.toolchain,
            cell.arch,
            plain(&cell.profile)
        ));
        facts
            .push(format!("| {label} build's host compiler | {} |", plain(&attempt.host_compiler)));
    }
    format!(
        "## Environment\n\n| | |\n| --- | --- |\n{}\n| GPU | {} |\n| Driver | {} |\n| System | {} {} |\n| warpdiff | {} |",
        facts.join("\n"),
        escaped(&gpu),
        escaped(&driver),
        std::env::consts::OS,
        escaped(std::env::consts::ARCH),
        suspect.document.warpdiff
    )
}

fn every_build(suspect: &Suspect, bundle: &Bundle) -> Vec<String> {
    let heading = format!(
        "## Every build\n\nThese are builds of the original case{}. Equal letters are equal bits, and `!` marks a wrong result.",
        match bundle.bad.cell.executor {
            Executor::Gpu => ", run on the GPU",
            Executor::Ptx =>
                ". Their PTX was evaluated on the CPU, so wrong code from ptxas would not show",
            Executor::None => ", which were not run",
        }
    );
    let grid = super::case::grid(&suspect.document.cells);
    let grid: Vec<_> =
        grid.iter().map(|line| console::strip_ansi_codes(line).trim_end().to_owned()).collect();
    vec![heading, fenced("text", &bundle.public(&grid.join("\n")))]
}

fn code_differences(bundle: &Bundle) -> Vec<String> {
    let mut blocks = Vec::new();
    for (language, difference) in
        ["PTX", "SASS"].into_iter().zip(bundle.differences.iter().flatten())
    {
        blocks.push(format!("## {language} of `{SOURCE}`, from good to bad"));
        blocks.push(match difference {
            Difference::Same => format!("The {language} is the same."),
            Difference::Unknown(why) => escaped(why),
            Difference::Lines(text, 0) => fenced("diff", text),
            Difference::Lines(text, more) => {
                format!(
                    "{}\n\nThe difference goes on for {}.",
                    fenced("diff", text),
                    count(*more, "line")
                )
            }
        });
    }
    blocks
}

pub fn repro_text(bundle: &Bundle, folder: &Path, finding: Option<&Finding>) -> String {
    let mut lines = vec![format!(
        "\nwrote {SOURCE}, {REPORT} and {} in {}",
        bundle.case_file().display(),
        folder.display()
    )];
    lines.extend(finding.map(|finding| format!("{}: {}", finding.cause, finding.summary)));
    for (label, attempt) in sides(bundle) {
        lines.push(format!(
            "\n{}, with nvcc {}: it {}",
            label.to_lowercase(),
            attempt.cell.toolchain,
            outcome(attempt)
        ));
        lines.extend(attempt.commands.iter().map(|line| format!("  $ {line}")));
        lines.extend(attempt.trial.output.lines().map(|line| format!("  {line}")));
    }
    lines.push(format!("\n{}", standing(bundle)));
    lines.extend(bundle.private_files().iter().map(|path| {
        format!("note: your code or data in {} holds your user name, host name or home; look before you send it", path.display())
    }));
    harmless(&lines.join("\n"))
}

fn sides(bundle: &Bundle) -> impl Iterator<Item = (&str, &Attempt)> {
    [("Bad", &bundle.bad)].into_iter().chain(bundle.good.iter().map(|good| ("Good", good)))
}

fn symptom(bundle: &Bundle) -> &'static str {
    match bundle.bad.cell.verdict {
        Verdict::CompilerCrash => "the compiler crashes",
        Verdict::CompileError => "the build fails",
        Verdict::Timeout if bundle.bad.cell.ran => "the run does not finish",
        Verdict::Timeout => "the compiler does not finish",
        Verdict::Fault => "the run faults",
        Verdict::Nondeterministic => "results vary from run to run",
        _ => "results disagree",
    }
}

fn outcome(attempt: &Attempt) -> &'static str {
    match (attempt.trial.how, attempt.trial.seen) {
        (Method::Build, Seen::Symptom) => "fails to build, as the case does",
        (Method::Build, Seen::Other) => "fails to build, for a reason that the case did not have",
        (Method::Build, Seen::Right) => "builds",
        (Method::Gpu, Seen::Symptom) => "fails on the GPU, as the case does",
        (Method::Gpu, Seen::Other) => "fails on the GPU, but not as the case does",
        (Method::Gpu, Seen::Right) => "gives the expected results on the GPU",
        (Method::Gpu, Seen::Nothing) => "builds, but could not run on this GPU",
        (Method::Ptx, Seen::Symptom) => {
            "builds, and its PTX fails on the PTX executor as the case does"
        }
        (Method::Ptx, Seen::Other) => {
            "builds, and its PTX fails on the PTX executor, but not as the case does"
        }
        (Method::Ptx, Seen::Right) => {
            "builds, and its PTX gives the expected results on the PTX executor"
        }
        (_, Seen::Nothing) => "builds, but was not run",
    }
}

fn standing(bundle: &Bundle) -> &'static str {
    let is_evaluated = sides(bundle).any(|(_, attempt)| attempt.trial.how == Method::Ptx);
    match bundle.standing() {
        Standing::Contradicted => {
            "It does NOT reproduce: tried in a clean folder, these commands did not do what the case does."
        }
        Standing::Untried => {
            "It is NOT confirmed: it was built in a clean folder, but could not be run here."
        }
        Standing::Reproduces if is_evaluated => {
            "It was built in a clean folder but NOT run on a GPU. Instead, the PTX that nvcc gives for it \
             was evaluated on the CPU, and that shows the failure."
        }
        Standing::Reproduces => "It reproduces: these commands were tried in a clean folder.",
    }
}
