//! Where the preprocessor may have looked for a header and found none, which no rule shows. Pure.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::generate::without_comments;
use crate::suite::Flags;
use crate::text::pattern;

/// Each path is relative to any folder that is searched.
#[derive(Debug, Default)]
pub(super) struct Lookups {
    /// The start of each header's name that has `..` in it, up to the last of them.
    pub climbs: BTreeSet<String>,
    /// The headers that `__has_include` asks about.
    pub probed: BTreeSet<String>,
}

impl Lookups {
    pub fn of_flags(flags: &Flags) -> Option<Lookups> {
        let mut lookups = Lookups::default();
        flags.defines().try_for_each(|line| lookups.add(&line))?;
        for header in flags.forced_headers() {
            lookups.add(&format!("#include <{header}>"))?;
        }
        Some(lookups)
    }

    /// Adds those of a source. None if only the preprocessor could tell what it asks about.
    pub fn add(&mut self, text: &str) -> Option<()> {
        static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?m)^\x{feff}?(?:.*\*/)?[ \t]*(#(?:\\\r?\n|(?s:/\*.*?\*/)|.)*)")
        });
        // A macro can make a name of bare words.
        static CLIMB: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"["<]([^"<>]*\.\.)/|([\w./-]*\.\.)/"#));
        for found in DIRECTIVE.captures_iter(text) {
            let line = without_comments(&found[1].replace("\\\r\n", "").replace("\\\n", ""));
            let climbs = CLIMB.captures_iter(&line).map(|climb| climb.extract().1);
            self.climbs.extend(climbs.map(|[climb]| climb.to_owned()));
            self.add_probes(&line)?;
        }
        Some(())
    }

    /// Libraries wrap `__has_include` in macros such as `_CCCL_HAS_INCLUDE`, which count as it does.
    fn add_probes(&mut self, line: &str) -> Option<()> {
        static PROBE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?x)
                (?<mention> \b(?: defined | (?:el)?ifn?def | undef ) [\s(]+ | \bdefine\s+ )?
                (?: \b__has_include(?:_next)?\b | \w*HAS_INCLUDE\b )
                (?: \s*\(\s* (?: ["<] (?<header> [^">]+ ) | (?<word> \w+ ) \s*\) )? )?"#,
            )
        });
        let mut parameter = None;
        for probe in PROBE.captures_iter(line) {
            let part = |name| probe.name(name).map(|part| part.as_str());
            let is_flag = probe[0].ends_with("HAS_INCLUDE");
            match (part("mention"), part("header"), part("word")) {
                (Some(_), _, word) => parameter = parameter.or(word),
                (None, Some(header), _) => drop(self.probed.insert(header.to_owned())),
                (None, None, word) if is_flag || (word.is_some() && word == parameter) => {}
                _ => return None,
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str) -> Option<String> {
        let mut lookups = Lookups::default();
        lookups.add(text)?;
        Some(Vec::from_iter(lookups.climbs.into_iter().chain(lookups.probed)).join(" "))
    }

    #[test]
    fn names_that_are_written_out_are_found() {
        for (text, found) in [
            ("#include \"../../a.h\"\n  # include <my lib/../b.h>", "../.. my lib/.."),
            ("\u{feff}#include STRING(../a.h)\nfopen(\"../../data\");", ".."),
            ("#if defined(__has_include) && \\\r\n __has_include( <a/b.h>)", "a/b.h"),
            ("/* a */ #if /* b\n */ __has_include_next(\"a.h\")\n#endif // __has_include", "a.h"),
            ("#ifndef __has_include\n#define __has_include(...) 0", ""),
            ("#define MY_HAS_INCLUDE(x) __has_include(x)\n#if MY_HAS_INCLUDE(<a.h>)", "a.h"),
            ("#if USE_HAS_INCLUDE || defined __has_include", ""),
        ] {
            assert_eq!(of(text).as_deref(), Some(found), "{text}");
        }
    }

    #[test]
    fn a_name_that_a_macro_gives_is_not_guessed() {
        for text in [
            "#if __has_include(HEADER)",
            "#if defined(__has_include) && __has_include(STRING(a.h))",
            "#if _CCCL_HAS_INCLUDE(HEADER)",
            "#define HAS(x) __has_include(x)",
            "#define HAS __has_include",
            "#define MY_HAS_INCLUDE(x) __has_include(HEADER)",
        ] {
            assert_eq!(of(text), None, "{text}");
        }
        assert!(Lookups::of_flags(&Flags::new(["-DHAS=__has_include(HEADER)"])).is_none());
    }
}
