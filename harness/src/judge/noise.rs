//! What repeated runs of the baseline say about a noisy program.

use std::collections::BTreeMap;

use super::baseline::Standing;
use super::{Evidence, Judge};
use crate::execute::Outputs;
use crate::suite::STDOUT;
use crate::value::{Spread, Value};

/// Each output's spread, for those that have one.
pub type Noise = BTreeMap<String, Spread>;

impl Judge<'_> {
    /// The cell that all others answer to in the end, and that is repeated to measure the noise.
    pub fn root(&self) -> Option<usize> {
        let has_outputs: Vec<bool> =
            self.cells.iter().map(|evidence| evidence.outputs().is_some()).collect();
        (0..self.cells.len())
            .find(|&index| self.standing(index, &has_outputs, false) == Standing::Root)
    }

    fn root_runs(&self) -> Vec<&Outputs> {
        self.root().iter().flat_map(|&root| &self.cells[root].runs).flatten().collect()
    }

    /// Empty unless the case asks for repeats.
    pub(super) fn noise(&self) -> Noise {
        let runs = if self.case.repeat > 1 { self.root_runs() } else { Vec::new() };
        let spread = |name: &String| {
            let values: Option<Vec<&Value>> = runs
                .iter()
                .take(self.case.repeat)
                .map(|outputs| Some(&*outputs.get(name)?.value))
                .collect();
            Some((name.clone(), Spread::of(&values?)?))
        };
        runs.first().iter().flat_map(|outputs| outputs.keys()).filter_map(spread).collect()
    }

    /// Whether it is a program that ran, and that no cell has anything of but its exit status.
    fn is_mute(&self) -> bool {
        let mut outputs = self.cells.iter().filter_map(Evidence::outputs).flatten().peekable();
        let is_blank = |value: &Value| matches!(value, Value::Text(text) if text.trim().is_empty());
        self.case.kernel().is_none()
            && !self.case.is_self_checking()
            && outputs.peek().is_some()
            && outputs.all(|(name, output)| name == STDOUT && is_blank(&output.value))
    }

    /// How much the baseline varies, and filters for its lines that do, or that nothing could vary.
    pub fn remarks(&self) -> Vec<String> {
        if self.is_mute() {
            return vec![
                "only its exit status was compared: it left nothing on stdout or in its folder"
                    .to_owned(),
            ];
        }
        if self.cells.iter().all(|evidence| evidence.runs.len() < 2) {
            return Vec::new();
        }
        let noisy = self.noise().into_iter().filter(|(_, spread)| spread.largest() > 0.0).take(4);
        let repeat = self.case.repeat;
        let mut remarks: Vec<String> = noisy
            .map(|(name, spread)| {
                format!(
                    "over {repeat} runs, the baseline's `{name}` spreads by up to {:.1e}",
                    spread.largest()
                )
            })
            .collect();
        let filters = filters(&self.root_runs());
        if !filters.is_empty() {
            let options = filters.iter().flat_map(|filter| ["--ignore", filter]);
            remarks.push(format!(
                "if the lines that vary between runs are timings or dates, drop them: {}",
                crate::text::quote(options)
            ));
        }
        remarks
    }
}

/// Patterns for the lines that differ between runs and have a word to know them by.
fn filters(runs: &[&Outputs]) -> Vec<String> {
    const MOST: usize = 6;
    let Some((first, others)) = runs.split_first() else { return Vec::new() };
    let mut names: Vec<&String> = first.keys().collect();
    names.sort_by_key(|name| *name != STDOUT);
    let mut filters = Vec::new();
    for (name, other) in
        names.into_iter().flat_map(|name| others.iter().map(move |other| (name, other)))
    {
        let (Value::Text(a), Some(Value::Text(b))) =
            (&*first[name].value, other.get(name).map(|output| &*output.value))
        else {
            continue;
        };
        for filter in
            a.lines().zip(b.lines()).filter(|(a, b)| a != b).filter_map(|(a, b)| filter_for(a, b))
        {
            if filters.len() < MOST && !filters.contains(&filter) {
                filters.push(filter);
            }
        }
    }
    filters
}

/// Matches lines that begin as both do, whatever their numbers, up to the word where they part.
fn filter_for(a: &str, b: &str) -> Option<String> {
    static NUMBER: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| crate::text::pattern(r"[-+]?[0-9][-+0-9.:e]*"));
    let shared = a.split_whitespace().zip(b.split_whitespace()).take_while(|(a, b)| a == b).count();
    // A date changes earlier in the line on another day, so a label ends at its colon.
    let words: Vec<&str> = a.split_whitespace().collect();
    let label = words[..shared]
        .iter()
        .position(|word| word.ends_with(':') || word.ends_with('='))
        .map(|at| at + 1);
    let has_word = |words: &[&str]| {
        words.iter().any(|word| NUMBER.replace_all(word, "").contains(char::is_alphabetic))
    };
    let end = label.or(Some(shared)).filter(|&end| has_word(&words[..end]));
    // With no label in front, as in "12.5 ms", the whole line is its own.
    let (end, rest) = end.map_or((words.len(), "$"), |end| (end, r"\s.*"));
    let spell =
        |word: &&str| NUMBER.split(word).map(regex::escape).collect::<Vec<_>>().join(r"\S+");
    has_word(&words[..end]).then(|| {
        format!(r"^\s*{}{rest}", words[..end].iter().map(spell).collect::<Vec<_>>().join(r"\s+"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_drops_its_kind_of_line_and_no_other() {
        for (a, b, later) in [
            ("step 10 took 1.25 ms (3%)", "step 10 took 1.31 ms (3%)", "step 20 took 11.0 ms (4%)"),
            ("Date: Sat Jan 2 10:00:01", "Date: Sat Jan 2 10:00:02", "Date: Sun Feb 7 09:00:00"),
            ("12.5 ms", "13.5 ms", "9 ms"),
            ("elapsed=1.5s", "elapsed=1.6s", "elapsed=20s"),
        ] {
            let filter = regex::Regex::new(&filter_for(a, b).unwrap()).unwrap();
            assert_eq!(
                [a, b, later, "step 10 energy 1.5"].map(|line| filter.replace(line, "")),
                ["", "", "", "step 10 energy 1.5"],
                "{filter}"
            );
        }
        assert_eq!(filter_for("1 2.5e-3", "1 2.6e-3"), None);
    }
}
