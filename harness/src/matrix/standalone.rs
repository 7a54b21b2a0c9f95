//! What a reproducer needs of the engine, beyond building and running cells.

use std::path::Path;

use super::Engine;
use crate::build::Blob;
use crate::error::Result;
use crate::process::Finished;
use crate::suite::Case;
use crate::toolchain::Toolchain;

impl Engine {
    /// A cubin's SASS, or why that cannot be had.
    pub fn disassemble(
        &self,
        case: &Case,
        toolchain: &Toolchain,
        cubin: &Blob,
    ) -> Result<Result<String, String>> {
        self.builder.disassemble(case, toolchain, cubin)
    }

    /// Runs an executable that `toolchain` built, on a device that [`Engine::device_for`] gave.
    pub fn run_file(
        &self,
        case: &Case,
        toolchain: &Toolchain,
        file: &Path,
        args: &[String],
        device: usize,
    ) -> Result<Finished> {
        let gpu = self.gpu.as_ref().expect("a device was chosen");
        gpu.run_file(case, file, args, &toolchain.library_folders(), device)
    }
}
