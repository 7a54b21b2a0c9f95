//! The commands that build and run `repro.cu`. Pure.

use super::flatten::Part;
use crate::suite::{Arch, Flags};
use crate::text::quote;

pub const SOURCE: &str = "repro.cu";
pub const PROGRAM: &str = "repro";
/// The macro that selects one part of [`SOURCE`].
pub const PART: &str = "REPRO_PART";
const CUBIN: &str = "repro.cubin";

/// How the parts of `repro.cu` become code.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// One compile does it all.
    Whole,
    /// Each part is compiled by itself, and they are linked with the checker.
    Linked,
    /// PTX cannot be linked into a program, so the parts make a cubin that the checker loads.
    Loaded,
}

impl Form {
    pub fn of(parts: &[Part]) -> Form {
        match parts {
            _ if parts.iter().any(Part::is_ptx) => Form::Loaded,
            [only] if only.is_cuda() => Form::Whole,
            _ => Form::Linked,
        }
    }
}

pub struct Commands {
    /// The arguments of each nvcc.
    pub builds: Vec<Vec<String>>,
    /// The arguments of [`PROGRAM`]; none where building is what fails.
    pub run: Option<Vec<String>>,
}

/// What a cell asks of nvcc.
pub struct Request<'a> {
    pub parts: &'a [Part],
    pub arch: Arch,
    pub flags: &'a Flags,
    pub jit: bool,
    pub is_program: bool,
    pub runs: bool,
}

impl Request<'_> {
    pub fn commands(&self) -> Commands {
        let form = Form::of(self.parts);
        let made = |index: usize| {
            format!("part{}.{}", index + 1, if form == Form::Loaded { "ptx" } else { "o" })
        };
        let (mut builds, mut inputs) = (Vec::new(), Vec::new());
        for (index, part) in self.parts.iter().enumerate().filter(|_| form != Form::Whole) {
            let choice = format!("-D{PART}={}", index + 1);
            builds.push(
                [self.compile(part, form), words(&[&choice, SOURCE, "-o", &made(index)])].concat(),
            );
            inputs.push(made(index));
        }
        let links = self.is_program || (self.runs && form != Form::Loaded);
        if form == Form::Whole || (self.runs && links) {
            inputs.insert(0, SOURCE.to_owned());
        }
        let (action, output): (&[&str], _) = match (links, self.flags.is_relocatable()) {
            (true, _) => (&[], PROGRAM),
            (false, true) => (&["-dlink", "-cubin"], CUBIN),
            (false, false) => (&["-cubin"], CUBIN),
        };
        // For `jit` the driver is given the PTX itself.
        let loaded = if self.jit && !links && form == Form::Loaded {
            made(0)
        } else {
            // Libraries must come after what needs them.
            let (ours, libraries) = (self.flags.for_compile(), self.flags.for_linker());
            let tail = [inputs, libraries, words(&["-o", output])].concat();
            builds.push([words(action), self.arch_flag(), ours, tail].concat());
            output.to_owned()
        };
        if self.runs && !links {
            builds.push(words(&[SOURCE, "-o", PROGRAM]));
        }
        Commands { builds, run: self.runs.then(|| if links { Vec::new() } else { vec![loaded] }) }
    }

    fn arch_flag(&self) -> Vec<String> {
        let name = if self.jit { self.arch.virtual_name() } else { self.arch.to_string() };
        vec![format!("-arch={name}")]
    }

    fn compile(&self, part: &Part, form: Form) -> Vec<String> {
        let action: &[&str] = match form {
            // The preprocessor only cuts the PTX out of the file.
            _ if part.is_ptx() => return words(&["-x", "c++", "-E", "-Xcompiler=-P,-undef"]),
            Form::Loaded => &["-ptx"],
            _ if part.is_cuda() => &["-c"],
            _ if part.name.ends_with(".c") => &["-x", "c", "-c"],
            _ => &["-x", "c++", "-c"],
        };
        [words(action), self.arch_flag(), self.flags.for_compile()].concat()
    }
}

impl Commands {
    /// Each as a shell takes it.
    pub fn lines(&self) -> Vec<String> {
        let line = |name: &str, args: &Vec<String>| quote([words(&[name]), args.clone()].concat());
        let run = self.run.iter().map(|args| line(&format!("./{PROGRAM}"), args));
        self.builds.iter().map(|args| line("nvcc", args)).chain(run).collect()
    }
}

fn words(list: &[&str]) -> Vec<String> {
    list.iter().map(|word| word.to_string()).collect()
}
