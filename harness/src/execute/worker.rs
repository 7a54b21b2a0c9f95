//! The process that runs kernels: this same executable, started again with a variable set.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::os::fd::AsFd;
use std::sync::mpsc;

use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::driver::{self, Context, Refusal};
use super::observe::{Memory, observe};
use super::resident::Resident;
use super::transfer::{Parcel, receive, send};
use super::{Driver, Outcome, digest_of};
use crate::build::{Blob, Call, Failure, Image};
use crate::digest::Digest;
use crate::suite::{Case, Stage, Verdict};

/// Holds the index of the device that a worker serves.
pub(super) const VARIABLE: &str = "WARPDIFF_WORKER";

#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    Case(Box<Request>),
    Batch(Batch),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    /// None if it is the case of the last request. Inputs can be large.
    pub case: Option<Case>,
    pub code: Code,
    pub calls: Vec<Call>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Code {
    Cubin(Blob),
    Ptx(Vec<Blob>),
}

impl Code {
    pub fn of(image: &Image) -> Code {
        let ptx = || Code::Ptx(image.ptx.iter().map(|(_, text)| text.clone()).collect());
        image.cubin.clone().map_or_else(ptx, Code::Cubin)
    }

    /// What the driver can load, and the verdict if it will not.
    fn image(&self, context: &Context) -> Result<(Cow<'_, [u8]>, Verdict), Failure> {
        let modules = match self {
            Code::Cubin(cubin) => return Ok((cubin[..].into(), Verdict::Fault)),
            Code::Ptx(modules) => modules,
        };
        let compiled = match &modules[..] {
            [module] => Ok([&module[..], &[0]].concat()),
            _ => context.compile(modules.iter().map(|module| &module[..])),
        };
        let verdict = Verdict::CompileError;
        Ok((compiled.map_err(|refusal| refused(verdict, refusal))?.into(), verdict))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Reply {
    /// The first reply: the driver, or none if there is no GPU.
    Started(Option<Driver>),
    /// The driver is installed but does not work.
    Broken(String),
    /// The driver is compiling or loading the code.
    Loading,
    /// The case's time-out counts from here.
    Launching,
    /// The launches have ended.
    Launched,
    Done(Parcel),
    /// Done, with the outputs of this digest that an earlier reply for the case held.
    Again(Digest),
}

/// Becomes a worker or a relay, and never returns, if this process was started as one.
pub fn serve_if_asked() {
    if let Some(device) = std::env::var(VARIABLE).ok().and_then(|index| index.parse().ok()) {
        leave(i32::from(serve(device).is_err()));
    }
    if std::env::var_os(super::gpu::RELAY).is_some() {
        leave(i32::from(super::gpu::relay().is_err()));
    }
}

/// The driver's exit handlers would wait for a kernel that never ends.
fn leave(status: i32) -> ! {
    // SAFETY: ending the process breaks no invariant.
    unsafe { libc::_exit(status) }
}

fn serve(device: usize) -> io::Result<()> {
    // The driver prints for kernels through C's stdout and stderr, so replies move off those.
    let mut replies = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let printed = crate::memory::file()?;
    rustix::stdio::dup2_stdout(&printed)?;
    rustix::stdio::dup2_stderr(&printed)?;

    // On a thread of its own, so that the worker ends with its parent even while a kernel spins.
    let (queue, requests) = mpsc::channel::<Job>();
    std::thread::spawn(move || {
        let mut pipe = BufReader::with_capacity(1 << 16, io::stdin());
        while receive(&mut pipe).is_ok_and(|request| queue.send(request).is_ok()) {}
        leave(0)
    });

    let context = driver::start().and_then(|driver| {
        let _ = send(&Reply::Started(driver), &mut replies);
        Context::new(device)
    });
    let context = match context {
        Ok(context) => context,
        Err(refusal) => return send(&Reply::Broken(refusal.to_string()), &mut replies),
    };
    let mut worker = Worker {
        context,
        replies,
        printed,
        loaded: HashMap::new(),
        resident: Resident::default(),
        window: None,
    };
    let (mut current, mut sent) = (None, HashSet::new());
    // Its input is a socket, which files go back by.
    let done = |outcomes| Parcel::wrap(outcomes, io::stdin()).map(Reply::Done);
    for job in requests {
        let reply = match job {
            Job::Case(request) => {
                if request.case.is_some() {
                    (current, sent, worker.resident) =
                        (request.case, HashSet::new(), Resident::default());
                }
                let case = current.as_ref().expect("the first request holds a case");
                let outcomes = worker.run(case, &request.code, &request.calls);
                match &outcomes[..] {
                    [Ok(outputs)] if !sent.insert(digest_of(outputs)) => {
                        Reply::Again(digest_of(outputs))
                    }
                    _ => done(outcomes)?,
                }
            }
            Job::Batch(batch) => done(vec![worker.run_batch(&batch)])?,
        };
        send(&reply, &mut worker.replies)?;
    }
    Ok(())
}

struct Worker {
    context: Context,
    replies: File,
    printed: File,
    /// The modules of batches so far.
    loaded: HashMap<Digest, driver::Module>,
    resident: Resident,
    window: Option<&'static mut [u8]>,
}

fn failure(verdict: Verdict, doing: &str, refusal: Refusal) -> Failure {
    let verdict = if refusal.is_limitation() { Verdict::Skipped } else { verdict };
    Failure::new(verdict, format!("{doing}: {refusal}"))
}

pub(super) fn fault(doing: &str) -> impl Fn(Refusal) -> Failure {
    move |refusal| failure(Verdict::Fault, doing, refusal)
}

/// The driver would not take what the compiler made, so no kernel ran.
fn refused(verdict: Verdict, refusal: Refusal) -> Failure {
    Failure {
        stage: Some(Stage::Ptxas),
        ..failure(verdict, "the driver refused the code", refusal)
    }
}

impl Worker {
    fn say(&mut self, reply: Reply) {
        // If the parent is gone, the reading thread is ending this process.
        let _ = send(&reply, &mut self.replies);
    }

    fn run(&mut self, case: &Case, code: &Code, calls: &[Call]) -> Vec<Outcome> {
        self.say(Reply::Loading);
        let (image, verdict) = match code.image(&self.context) {
            Ok(loadable) => loadable,
            Err(failure) => return vec![Err(failure)],
        };
        observe(case, false, |poison| {
            self.say(Reply::Loading);
            let module = self.context.load(&image).map_err(|refusal| refused(verdict, refusal))?;
            self.launch_all(case, &module, calls, poison)
        })
    }

    fn launch_all(
        &mut self,
        case: &Case,
        module: &driver::Module,
        calls: &[Call],
        poison: u8,
    ) -> Result<Memory, Failure> {
        let kernel = case.kernel().expect("programs do not come to workers");
        let addresses = self.resident.reset(&mut self.context, &kernel.buffers, poison)?;
        let mut memory = Memory::default();
        self.say(Reply::Launching);
        for (launch, call) in kernel.launches.iter().zip(calls) {
            let finished =
                module.launch(launch, call, &addresses).and_then(|()| self.context.finish());
            let printed = self.take_printed();
            finished.map_err(|refusal| {
                let assertion = printed
                    .lines()
                    .find(|line| line.contains("Assertion"))
                    .map(|line| format!("\n{line}"));
                let failure = failure(Verdict::Fault, &format!("`{}`", launch.kernel), refusal);
                Failure { message: failure.message + &assertion.unwrap_or_default(), ..failure }
            })?;
            memory.print(launch, &printed);
        }
        self.say(Reply::Launched);
        memory.buffers =
            self.resident.read(&mut self.context, &kernel.buffers, poison, &mut self.window)?;
        Ok(memory)
    }

    fn run_batch(&mut self, batch: &Batch) -> Outcome {
        self.say(Reply::Loading);
        for (digest, code) in &batch.modules {
            let (image, verdict) = code.image(&self.context)?;
            let module = self.context.load(&image);
            self.loaded.insert(*digest, module.map_err(|refusal| refused(verdict, refusal))?);
        }
        let (mut bytes, scratch) = batch.memory();
        self.resident = Resident::default();
        let base = self.context.arena(bytes.len()).map_err(fault("allocating"))?;
        self.context.upload(0, &bytes).map_err(fault("copying"))?;
        let scratch = self.context.scratch(scratch).map_err(fault("allocating"))?;
        let addresses = batch.addresses(base, scratch);
        self.say(Reply::Launching);
        for (digest, launch, call) in &batch.launches {
            self.loaded[digest].launch(launch, call, &addresses).map_err(fault("launching"))?;
        }
        self.context.finish().map_err(fault("running"))?;
        self.take_printed();
        self.say(Reply::Launched);
        self.context.download(0, &mut bytes).map_err(fault("reading back"))?;
        Ok(batch.outputs(&bytes))
    }

    fn take_printed(&mut self) -> String {
        let mut bytes = Vec::new();
        let file = &mut self.printed;
        let taken =
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).and_then(|_| file.set_len(0));
        taken.and_then(|()| file.rewind()).expect("a file in memory can be read");
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
