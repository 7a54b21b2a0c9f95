//! Adds CUDA's libraries to an installed toolchain, each from that toolchain's own release.

use std::fs;
use std::path::{Path, PathBuf};

use super::install::{FIRST_WHEELS, add_links, conda_create, wheels};
use super::{Toolchain, root_of, target_folder};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::suite::Library;

impl Toolchain {
    /// The folder that holds `include` and `lib`.
    pub fn target(&self) -> PathBuf {
        let root = root_of(&self.nvcc);
        Some(target_folder(root)).filter(|folder| folder.is_dir()).unwrap_or(root.to_owned())
    }

    /// Where a library is, if the toolchain has it.
    pub fn library(&self, library: Library) -> Option<PathBuf> {
        let folders =
            self.library_folders().into_iter().flat_map(|folder| [folder.join("stubs"), folder]);
        // Other libraries have stubs too, which cannot run.
        let folders =
            folders.filter(|folder| folder.ends_with("stubs") == (library == Library::Driver));
        folders
            .map(|folder| folder.join(format!("lib{}.so", library.stem())))
            .find(|path| path.exists())
    }

    /// Installs those of `libraries` that it lacks. `starting` is called before each download.
    pub fn add_libraries(
        &self,
        libraries: &[Library],
        mut starting: impl FnMut(&str),
    ) -> Result<()> {
        if libraries.iter().all(|library| self.library(*library).is_some()) {
            return Ok(());
        }
        if !self.managed {
            return Err(Error::Machine(format!(
                "{} is not warpdiff's to add libraries to",
                self.nvcc.display()
            )));
        }
        let root = root_of(&self.nvcc);
        let _lock = files::lock_folder(root)?;
        for &library in libraries.iter().filter(|library| self.library(**library).is_none()) {
            starting(&format!("{}'s {library}", self.release));
            let stage = tempfile::Builder::new()
                .prefix(".stage")
                .tempdir_in(root)
                .cannot("create a folder in", root)?;
            let fetched = self.fetch(library, stage.path())?;
            merge(&fetched, &self.target()).cannot("add to", root)?;
            self.library(library)
                .ok_or("the package lacks it")
                .cannot(&format!("install {library} in"), root)?;
        }
        Ok(())
    }

    /// Downloads a library, and returns the folder that holds its `include` and `lib`.
    fn fetch(&self, library: Library, stage: &Path) -> Result<PathBuf> {
        let series = self.release.series();
        if series >= FIRST_WHEELS && library != Library::Driver {
            let root = wheels(&[format!("cuda-toolkit[{library}]=={series}.*")], stage)?;
            return add_links(&root).cannot("complete", &root).map(|()| root);
        }
        let prefix = stage.join("conda");
        let packages = match library {
            // No wheel has the stub, and an earlier release's serves a release that conda-forge lacks.
            Library::Driver => {
                vec![format!("cuda-driver-dev<{}.{}", series.major, series.minor + 1)]
            }
            Library::Nvrtc => vec!["cuda-nvrtc-dev".to_owned(), format!("cuda-version={series}")],
            _ => vec![format!("lib{library}-dev"), format!("cuda-version={series}")],
        };
        conda_create(&prefix, &packages)?;
        Ok(target_folder(&prefix))
    }
}

/// Moves in what is not there yet. Links come last, since they are what marks a library as present.
fn merge(from: &Path, to: &Path) -> std::io::Result<()> {
    let walk =
        ["include", "lib"].iter().flat_map(|part| walkdir::WalkDir::new(from.join(part))).flatten();
    let mut entries: Vec<_> = walk.filter(|entry| !entry.file_type().is_dir()).collect();
    entries.sort_by_key(|entry| {
        (entry.path_is_symlink(), entry.path().extension().is_some_and(|ending| ending == "so"))
    });
    for entry in entries {
        let place = to.join(entry.path().strip_prefix(from).expect("walked from there"));
        if place.symlink_metadata().is_err() {
            fs::create_dir_all(files::folder_of(&place))?;
            fs::rename(entry.path(), place)?;
        }
    }
    Ok(())
}
