//! Every child process: time-outs, process groups and capped output.

mod group;
mod meeting;
mod server;
mod turn;

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use group::Group;
pub use group::{check_interrupt, keep_children_in_this_group, stop_children_on_signals};
pub use meeting::{host, visit};
pub use server::Server;
pub use turn::take_turn;

use crate::error::{Context, Result};

/// The most that a child may print on stdout. Of stderr, only the last so many bytes are kept.
pub const OUTPUT_LIMIT: usize = 64 << 20;

/// A command line with its folder and environment.
#[derive(Debug, Clone)]
pub struct Command {
    program: PathBuf,
    args: Vec<OsString>,
    folder: Option<PathBuf>,
    /// `None` removes a variable.
    env: Vec<(OsString, Option<OsString>)>,
}

/// How a child ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    /// It printed more than [`OUTPUT_LIMIT`].
    Flooded,
}

#[derive(Debug)]
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Zero unless it ended by itself.
    pub processor_time: Duration,
}

impl Command {
    pub fn new(program: impl Into<PathBuf>) -> Command {
        Command { program: program.into(), args: Vec::new(), folder: None, env: Vec::new() }
    }

    /// This executable again. The path still works after a new build has replaced the file.
    pub fn myself() -> Command {
        Command::new("/proc/self/exe")
    }

    /// The program's name without its folder.
    pub fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Command {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn folder(mut self, folder: &Path) -> Command {
        self.folder = Some(folder.to_owned());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Command {
        self.env.push((name.into(), Some(value.as_ref().to_owned())));
        self
    }

    pub fn without_env(mut self, name: &str) -> Command {
        self.env.push((name.into(), None));
        self
    }

    /// This command as the last arguments of `tool`, with its own folder and environment.
    pub fn under(self, tool: &Command) -> Command {
        let args = [tool.args.clone(), vec![self.program.into()], self.args].concat();
        Command { program: tool.program.clone(), args, ..self }
    }

    /// Runs to the end or to `timeout`. Nothing that the command started outlives this call.
    pub fn run(&self, timeout: Duration) -> Result<Finished> {
        let mut group = self.start(Stdio::null(), Stdio::piped(), true)?;
        let finished = collect(&mut group, timeout).cannot("wait for", &self.program);
        check_interrupt()?;
        finished
    }

    /// Becomes this command. It returns only with an error.
    pub fn hand_over<T>(&self) -> Result<T> {
        Err(std::os::unix::process::CommandExt::exec(&mut self.prepare()))
            .cannot("run", &self.program)
    }

    fn start(&self, stdin: Stdio, stderr: Stdio, dies_with_thread: bool) -> Result<Group> {
        check_interrupt()?;
        let mut command = self.prepare();
        command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr);
        Group::start(command, dies_with_thread).cannot("run", &self.program)
    }

    fn prepare(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.program);
        command.args(&self.args);
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

fn collect(group: &mut Group, timeout: Duration) -> io::Result<Finished> {
    // A child's own children can hold its pipes open, so its end is checked for as well.
    const TICK: Duration = Duration::from_millis(50);
    let deadline = Instant::now() + timeout;
    let stdout = group.child.stdout.take().expect("piped");
    let stderr = group.child.stderr.take().expect("piped");
    let mut open = vec![(0, stdout.as_fd()), (1, stderr.as_fd())];
    let mut kept = [Vec::new(), Vec::new()];
    let mut chunk = vec![0; 1 << 16];
    let mut processor_time = Duration::ZERO;
    let end = loop {
        let ended = group.has_ended()?;
        let mut pipes: Vec<_> =
            open.iter().map(|(_, pipe)| PollFd::from_borrowed_fd(*pipe, PollFlags::IN)).collect();
        let patience = match (ended, open.is_empty()) {
            (true, _) => Duration::ZERO,
            (false, true) => Duration::from_micros(200),
            (false, false) => TICK,
        };
        let ready = wait_for(&mut pipes, patience)?;
        for index in (0..open.len()).rev().filter(|&index| !pipes[index].revents().is_empty()) {
            let (stream, pipe) = open[index];
            match rustix::io::read(pipe, &mut chunk[..])? {
                0 => drop(open.remove(index)),
                len => kept[stream].extend_from_slice(&chunk[..len]),
            }
        }
        if kept[1].len() > OUTPUT_LIMIT {
            kept[1].drain(..OUTPUT_LIMIT / 2);
        }
        if kept[0].len() > OUTPUT_LIMIT {
            break End::Flooded;
        } else if ended && !ready {
            processor_time = group.processor_time();
            break group.stop()?.into();
        } else if Instant::now() >= deadline {
            break End::TimedOut(timeout);
        }
    };
    let [stdout, stderr] = kept;
    Ok(Finished { end, stdout, stderr, processor_time })
}

fn wait_for(pipes: &mut [PollFd], patience: Duration) -> io::Result<bool> {
    let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
    Ok(rustix::io::retry_on_intr(|| poll(pipes, Some(&patience)))? > 0)
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.end == End::Exited(0)
    }

    /// All that it printed, for people to read.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&[&self.stdout[..], &self.stderr].concat()).trim_end().to_owned()
    }
}

