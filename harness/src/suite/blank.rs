//! The case that commands which write their own kernels start from.

use std::path::Path;

use super::{Case, Config, Kernel, Kind};
use crate::digest::Digest;

impl Case {
    /// A kernel case with no sources and nothing to launch.
    pub fn blank(name: &str, folder: &Path, config: &Config) -> Case {
        let kind =
            Kind::Kernel(Kernel { launches: Vec::new(), buffers: Vec::new(), function: None });
        Case {
            name: name.to_owned(),
            path: String::new(),
            about: String::new(),
            fingerprint: Digest::of(&folder),
            shallow_fingerprint: None,
            folder: folder.to_owned(),
            sources: Vec::new(),
            flags: Vec::new(),
            expect: Default::default(),
            reference: None,
            computed: Vec::new(),
            codegen: Vec::new(),
            tolerances: Default::default(),
            ignore: Vec::new(),
            noisy: false,
            repeat: 1,
            nvrtc: false,
            integers_follow_float_mode: false,
            verdict: None,
            known_bugs: Vec::new(),
            timeout: kind.default_timeout(),
            compile_timeout: config.compile_timeout,
            min_arch: None,
            needs_gpu: false,
            profiles: Vec::new(),
            float_modes: Vec::new(),
            kind,
        }
    }
}
