//! An nvcc command line as a project's build wrote it, and how a profile's flags override it.

use std::path::{Path, PathBuf};

use super::{Flag, Flags};

const FLOAT: [&str; 5] = ["fmad", "ftz", "prec-div", "prec-sqrt", "use_fast_math"];
const ARCH: [&str; 3] = ["arch", "code", "gencode"];
/// Options that may be given many times, and add up.
const CUMULATIVE: [&str; 14] = [
    "",
    "I",
    "D",
    "U",
    "isystem",
    "include",
    "Xcompiler",
    "Xptxas",
    "Xnvlink",
    "Xcicc",
    "Xcudafe",
    "Xlinker",
    "l",
    "L",
];
const DEPENDENCY: [&str; 5] = ["MD", "MMD", "MF", "MT", "MP"];

pub struct Invocation(Flags);

impl Invocation {
    pub fn new(words: Vec<String>) -> Invocation {
        Invocation(Flags::new(words))
    }

    pub fn flags(&self) -> &Flags {
        &self.0
    }

    /// The files that it is given.
    pub fn sources(&self) -> Vec<&str> {
        let bare =
            self.0.0.iter().filter(|flag| flag.name.is_empty() && !flag.words[0].starts_with('-'));
        bare.map(|flag| flag.words[0].as_str()).filter(|word| Path::new(word).is_file()).collect()
    }

    fn says(&self, words: &[&str]) -> bool {
        self.0
            .0
            .iter()
            .any(|flag| words.contains(&flag.words[0].split('=').next().unwrap_or_default()))
    }

    /// Whether it only asks nvcc something.
    pub fn is_query(&self) -> bool {
        self.sources().is_empty()
            || self.0.has("E")
            || self.says(&["-M", "--generate-dependencies", "-dryrun", "--dryrun"])
            || self.says(&["-MM", "--generate-nonsystem-dependencies"])
    }

    fn is_cuda(&self, source: &str) -> bool {
        let is_code = [".o", ".obj", ".a", ".so"].iter().all(|ending| !source.ends_with(ending));
        self.0.values("x").last().map_or(source.ends_with(".cu"), |kind| is_code && kind == "cu")
    }

    pub fn has_device_source(&self) -> bool {
        self.sources().iter().any(|source| self.is_cuda(source) || source.ends_with(".ptx"))
    }

    pub fn has_cuda_source(&self) -> bool {
        self.sources().iter().any(|source| self.is_cuda(source))
    }

    pub fn output(&self) -> Option<&str> {
        self.0.values("o").last()
    }

    /// The one file that it makes of one source, if it leaves nothing else that a build could want.
    pub fn only_output(&self) -> Option<String> {
        let [source] = self.sources()[..] else { return None };
        let kinds =
            [("c", "o"), ("dc", "o"), ("ptx", "ptx"), ("cubin", "cubin"), ("fatbin", "fatbin")];
        let (_, ending) = kinds.into_iter().find(|(name, _)| self.0.has(name))?;
        let has_more = self.says(&[
            "-keep",
            "--keep",
            "-save-temps",
            "--save-temps",
            "-v",
            "--verbose",
            "-odir",
            "--output-directory",
            "-dlink",
            "--device-link",
            "-time",
            "--time",
            "-fdevice-time-trace",
            "--fdevice-time-trace",
        ]);
        let to_host = self.0.passed_on("Xcompiler");
        let host_writes = to_host.iter().any(|option| {
            ["-M", "--coverage", "-fprofile", "-ftest-coverage", "-gsplit", "@"]
                .iter()
                .any(|start| option.starts_with(start))
        });
        let default = || {
            Path::new(Path::new(source).file_name().unwrap_or_default())
                .with_extension(ending)
                .display()
                .to_string()
        };
        (!has_more && !host_writes && !source.ends_with(".ptx"))
            .then(|| self.output().map_or_else(default, str::to_owned))
    }

