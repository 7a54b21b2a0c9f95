//! Content digests, for cache keys, sameness of code and large outputs.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::spans;

/// Bytes that are worth several threads.
const LONG: usize = 32 << 20;

/// A BLAKE3 hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Digest(blake3::Hash);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Digest {
        if bytes.len() < LONG {
            return Digest(blake3::hash(bytes));
        }
        Digest(spans::in_own_pool(|| blake3::Hasher::new().update_rayon(bytes).finalize()))
    }

    /// As [`Digest::of_bytes`] of the parts joined.
    pub fn of_parts(parts: impl Iterator<Item: AsRef<[u8]>>) -> Digest {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(part.as_ref());
        }
        Digest(hasher.finalize())
    }

    pub fn of_file(path: &std::path::Path) -> std::io::Result<Digest> {
        Ok(Digest(blake3::Hasher::new().update_reader(std::fs::File::open(path)?)?.finalize()))
    }

    /// Digests structured data; unlike joined strings, different structures never collide.
    pub fn of(data: &impl Serialize) -> Digest {
        let mut bytes = Vec::new();
        ciborium::into_writer(data, &mut bytes).expect("paths are checked to be UTF-8");
        Digest::of_bytes(&bytes)
    }

    /// Enough of it to tell things apart, for a name.
    pub fn short(&self) -> String {
        self.to_string()[..16].to_owned()
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Digest {
    type Err = blake3::HexError;

    fn from_str(hex: &str) -> Result<Digest, Self::Err> {
        hex.parse().map(Digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_digest_is_that_of_its_parts() {
        let part = b"seventeen letters".repeat(1 << 10);
        let copies = LONG / part.len() + 1;
        let parts = std::iter::repeat_n(&part, copies);
        assert_eq!(Digest::of_bytes(&part.repeat(copies)), Digest::of_parts(parts));
    }
}
