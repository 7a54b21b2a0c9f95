//! Lets processes share their workers. nextest starts a process for each test, and a context of its
//! own would take each far longer than its kernels do, one test after another.

use std::io::{self, BufReader, Read};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Gpu;
use super::handle::without_answers;
use crate::build::Product;
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::execute::transfer::{receive, send};
use crate::execute::{Driver, Outcome};
use crate::process::{self, Command};
use crate::suite::{Case, Release};

/// Set for the process that holds the workers.
pub const RELAY: &str = "WARPDIFF_RELAY";

/// Each has a connection of its own.
#[derive(Serialize, Deserialize)]
enum Request {
    /// For the driver. The relay then stays for as long as the connection is open.
    Join,
    Run {
        case: Box<Case>,
        product: Box<Product>,
        release: Release,
        device: usize,
        fresh: bool,
    },
}

pub(super) struct Relay {
    name: String,
    joined: Mutex<UnixStream>,
}

impl Relay {
    /// Shared by this executable's processes that give the same `group` and would see the same GPUs.
    pub fn join(group: &str) -> io::Result<Relay> {
        let mut variables: Vec<_> = std::env::vars_os().collect();
        variables.retain(|(name, _)| {
            ["CUDA_", "LD_"]
                .iter()
                .any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
        });
        variables.sort();
        let myself = std::env::current_exe()?.into_os_string();
        let name = format!("relay-{}", Digest::of(&(group, myself, variables)).short());
        Ok(Relay { joined: Mutex::new(ask(&name, &Request::Join)?), name })
    }

    pub fn driver(&self) -> Result<Option<Driver>> {
        let mut joined = self.joined.lock().unwrap();
        // A relay that was just ending takes no more.
        let answer = hear(&joined).or_else(|_| {
            *joined = ask(&self.name, &Request::Join)?;
            hear(&joined)
        });
        answer.map_err(lost)?
    }

    pub fn run(
        &self,
        case: &Case,
        product: &Product,
        release: Release,
        device: usize,
        fresh: bool,
    ) -> Result<Vec<Outcome>> {
        let (case, product) = (Box::new(without_answers(case)), Box::new(product.clone()));
        let request = Request::Run { case, product, release, device, fresh };
        ask(&self.name, &request).and_then(|stream| hear(&stream)).map_err(lost)?
    }
}

fn ask(name: &str, request: &Request) -> io::Result<UnixStream> {
    let command = Command::myself().env(RELAY, name).folder(Path::new("/"));
    let mut stream = process::visit(name, &command)?;
    send(request, &mut stream)?;
    Ok(stream)
}

fn hear<T: DeserializeOwned>(stream: &UnixStream) -> io::Result<Result<T>> {
    let answer: Result<T, String> = receive(&mut BufReader::with_capacity(1 << 16, stream))?;
    Ok(answer.map_err(Error::Machine))
}

fn lost(cause: io::Error) -> Error {
    Error::Machine(format!("the process that runs kernels for these tests has gone: {cause}"))
}

/// Serves other processes until none is left.
pub fn relay() -> io::Result<()> {
    let started = OnceLock::new();
    let start = || {
        let mut gpu = Gpu::start()?;
        gpu.role = super::Role::Host;
        // The first worker must leave a device that admits only one process.
        drop(gpu.claim(None, false)?);
        Ok(gpu)
    };
    let gpu = || started.get_or_init(start).as_ref().map_err(Error::clone);
    let told = |error: Error| error.to_string();
    process::host(|mut stream| {
        // A visitor that has gone needs no answer.
        let _ = match receive(&mut BufReader::with_capacity(1 << 16, &stream)) {
            Ok(Request::Join) => send(&gpu().and_then(Gpu::driver).map_err(told), &mut stream)
                .and_then(|()| stream.read(&mut [0]).map(drop)),
            Ok(Request::Run { case, product, release, device, fresh }) => {
                let run = |gpu: &Gpu| gpu.run_in(&case, &product, release, device, fresh);
                send(&gpu().and_then(run).map_err(told), &mut stream)
            }
            Err(error) => Err(error),
        };
    })
}