    /// Where nvcc would write the rule for `output`.
    pub fn dependency_file(&self, output: &str) -> Option<PathBuf> {
        let beside = || Path::new(output).with_extension("d");
        let named = self.0.values("MF").last().map(PathBuf::from);
        named.or((self.0.has("MD") || self.0.has("MMD")).then(beside))
    }
}

impl Flags {
    /// These flags with every float operation rounded as written.
    pub fn strict(&self) -> Flags {
        self.overridden_by(&Flags::new(["-fmad=false"]))
    }

    /// These flags without what `winner` contradicts, and then `winner`. A profile that says anything
    /// about floats, the device's level or the architecture has the whole say on it.
    pub fn overridden_by(&self, winner: &Flags) -> Flags {
        let decides = |group: &[&'static str], flag: &Flag| {
            group.contains(&flag.name) && group.iter().any(|name| winner.has(name))
        };
        let loses = |flag: &Flag| {
            decides(&FLOAT, flag)
                || decides(&ARCH, flag)
                || (winner.sets_level() && ["G", "dopt", "Ofc"].contains(&flag.name))
                || (winner.has(flag.name)
                    && !CUMULATIVE.contains(&flag.name)
                    && flag.name != "ccbin")
        };
        let (level, floats) = (winner.sets_level(), FLOAT.iter().any(|name| winner.has(name)));
        let kept = self.0.iter().filter(|flag| !loses(flag));
        let mut words: Vec<_> = kept.flat_map(|flag| flag.words_without(level, floats)).collect();
        // A host compiler that the project names is part of how it is built.
        words.extend(winner.select(|flag| flag.name != "ccbin" || !self.has("ccbin")));
        Flags::new(words)
    }

    /// The flags that say what the source is and what it links with, and the others.
    pub fn split_source(&self) -> (Vec<String>, Vec<String>) {
        let names = ["I", "D", "U", "isystem", "include", "std", "ccbin", "l", "L", "Xlinker"];
        let is_source = |flag: &Flag| names.contains(&flag.name) || !flag.words[0].starts_with('-');
        // A bare word may be the value of the option before it.
        let has_bare = self.0.iter().any(|flag| !flag.words[0].starts_with('-'));
        let stays = |flag: &Flag| is_source(flag) || (has_bare && flag.name.is_empty());
        (self.select(stays), self.select(|flag| !stays(flag)))
    }

    /// The flags about floats, and the others.
    pub fn split_floats(&self) -> (Vec<String>, Vec<String>) {
        let is_float = |flag: &Flag| FLOAT.contains(&flag.name) || flag.carries_float();
        (self.select(is_float), self.select(|flag| !is_float(flag)))
    }

    /// The flags that choose architectures, and the others.
    pub fn split_archs(&self) -> (Vec<String>, Vec<String>) {
        let is_arch = |flag: &Flag| ARCH.contains(&flag.name);
        (self.select(is_arch), self.select(|flag| !is_arch(flag)))
    }

    /// The flags without those that say where results go.
    pub fn without_outputs(&self) -> Vec<String> {
        self.select(|flag| flag.name != "o" && !DEPENDENCY.contains(&flag.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_overrides_only_what_it_speaks_of() {
        let project = "-O2 -G --use_fast_math -Xptxas -v,-O1 -gencode arch=compute_80,code=sm_80 -DX -ccbin=mpicxx a.cu";
        for (profile, result) in [
            ("", project),
            (
                "-Xptxas -O2 -O1 -ccbin=g++",
                "--use_fast_math -Xptxas=-v -gencode arch=compute_80,code=sm_80 -DX -ccbin=mpicxx a.cu -Xptxas -O2 -O1",
            ),
            (
                "-fmad=false -arch=sm_90 -DY",
                "-O2 -G -Xptxas -v,-O1 -DX -ccbin=mpicxx a.cu -fmad=false -arch=sm_90 -DY",
            ),
        ] {
            let [project, profile] =
                [project, profile].map(|text| Flags::new(text.split_whitespace()));
            assert_eq!(project.overridden_by(&profile).words().join(" "), result);
        }
    }
}
