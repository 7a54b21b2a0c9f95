//! Large runs of bytes: in huge pages, or in a file in memory that another process can map.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Deref;

use memmap2::{Mmap, MmapOptions};
use rustix::fs::{MemfdFlags, SealFlags};

/// Bytes to be filled. Large ones ask for huge pages, as faulting in small pages costs more than the filling.
pub fn zeros(len: usize) -> Vec<u8> {
    const HUGE_PAGE: usize = 2 << 20;
    let mut bytes = vec![0u8; len];
    let start = bytes.as_ptr().align_offset(HUGE_PAGE);
    if let Some(whole) = bytes.get_mut(start..).filter(|whole| whole.len() >= HUGE_PAGE) {
        // SAFETY: the memory is ours, and this advice changes none of its contents.
        unsafe { libc::madvise(whole.as_mut_ptr().cast(), whole.len(), libc::MADV_HUGEPAGE) };
    }
    bytes
}

/// An empty file that has no name and is on no disk.
pub fn file() -> io::Result<File> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    Ok(rustix::fs::memfd_create("warpdiff", flags)?.into())
}

/// Takes bytes in order, to become [`Bytes`].
pub enum Sink {
    Own(Vec<u8>),
    Shared(File),
}

impl Sink {
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Sink::Own(own) => own.write_all(bytes),
            Sink::Shared(file) => file.write_all(bytes),
        }
    }

    pub fn finish(self) -> io::Result<Bytes> {
        match self {
            Sink::Own(own) => Ok(Bytes::Own(own)),
            Sink::Shared(file) => {
                let seals = SealFlags::WRITE | SealFlags::SHRINK | SealFlags::GROW;
                rustix::fs::fcntl_add_seals(&file, seals)?;
                Ok(Bytes::Mapped(map(&file)?, Some(file)))
            }
        }
    }
}

/// Bytes that never change.
pub enum Bytes {
    Own(Vec<u8>),
    /// With the file, in the process that may hand it to another.
    Mapped(Mmap, Option<File>),
}

impl Bytes {
    /// The bytes of a file that another process's [`Sink`] has sealed.
    pub fn borrow(file: &File) -> io::Result<Bytes> {
        Ok(Bytes::Mapped(map(file)?, None))
    }

    pub fn file(&self) -> Option<&File> {
        match self {
            Bytes::Own(_) => None,
            Bytes::Mapped(_, file) => file.as_ref(),
        }
    }
}

/// A private mapping that is only read copies nothing, and Linux before 6.7 refuses a shared one of a sealed file.
fn map(sealed: &File) -> io::Result<Mmap> {
    // SAFETY: the seals keep every process from changing the file.
    unsafe { MmapOptions::new().populate().map_copy_read_only(sealed) }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Bytes {
        Bytes::Own(bytes)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Own(bytes) => bytes,
            Bytes::Mapped(map, _) => map,
        }
    }
}
