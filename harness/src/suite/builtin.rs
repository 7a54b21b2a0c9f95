//! The built-in suite, which the binary carries and unpacks for nvcc to read.

use std::path::PathBuf;

use include_dir::{Dir, DirEntry, include_dir};

use crate::digest::Digest;
use crate::error::Result;
use crate::files;

static FOLDERS: [(&str, Dir); 3] = [
    ("cases", include_dir!("$CARGO_MANIFEST_DIR/cases")),
    ("kernels", include_dir!("$CARGO_MANIFEST_DIR/kernels")),
    ("snapshots", include_dir!("$CARGO_MANIFEST_DIR/snapshots")),
];

/// Writes the suite into the cache, unless it is there, and returns its root.
pub(super) fn unpack() -> Result<PathBuf> {
    let mut contents = Vec::new();
    for (name, folder) in &FOLDERS {
        let mut entries: Vec<&DirEntry> = folder.entries().iter().collect();
        while let Some(entry) = entries.pop() {
            entries.extend(entry.children());
            contents.extend(
                entry
                    .as_file()
                    .map(|file| (PathBuf::from(name).join(file.path()), file.contents())),
            );
        }
    }
    let digests: Vec<_> =
        contents.iter().map(|(path, bytes)| (path, Digest::of_bytes(bytes))).collect();
    let root = files::cache()?.join("builtin").join(&Digest::of(&digests).to_string()[..16]);
    for (path, bytes) in contents.iter().filter(|(path, _)| !root.join(path).exists()) {
        files::write_atomically(&root.join(path), bytes)?;
    }
    Ok(root)
}
