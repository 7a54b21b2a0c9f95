//! The built-in suite, which the binary carries and unpacks for nvcc to read.

use std::path::PathBuf;

use include_dir::{Dir, include_dir};

use crate::error::Result;
use crate::files;

static FOLDERS: [(&str, &Dir); 3] = [
    ("cases", &include_dir!("$CARGO_MANIFEST_DIR/cases")),
    ("kernels", &include_dir!("$CARGO_MANIFEST_DIR/kernels")),
    ("snapshots", &include_dir!("$CARGO_MANIFEST_DIR/snapshots")),
];

/// Writes the suite into the cache, unless it is there, and returns its root.
pub(super) fn unpack() -> Result<PathBuf> {
    files::unpack(&FOLDERS, &files::cache()?.join("builtin"))
}
