//! This end of a worker: asks it to run code, and tells what became of one that did not answer.

use std::collections::{HashMap, HashSet};
use std::io;
use std::time::Duration;

use super::{PATIENCE, broken};
use crate::build::{Failure, Image};
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::execute::program::LIBRARIES;
use crate::execute::worker::{self, Code, Job, Reply, Request};
use crate::execute::{Outcome, Outputs, digest_of, driver, transfer};
use crate::process::{Command, Server, check_interrupt};
use crate::suite::{Case, Stage, Verdict};
use crate::value::Value;

pub(super) struct Worker {
    pub server: Server,
    pub is_unused: bool,
    /// The case that it holds, and the outputs that it has sent for that.
    case: Option<(String, Digest)>,
    sent: HashMap<Digest, Outputs>,
    /// The modules of batches that it has been given, which it keeps.
    pub modules: HashSet<Digest>,
}

/// All that running a case needs, which is only the names of its answers. They can be large.
pub(super) fn without_answers(case: &Case) -> Case {
    let blank = |name: &String| (name.clone(), Value::Text(String::new()));
    Case { expect: case.expect.keys().map(blank).collect(), ..case.clone() }
}

impl Worker {
    pub fn start(ordinal: usize) -> Result<Worker> {
        Worker::start_as(Command::myself(), ordinal)
    }

    pub fn start_as(command: Command, ordinal: usize) -> Result<Worker> {
        let command =
            driver::library_path().iter().fold(command, |it, path| it.env(LIBRARIES, path));
        let server = command.env(worker::VARIABLE, ordinal.to_string()).serve()?;
        Ok(Worker {
            server,
            is_unused: true,
            case: None,
            sent: HashMap::new(),
            modules: HashSet::new(),
        })
    }

    pub fn reply(&mut self, timeout: Duration) -> io::Result<Reply> {
        transfer::receive(self.server.replies(timeout))
    }

    /// The outcomes, and the worker if it still answers.
    pub fn run(mut self, case: &Case, image: &Image) -> Result<(Vec<Outcome>, Option<Worker>)> {
        let held = Some((case.name.clone(), case.fingerprint));
        let request = Request {
            case: (self.case != held).then(|| without_answers(case)),
            code: Code::of(image),
            calls: image.calls.clone(),
        };
        if request.case.is_some() {
            (self.case, self.sent) = (held, HashMap::new());
        }
        let timeouts = [case.compile_timeout, case.timeout];
        self.ask(&Job::Case(Box::new(request)), timeouts, image.cubin.is_none())
    }

    pub fn ask(
        mut self,
        job: &Job,
        [loading, launching]: [Duration; 2],
        is_jit: bool,
    ) -> Result<(Vec<Outcome>, Option<Worker>)> {
        self.is_unused = false;
        // If the worker has died, its replies say why.
        let _ = transfer::send(job, &mut self.server.requests);

        let mut phase = None;
        let error = loop {
            let timeout = match phase {
                Some(Reply::Launching) => launching,
                Some(Reply::Loading) => loading,
                _ => PATIENCE,
            };
            match self.reply(timeout) {
                Ok(Reply::Started(Some(_))) => {}
                Ok(Reply::Started(None)) => return Err(broken("its devices have gone")),
                Ok(Reply::Broken(why)) => return Err(broken(&why)),
                Ok(Reply::Done(parcel)) => {
                    let outcomes = parcel.open(&self.server.requests).map_err(|cause| {
                        Error::Machine(format!("cannot take a kernel's results: {cause}"))
                    })?;
                    if let (Job::Case(_), [Ok(outputs)]) = (job, &outcomes[..]) {
                        self.sent.insert(digest_of(outputs), outputs.clone());
                    }
                    return Ok((outcomes, Some(self)));
                }
                Ok(Reply::Again(digest)) => {
                    return Ok((vec![Ok(self.sent[&digest].clone())], Some(self)));
                }
                Ok(next) => phase = Some(next),
                Err(error) => break error,
            }
        };
        let end = self.server.stop();
        check_interrupt()?;
        let stage = matches!(phase, Some(Reply::Loading)).then_some(Stage::Ptxas);
        let (verdict, message) = match (phase, error.kind() == io::ErrorKind::TimedOut) {
            (None, _) => return Err(broken("it crashed or hung while creating a context")),
            (Some(Reply::Launching), true) => {
                (Verdict::Timeout, format!("the launches did not finish in {launching:?}"))
            }
            (_, true) => (Verdict::Timeout, "the driver hung".to_owned()),
            (Some(Reply::Loading), _) if is_jit => {
                (Verdict::CompilerCrash, format!("the driver's compiler {end}"))
            }
            _ => (Verdict::Fault, format!("the worker {end}")),
        };
        Ok((vec![Err(Failure { verdict, stage, message })], None))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::execute::observe::{Memory, observe};
    use crate::testing::case;
    use crate::value::{ScalarType, inputs};

    #[test]
    fn a_worker_knows_which_outputs_have_answers() {
        let idle = |poison: u8| {
            let buffers = vec![inputs::fill(ScalarType::U8, 2, poison.into())];
            Ok(Memory { buffers, ..Memory::default() })
        };
        let is_excused = |case: &Case| observe(&without_answers(case), false, idle)[0].is_ok();
        let mut case = case("buffers.out = { type = 'u8', partial = true, expect = [0, 0] }");
        assert!(is_excused(&case));
        case.computed.push("out".to_owned());
        assert!(!is_excused(&case), "a reference may be as idle");
    }
}