impl From<ExitStatus> for End {
    fn from(status: ExitStatus) -> End {
        status.code().map_or_else(|| End::Signalled(status.signal().unwrap_or(0)), End::Exited)
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            End::Exited(status) => write!(f, "exited with status {status}"),
            End::Signalled(signal) => match signal_hook::low_level::signal_name(signal) {
                Some(name) => write!(f, "died of {name}"),
                None => write!(f, "died of signal {signal}"),
            },
            End::TimedOut(limit) => write!(f, "did not finish in {limit:?}"),
            End::Flooded => write!(f, "printed more than the limit of {} MiB", OUTPUT_LIMIT >> 20),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, seconds: f64) -> Finished {
        Command::new("sh").args(["-c", script]).run(Duration::from_secs_f64(seconds)).unwrap()
    }

    fn is_gone_soon(pid: &str) -> bool {
        (0..500).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            std::fs::read_to_string(format!("/proc/{pid}/stat"))
                .map_or(true, |stat| stat.contains(") Z"))
        })
    }

    #[test]
    fn output_and_status_come_back() {
        let finished = shell("echo out; echo err >&2; exit 3", 30.0);
        assert_eq!((finished.end, finished.log().as_str()), (End::Exited(3), "out\nerr"));
        assert_eq!(shell("kill -SEGV $$", 30.0).end.to_string(), "died of SIGSEGV");
    }

    #[test]
    fn grandchildren_go_at_a_time_out_and_at_a_normal_end() {
        let hung = shell("sleep 600 & echo $!; wait", 1.0);
        assert_eq!(hung.end, End::TimedOut(Duration::from_secs(1)));
        assert!(is_gone_soon(&hung.log()));
        let left_behind = shell("sleep 600 & echo $!", 30.0);
        assert!(left_behind.succeeded() && is_gone_soon(&left_behind.log()));
    }

    #[test]
    fn processor_time_counts_the_work_of_children_and_not_sleep() {
        let busy = shell("(i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done); true", 60.0);
        assert!(busy.processor_time > shell("sleep 1", 60.0).processor_time);
    }

    #[test]
    fn endless_output_is_cut_off() {
        assert_eq!(shell("yes", 60.0).end, End::Flooded);
    }

    #[test]
    fn a_shell_reads_quoted_words_back_unchanged() {
        let words = ["-arch=sm_90", "", "it's $HOME `x` *"];
        let finished = shell(&format!("printf '%s|' {}", crate::text::quote(words)), 30.0);
        assert_eq!(finished.log(), words.join("|") + "|");
    }
}
