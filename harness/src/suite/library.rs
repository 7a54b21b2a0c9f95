//! The parts of CUDA that an install gets only on request.

use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Library {
    Cublas,
    Curand,
    Cufft,
    Cusolver,
    Cusparse,
    Nvrtc,
    /// The stub of `libcuda`, to link against where there is no driver.
    Driver,
}

impl Library {
    /// The name that `-l` takes, which its headers begin with too.
    pub fn stem(self) -> String {
        if self == Library::Driver { "cuda".to_owned() } else { self.to_string() }
    }

    /// The library that a compiler's or linker's complaint shows to be missing.
    pub fn missing_in(log: &str) -> Option<Library> {
        <Library as strum::IntoEnumIterator>::iter().find(|library| {
            let stem = library.stem();
            let header = if *library == Library::Driver {
                String::new()
            } else {
                format!(r"|\b{stem}\w*\.h\W+(No such file|file not found)")
            };
            let pattern =
                format!(r"cannot find -l{stem}(Lt|w)?(_static)?\b{header}|CUDA::{stem}\b");
            crate::text::pattern(&pattern).is_match(log)
        })
    }
}
