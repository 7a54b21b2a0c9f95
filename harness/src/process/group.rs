//! Process groups that die together: when dropped, on Ctrl-C, or with this process.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::error::{Error, Result};

/// Leaders that have not been reaped, so that their ids cannot belong to anyone else.
static LIVE: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

static SHARES_GROUP: AtomicBool = AtomicBool::new(false);

/// For a process that is itself in a group which warpdiff kills.
pub fn keep_children_in_this_group() {
    SHARES_GROUP.store(true, Ordering::SeqCst);
}

/// Fails once a signal has asked this process to stop.
pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::SeqCst) { Err(Error::Interrupted) } else { Ok(()) }
}

/// Children are in groups of their own, which the terminal's Ctrl-C does not reach.
pub fn stop_children_on_signals() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])
            .expect("these signals can be handled");
        thread::spawn(move || {
            signals.forever().next();
            INTERRUPTED.store(true, Ordering::SeqCst);
            kill_all();
            // The other threads now fail and remove their temporary folders. One that is busy
            // computing, or waiting for a lock, is not waited for.
            thread::sleep(Duration::from_secs(1));
            kill_all();
            std::process::exit(Error::Interrupted.exit_status() as i32);
        });
    });
}

fn kill_all() {
    LIVE.lock().unwrap().iter().copied().for_each(kill);
}

fn kill(leader: Pid) {
    // Failing means that the group is already empty.
    let _ = kill_process_group(leader, Signal::KILL)
        .or_else(|_| rustix::process::kill_process(leader, Signal::KILL));
}

pub(super) struct Group {
    pub child: Child,
    reaped: bool,
}

impl Group {
    /// With `dies_with_thread`, the leader goes even if this process is killed outright.
    pub fn start(mut command: std::process::Command, dies_with_thread: bool) -> io::Result<Group> {
        if !SHARES_GROUP.load(Ordering::SeqCst) {
            command.process_group(0);
        }
        let die_with_parent =
            || Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?);
        if dies_with_thread {
            // SAFETY: the closure makes one system call and touches no shared state.
            unsafe { command.pre_exec(die_with_parent) };
        }
        let mut tries = 0;
        let child = loop {
            match command.spawn() {
                // A program we just wrote stays open in any child that another thread is starting.
                Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy && tries < 200 => {
                    tries += 1;
                    thread::sleep(Duration::from_millis(5));
                }
                started => break started?,
            }
        };
        LIVE.lock().unwrap().push(Pid::from_child(&child));
        if check_interrupt().is_err() {
            kill_all();
        }
        Ok(Group { child, reaped: false })
    }

    pub fn has_ended(&self) -> io::Result<bool> {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(waitid(WaitId::Pid(Pid::from_child(&self.child)), peek)?.is_some())
    }

    /// The processor time of a leader that has ended, and of the children that it waited for.
    pub fn processor_time(&self) -> Duration {
        let peek = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        // SAFETY: both are plain data, which the call only fills. The C library's `waitid` hides
        // the last argument.
        let usage = unsafe {
            let (mut info, mut usage): (libc::siginfo_t, libc::rusage) = std::mem::zeroed();
            let (info_at, usage_at) = (&raw mut info, &raw mut usage);
            libc::syscall(libc::SYS_waitid, libc::P_PID, self.child.id(), info_at, peek, usage_at);
            usage
        };
        let span =
            |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        span(usage.ru_utime) + span(usage.ru_stime)
    }

    pub fn dismiss(mut self) {
        kill(Pid::from_child(&self.child));
        thread::spawn(move || self.stop());
    }

    /// Kills what is left of the group and reaps its leader.
    pub fn stop(&mut self) -> io::Result<ExitStatus> {
        if !std::mem::replace(&mut self.reaped, true) {
            let leader = Pid::from_child(&self.child);
            kill(leader);
            LIVE.lock().unwrap().retain(|live| *live != leader);
        }
        self.child.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
