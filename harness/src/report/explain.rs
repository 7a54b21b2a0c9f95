//! An explanation, for people.

use super::{distinct, harmless, paint};
use crate::execute::Check;
use crate::explain::{Cause, Explanation, Finding};
use crate::suite::{Release, Verdict};
use crate::text::quote;

pub fn explanation_text(explanation: &Explanation) -> String {
    let mut parts: Vec<String> = explanation.findings.iter().map(finding_text).collect();
    if parts.is_empty() {
        parts.push("there is nothing to explain among the cells that could be judged".to_owned());
    }
    let outcome = |check: &Check| match check {
        Check::Clean => "clean".to_owned(),
        Check::Found(_) => "found a bug".to_owned(),
        Check::NotRun(why) => format!("could not run: {}", why.lines().next().unwrap_or_default()),
    };
    let mut lines = vec!["checks of the source".to_owned()];
    for told in distinct(explanation.checks.iter().map(|check| outcome(&check.outcome))) {
        let alike = explanation.checks.iter().filter(|check| outcome(&check.outcome) == told);
        lines.push(format!(
            "  {}: {told}",
            alike.map(|check| &check.name[..]).collect::<Vec<_>>().join(", ")
        ));
    }
    lines.extend(explanation.limits.iter().cloned());
    let is_reportable =
        |finding: &Finding| matches!(finding.cause, Cause::Miscompile | Cause::CompilerCrash);
    if explanation.findings.iter().any(is_reportable) {
        lines.push(
            "next: `warpdiff reduce` shrinks it, and `warpdiff repro` writes a bug report"
                .to_owned(),
        );
    }
    parts.push(harmless(&lines.join("\n")));
    format!("\n{}", parts.join("\n\n"))
}

fn finding_text(finding: &Finding) -> String {
    let list = |releases: &[Release]| {
        releases.iter().map(Release::to_string).collect::<Vec<_>>().join(", ")
    };
    let flags = match finding.cause {
        Cause::SourceBug | Cause::MathLibrary => String::new(),
        _ if finding.flags.is_empty() => "none are needed".to_owned(),
        _ => quote(&finding.flags),
    };
    let fields = [
        ("stage", finding.stage.map(|stage| stage.to_string()).unwrap_or_default()),
        ("shows on", list(&finding.bad)),
        ("not on", list(&finding.good)),
        ("flags", flags),
        ("file", finding.files.join(", ")),
        ("workaround", finding.workarounds.join(", or ")),
    ];
    let fields = fields
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("\n  {name:11}{value}"));
    let evidence =
        finding.evidence.iter().map(|line| format!("\n  - {}", line.replace('\n', "\n    ")));
    let verdict = if finding.failing { Verdict::Mismatch } else { Verdict::Skipped };
    let body: String =
        [finding.summary.clone()].into_iter().chain(fields).chain(evidence).collect();
    format!("{}: {}", paint(verdict, finding.cause), harmless(&body))
}
