//! Adds CUDA's libraries to an installed toolchain, each from that toolchain's own release.

use std::fs;
use std::path::{Path, PathBuf};

use super::client::conda_create;
use super::install::{FIRST_WHEELS, add_links, wheels};
use super::stage::{self, Stage};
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
        folders.map(|folder| folder.join(file_name(library))).find(|path| path.exists())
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
        stage::sweep()?;
        let root = root_of(&self.nvcc);
        let _lock = files::lock_folder(root)?;
        for &library in libraries.iter().filter(|library| self.library(**library).is_none()) {
            starting(&format!("{}'s {library}", self.release));
            let stage = Stage::new()?;
            let fetched = self.fetch(library, stage.path())?;
            merge(&fetched, &self.target(), &file_name(library)).cannot("add to", root)?;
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

fn file_name(library: Library) -> String {
    format!("lib{}.so", library.stem())
}

/// Moves in what is not there yet. The file named `mark` comes last, since it shows a library as present.
fn merge(from: &Path, to: &Path, mark: &str) -> std::io::Result<()> {
    let walk =
        ["include", "lib"].iter().flat_map(|part| walkdir::WalkDir::new(from.join(part))).flatten();
    let mut entries: Vec<_> = walk.filter(|entry| !entry.file_type().is_dir()).collect();
    // A stub can have that name too.
    entries.sort_by_key(|entry| (entry.file_name() == mark, std::cmp::Reverse(entry.depth())));
    for entry in entries {
        let place = to.join(entry.path().strip_prefix(from).expect("walked from there"));
        if place.symlink_metadata().is_err() {
            fs::create_dir_all(files::folder_of(&place))?;
            fs::rename(entry.path(), place)?;
        }
    }
    Ok(())
}
