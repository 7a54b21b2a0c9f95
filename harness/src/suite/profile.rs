//! Named flag sets.

use serde::{Deserialize, Serialize};

use super::{Flags, reader};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: String,
    pub flags: Vec<String>,
    /// Added where there is host code, and left out elsewhere so that more cells share a front end.
    pub host_flags: Vec<String>,
    /// The driver compiles the PTX, in place of ptxas.
    pub jit: bool,
}

/// Name, flags and host flags. nvcc's own `-O` never reaches device code; `-Xptxas -O` does.
const BUILT_IN: [(&str, &str, &str); 14] = [
    ("debug", "-G", "-g"),
    ("O0", "-Xptxas -O0", "-O0"),
    ("O1", "-Xptxas -O1", "-O1"),
    ("O2", "-Xptxas -O2", "-O2"),
    ("release", "-Xptxas -O3", "-O3"),
    ("strict", "-Xptxas -O3 -fmad=false", "-O3"),
    ("fast-math", "-Xptxas -O3 -use_fast_math", "-O3"),
    ("debug-opt", "-G -dopt on", "-g -O3"),
    ("ftz", "-Xptxas -O3 -ftz=true", "-O3"),
    ("rdc", "-Xptxas -O3 -rdc=true", "-O3"),
    ("lto", "-dlto", "-O3"),
    ("few-registers", "-Xptxas -O3 -maxrregcount=24", "-O3"),
    ("jit", "", "-O3"),
    (Profile::AS_BUILT, "", ""),
];

impl Profile {
    /// The profile that adds nothing.
    pub const AS_BUILT: &str = "as-built";
    /// How many of the built-in profiles, from the first, run when none is chosen.
    pub const DEFAULT_COUNT: usize = 7;

    pub fn built_in() -> Vec<Profile> {
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        let profile = |(name, flags, host): (&str, _, _)| Profile {
            name: name.to_owned(),
            flags: words(flags),
            host_flags: words(host),
            jit: name == "jit",
        };
        BUILT_IN.map(profile).into()
    }

    /// A profile of the user's own.
    pub fn new(name: &str, flags: Vec<String>) -> Result<Profile, String> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
        {
            return Err(format!(
                "the profile name `{name}` may hold only letters, digits and - _ . +"
            ));
        }
        if name == "all" || BUILT_IN.iter().any(|(taken, ..)| *taken == name) {
            return Err(format!("`{name}` is built in; give your profile another name"));
        }
        Flags::new(&flags).check()?;
        Ok(Profile { name: name.to_owned(), flags, host_flags: Vec::new(), jit: false })
    }

    /// This profile with other flags: the built-in one that has them, or else one of a new name.
    pub fn with_flags(&self, flags: Vec<String>) -> Profile {
        let name = self.name.trim_end_matches("-reduced").to_owned() + "-reduced";
        let own = Profile { name, flags, ..self.clone() };
        let is_same = |other: &Profile| Profile { name: own.name.clone(), ..other.clone() } == own;
        [self.clone()].into_iter().chain(Profile::built_in()).find(is_same).unwrap_or(own)
    }

    pub fn find<'a>(name: &str, known: &'a [Profile]) -> Result<&'a Profile, String> {
        let names = known.iter().map(|profile| profile.name.as_str());
        known
            .iter()
            .find(|profile| profile.name == name)
            .ok_or_else(|| reader::unknown("profile", name, names))
    }
}
