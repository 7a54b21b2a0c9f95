//! `accept`.

use super::options::Accept;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::files;
use crate::matrix::Document;
use crate::report::Terminal;
use crate::snapshot::Store;
use crate::suite::Suite;

pub fn accept(options: Accept) -> Result<Exit> {
    let suite = Suite::nearest(&files::current_dir()?)?;
    let suite =
        suite.ok_or_else(|| Error::Input("there is no warpdiff.toml here or above".to_owned()))?;
    if let Some(result) = options.filter.iter().find(|filter| filter.ends_with(".json")) {
        return Err(Error::Input(format!(
            "to accept what a result file proposes, write `--from {result}`"
        )));
    }
    let store = Store(suite.config.snapshots.clone());
    let result = options.from.as_deref().map(Document::read).transpose()?;
    let (mut accepted, mut refused) = (0, 0);
    let proposing = result
        .iter()
        .flat_map(|result| &result.cases)
        .filter(|case| case.proposal.is_some() && options.filter.is_empty());
    for stranger in proposing.filter(|case| suite.files.iter().all(|(name, _)| *name != case.name))
    {
        refused += 1;
        Terminal::print(&format!("refused {:?}: this suite has no such case", stranger.name));
    }
    for case in suite.cases(&options.filter)? {
        let outcome = match result
            .as_ref()
            .map(|result| result.cases.iter().find(|other| other.name == case.name))
        {
            None => store.accept(&case, None),
            Some(None) => Ok(false),
            Some(Some(result)) => match (&result.proposal, &result.refusal) {
                (Some(proposal), _) => store.accept(&case, Some(proposal)),
                (_, Some(why)) => Err(Error::Refused(format!("{}: {why}", case.name))),
                _ => Ok(false),
            },
        };
        match outcome {
            Ok(false) => {}
            Ok(true) => {
                accepted += 1;
                Terminal::print(&format!("accepted {}", case.name));
            }
            Err(Error::Refused(why)) => {
                refused += 1;
                Terminal::print(&format!("refused {why}"));
            }
            Err(error) => return Err(error),
        }
    }
    if accepted + refused == 0 {
        Terminal::print(
            "nothing is proposed. A run refuses to propose values that contradict `expect`, vary between runs, \
             or disagree on integers; a compiler bug belongs under `known_bug`.",
        );
    }
    Ok(if refused > 0 { Exit::Findings } else { Exit::Clean })
}
