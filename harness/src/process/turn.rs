//! Takes turns with other processes.

use std::io::ErrorKind;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::Duration;

use super::check_interrupt;
use crate::error::Result;

/// A socket's name needs no file, and is freed however its holder ends.
pub(super) fn address(name: &str) -> std::io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("warpdiff-{name}"))
}

/// Waits until one of `names` is free, and holds it until the result is dropped.
pub fn take_turn(names: &[String]) -> Result<Option<UnixDatagram>> {
    for pause in (1..).map(|tries: u64| Duration::from_millis(tries.min(4))) {
        for name in names {
            match address(name).and_then(|address| UnixDatagram::bind_addr(&address)) {
                Err(error) if error.kind() == ErrorKind::AddrInUse => {}
                // Where sockets are forbidden, there are no turns.
                turn => return Ok(turn.ok()),
            }
        }
        check_interrupt()?;
        std::thread::sleep(pause);
    }
    unreachable!("the tries do not end")
}
