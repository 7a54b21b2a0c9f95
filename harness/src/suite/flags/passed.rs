//! The options that nvcc hands on to its stages, such as those after `-Xptxas`.

use super::{Flag, Flags};

/// The options that hand others on.
const CARRIERS: [&str; 6] = ["Xptxas", "Xcicc", "Xcudafe", "Xnvlink", "Xcompiler", "Xlinker"];

impl Flag {
    /// The items of a list option. nvcc splits at commas, and its shell at spaces.
    pub(super) fn items(&self) -> impl Iterator<Item = &str> {
        let items = self.value.split([',', ' ', '\t']).map(|item| item.trim_matches('"'));
        items.filter(|item| !item.is_empty())
    }

    /// Whether it hands on an option that loosens float arithmetic.
    pub(super) fn carries_float(&self) -> bool {
        ["Xnvlink", "Xcicc"].contains(&self.name) && self.items().any(is_float)
    }

    /// Its words, but for the items that set ptxas's `level` or are about `floats`.
    pub(super) fn words_without(&self, level: bool, floats: bool) -> Vec<String> {
        let mut items: Vec<&str> = self.items().collect();
        let has_level = (0..items.len()).any(|at| level_option(&items[at..]).is_some());
        if level && self.name == "Xptxas" && has_level {
            let mut rest = &items[..];
            let mut kept = Vec::new();
            while let [item, ..] = rest {
                let width = level_option(rest).map(|(_, width)| width);
                kept.extend(width.is_none().then_some(*item));
                rest = &rest[width.unwrap_or(1).min(rest.len())..];
            }
            items = kept;
        } else if floats && self.carries_float() {
            // The option that a dropped item was the value of goes with it.
            let is_kept = |at: &usize| {
                let is_lead = ["-Xnvvm", "--Xnvvm"].contains(&items[*at]);
                !items.get(at + usize::from(is_lead)).copied().is_some_and(is_float)
            };
            items = (0..items.len()).filter(is_kept).map(|at| items[at]).collect();
        } else {
            return self.words.clone();
        }
        Vec::from_iter((!items.is_empty()).then(|| format!("-{}={}", self.name, items.join(","))))
    }
}

impl Flags {
    pub(super) fn passed_on(&self, name: &'static str) -> Vec<&str> {
        self.0.iter().filter(|flag| flag.name == name).flat_map(Flag::items).collect()
    }

    /// Whether options go straight to the preprocessor or the front end. They can change what the
    /// source means.
    pub fn instructs_front_end(&self) -> bool {
        ["Xcompiler", "Xcudafe", "Xcicc"].iter().any(|name| self.has(name))
    }

    /// Whether the host compiler is told to leave system headers out of its list of dependencies.
    pub fn hides_headers(&self) -> bool {
        self.passed_on("Xcompiler").contains(&"-MMD")
    }

    /// Whether link-time optimisation is given this option of NVVM's.
    pub(super) fn tells_nvvm(&self, option: &str) -> bool {
        self.passed_on("Xnvlink").iter().any(|item| nvvm_option(item) == option)
    }

    /// The level that ptxas is given, or that its other options imply.
    pub(super) fn stated_level(&self) -> Option<u8> {
        let items = self.passed_on("Xptxas");
        let passed = (0..items.len()).filter_map(|at| level_option(&items[at..])?.0);
        self.values("Ofc").filter_map(fast_compile_level).chain(passed).last()
    }

    /// Words that may be the names of files which a stage reads, and which no list of headers shows.
    pub fn may_name_files(&self) -> Vec<&str> {
        let is_opaque = |flag: &&Flag| flag.name.is_empty() || CARRIERS.contains(&flag.name);
        let whole = self.0.iter().filter(is_opaque).map(|flag| flag.value.as_str());
        let items = self.0.iter().filter(is_opaque).flat_map(Flag::items);
        whole.chain(items.filter_map(|item| item.rsplit(['=', '@']).next())).collect()
    }
}

/// If `items` begin with an option of ptxas about its level: that level, and how many items it takes.
fn level_option(items: &[&str]) -> Option<(Option<u8>, usize)> {
    let (name, attached) =
        items[0].split_once('=').map_or((items[0], None), |(name, value)| (name, Some(value)));
    let value = attached.or(items.get(1).copied()).unwrap_or_default();
    let width = if attached.is_some() { 1 } else { 2 };
    // ptxas takes a level above 3 as 3.
    let number = |text: &str| text.parse().ok().map(|level: u8| level.min(3));
    match name {
        "-g" | "--device-debug" => Some((Some(0), 1)),
        "-Ofc" | "--Ofast-compile" => Some((fast_compile_level(value), width)),
        "-O" | "--opt-level" => Some((number(value), width)),
        _ => name.strip_prefix("-O").map(|level| (number(level), 1)),
    }
}

/// The only level that ptxas accepts beside each value of `-Ofc`.
fn fast_compile_level(value: &str) -> Option<u8> {
    match value {
        "max" => Some(0),
        "mid" | "min" => Some(1),
        _ => None,
    }
}

fn nvvm_option(item: &str) -> &str {
    item.split_once("-Xnvvm=").map_or(item, |(_, option)| option)
}

fn is_float(item: &str) -> bool {
    let name = nvvm_option(item).split('=').next().unwrap_or_default();
    ["-fma", "-ftz", "-prec-div", "-prec-sqrt", "-fast-math"].contains(&name)
}
