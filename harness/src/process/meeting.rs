//! One process that serves several others. The first to need it starts it, and it ends when the last
//! has gone.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};

use super::{Command, wait_for};

/// Longer than the gap between one test's process and the next.
const LINGER: Duration = Duration::from_secs(1);

/// Connects to the host called `name`. If there is none, `command` is started to be it.
pub fn visit(name: &str, command: &Command) -> io::Result<UnixStream> {
    let address = super::turn::address(name)?;
    // A name is taken a moment before anything listens on it, and a host may be just ending.
    for _ in 0..500 {
        match UnixStream::connect_addr(&address) {
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => {}
            connected => return connected.and_then(of_this_user),
        }
        match UnixListener::bind_addr(&address) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                std::thread::sleep(Duration::from_millis(2))
            }
            listener => {
                let mut command = command.prepare();
                command.stdin(OwnedFd::from(listener?)).stdout(Stdio::null()).stderr(Stdio::null());
                let mut child = command.process_group(0).spawn()?;
                std::thread::spawn(move || child.wait());
            }
        }
    }
    Err(ErrorKind::TimedOut.into())
}

/// In the process that [`visit`] started: gives each visitor to `serve`, on a thread of its own.
pub fn host(serve: impl Fn(UnixStream) + Sync) -> io::Result<()> {
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (visitors, serve) = (Arc::new(()), &serve);
    std::thread::scope(|threads| {
        loop {
            if wait_for(&mut [PollFd::new(&listener, PollFlags::IN)], LINGER)? {
                let (stream, counted) = (listener.accept()?.0, Arc::clone(&visitors));
                threads.spawn(move || (of_this_user(stream).map(serve).is_ok(), drop(counted)));
            } else if Arc::strong_count(&visitors) == 1 {
                return Ok(());
            }
        }
    })
}

/// Such a name has no permissions, so each end checks who the other is.
fn of_this_user(stream: UnixStream) -> io::Result<UnixStream> {
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the call writes at most `size` bytes of plain data. If it fails, `uid` stays nobody's.
    unsafe {
        let place = (&raw mut peer).cast();
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, place, &mut size)
    };
    let is_ours = peer.uid == rustix::process::geteuid().as_raw();
    is_ours.then_some(stream).ok_or(ErrorKind::PermissionDenied.into())
}
