//! The flags that each stage of a build is given.

use super::options::Route;
use super::{Flag, Flags, Level};
use crate::suite::Release;

impl Flags {
    /// The float flags again in the form that link-time optimisation hears. From 12.2 on, it drops
    /// them otherwise.
    pub fn for_lto_link(&self, release: Release) -> Vec<String> {
        let (ftz, div, sqrt) = self.ftz_div_sqrt();
        let changed = [
            (!self.allows_fma(), "fma=0"),
            (ftz, "ftz=1"),
            (!div, "prec-div=0"),
            (!sqrt, "prec-sqrt=0"),
        ];
        changed
            .iter()
            .filter(|(on, _)| *on && release >= Release::new(12, 2))
            .filter(|(_, option)| !self.tells_nvvm(&format!("-{option}")))
            .map(|(_, option)| format!("-Xnvlink=-Xnvvm=-{option}"))
            .collect()
    }

    /// Whether every flag is known to be for the front end, ptxas or the linker.
    pub fn is_routable(&self) -> bool {
        let quoted = self.values("Xptxas").any(|value| value.contains(['"', '\'', '\\']));
        !quoted && self.0.iter().all(|flag| flag.route != Route::Unknown)
    }

    /// Whether a link may read files that no build step watches.
    pub fn may_link_other_files(&self) -> bool {
        let is_library = |item: &&str| item.starts_with("-l") || item.starts_with("--library");
        self.0.iter().any(|flag| flag.route == Route::Link || flag.name.is_empty())
            || self.passed_on("Xnvlink").iter().any(is_library)
    }

    /// The flags of `nvcc -ptx`. Cells that agree on these share a front-end run.
    pub fn for_front_end(&self) -> Vec<String> {
        self.select(|flag| !matches!(flag.route, Route::Ptxas | Route::Link) && flag.name != "dlto")
    }

    /// The flags of `nvcc -c`.
    pub fn for_compile(&self) -> Vec<String> {
        self.select(|flag| flag.route != Route::Link)
    }

    /// The flags that [`Flags::for_compile`] leaves out.
    pub fn for_linker(&self) -> Vec<String> {
        self.select(|flag| flag.route == Route::Link)
    }

    /// What nvcc would pass to ptxas for routable flags.
    pub fn for_ptxas(&self) -> Vec<String> {
        let mut options = self.passed_on("Xptxas");
        if !self.allows_fma() {
            options.extend(["--fmad", "false"]);
        }
        options.extend(
            self.values("maxrregcount").last().into_iter().flat_map(|most| ["-maxrregcount", most]),
        );
        let speed = self.values("Ofc").last().filter(|_| self.level() != Level::Debug);
        options.extend(speed.into_iter().flat_map(|speed| ["-Ofc", speed]));
        if self.level() == Level::Debug {
            options.extend(["-g", "--dont-merge-basicblocks", "--return-at-end"]);
        } else if self.has("lineinfo") || self.has("G") {
            options.push("--generate-line-info");
        }
        options.into_iter().map(str::to_owned).collect()
    }

    /// The flags that NVRTC has, each as one word.
    pub fn for_nvrtc(&self) -> Vec<String> {
        // It has no host code, so it has no use for the options about that, and refuses them.
        let for_host = [
            "O",
            "g",
            "ccbin",
            "Xcompiler",
            "allow-unsupported-compiler",
            "expt-relaxed-constexpr",
            "extended-lambda",
            "Xnvlink",
        ];
        let is_its = |flag: &&Flag| {
            !matches!(flag.route, Route::Ptxas | Route::Link) && !for_host.contains(&flag.name)
        };
        let spell = |flag: &Flag| {
            let each = |start| flag.list().iter().map(|item| format!("{start}{item}")).collect();
            match flag.name {
                "I" | "isystem" => each("-I"),
                "D" => each("-D"),
                "U" => each("-U"),
                "include" => each("-include="),
                "" => vec![flag.words.join("=")],
                name if flag.value.is_empty() => vec![format!("-{name}")],
                name => vec![format!("-{name}={}", flag.value)],
            }
        };
        self.0.iter().filter(is_its).flat_map(spell).collect()
    }

    /// The flags that bear on the source's meaning, as a host compiler takes them.
    pub fn for_host_reference(&self) -> Vec<String> {
        let standard = self.values("std").last().unwrap_or("c++17");
        let kept =
            self.0.iter().filter(|flag| ["I", "D", "U", "isystem", "include"].contains(&flag.name));
        let spelled = kept.flat_map(|flag| {
            flag.list().into_iter().flat_map(|item| [format!("-{}", flag.name), item])
        });
        spelled.chain([format!("-std={standard}")]).collect()
    }
}
