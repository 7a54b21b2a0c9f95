//! A child that answers requests over its input and output.

use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{ChildStdout, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use super::group::Group;
use super::{Command, End, wait_for};
use crate::error::{Context, Result};

impl Command {
    /// Starts a child that answers requests until it is dropped.
    pub fn serve(&self) -> Result<Server> {
        let (requests, input) = UnixStream::pair().cannot("run", &self.program)?;
        let mut group = self.start(OwnedFd::from(input).into(), Stdio::null(), false)?;
        let pipe = group.child.stdout.take().expect("piped");
        // SAFETY: the pipe is open. If it may not grow, large replies are only slower.
        unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
        let replies = Replies { pipe, deadline: Instant::now() };
        Ok(Server { requests, replies: io::BufReader::with_capacity(1 << 16, replies), group })
    }
}

/// A long-lived child, which must end by itself when its input closes.
pub struct Server {
    /// A socket, so that the child can hand back open files.
    pub requests: UnixStream,
    replies: io::BufReader<Replies>,
    group: Group,
}

impl Server {
    /// The child's output, which fails with [`io::ErrorKind::TimedOut`] once `timeout` has passed.
    pub fn replies(&mut self, timeout: Duration) -> &mut impl Read {
        self.replies.get_mut().deadline = Instant::now() + timeout;
        &mut self.replies
    }

    /// Kills the child without waiting for it to go.
    pub fn dismiss(self) {
        self.group.dismiss();
    }

    /// Closes the child's input, and gives it `timeout` to end by itself.
    pub fn close(mut self, timeout: Duration) {
        drop(self.requests);
        self.replies.get_mut().deadline = Instant::now() + timeout;
        let _ = io::copy(&mut self.replies, &mut io::sink());
    }

    /// Ends the child if it is still running, and says how it ended.
    pub fn stop(mut self) -> End {
        self.group.stop().map_or(End::Signalled(libc::SIGKILL), End::from)
    }
}

struct Replies {
    pipe: ChildStdout,
    deadline: Instant,
}

impl Read for Replies {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let patience = self.deadline.saturating_duration_since(Instant::now());
        if !wait_for(&mut [PollFd::new(&self.pipe, PollFlags::IN)], patience)? {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.pipe.read(buffer)
    }
}
