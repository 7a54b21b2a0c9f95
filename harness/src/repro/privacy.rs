//! Keeps what identifies a person or a machine out of a bundle.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text::{COMMENT_OR_STRING, pattern};

/// In expected text, the reproducer lets any word stand where this does.
pub const ANY_WORD: &str = "\u{1}";
/// Names that say nothing of anyone, and that ordinary text is full of.
const IMPERSONAL: [&str; 4] = ["root", "user", "localhost", "cuda"];
const UUID: &str = r"\b(?:GPU|MIG)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";

pub struct Privacy {
    /// The user's folders. They are known by name, since they may hold spaces.
    folders: Regex,
    /// The user's and the machine's names, and any GPU's.
    names: Regex,
}

impl Privacy {
    /// For this user and machine, and a case in `folder`.
    pub fn here(folder: &Path) -> Privacy {
        let home = dirs::home_dir();
        let own = [crate::files::cache(), crate::files::home(), crate::files::current_dir()];
        let folders = own.into_iter().flatten().chain(home.clone()).chain([folder.to_owned()]);
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let host = [host.trim(), host.trim().split('.').next().unwrap_or_default()];
        let users = ["USER", "LOGNAME"].into_iter().flat_map(std::env::var);
        let owner =
            home.as_deref().and_then(Path::file_name).map(|name| name.display().to_string());
        Privacy::new(
            folders.map(|folder| folder.display().to_string()).collect(),
            users.chain(owner).chain(host.map(str::to_owned)).collect(),
        )
    }

    pub(super) fn new(folders: Vec<String>, mut names: Vec<String>) -> Privacy {
        let any_of = |mut words: Vec<String>| {
            words.retain(|word| word.len() > 2);
            words.sort_by_key(|word| std::cmp::Reverse(word.len()));
            let words = words.iter().map(|word| regex::escape(word.trim_end_matches('/')));
            // The last matches nothing, so that an empty list does not match everything.
            words.chain([r"[^\s\S]".to_owned()]).collect::<Vec<_>>().join("|")
        };
        names.retain(|name| !IMPERSONAL.contains(&name.as_str()));
        Privacy {
            folders: pattern(&format!(r"(?:{})\b{{end-half}}", any_of(folders))),
            names: pattern(&format!(r"{UUID}|\b(?:{})\b", any_of(names))),
        }
    }

    /// For PTX and SASS, where a name could be an opcode.
    pub fn listing(&self, text: &str) -> String {
        static FOLDERS: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(^|[\s"'`(=,:]|-[IL])/(?:[\w.+@~-]+/+)+"#));
        // nvcc makes these from the source's full path.
        static HASH: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(_INTERNAL_|_GLOBAL__N__|__nv_static_\d+__)[0-9a-f]{8}(_\w*?_cu_)(?:[0-9a-f]{8}(?:_\d+)?)?",
            )
        });
        let text = self.folders.replace_all(text, "/...");
        HASH.replace_all(&FOLDERS.replace_all(&text, "$1"), "${1}HASH${2}").into_owned()
    }

    /// For prose and for what tools print: a path keeps only its last part.
    pub fn message(&self, text: &str) -> String {
        self.names.replace_all(&self.listing(text), "REDACTED").into_owned()
    }

    /// Cleans comments, and the user's folders out of strings. The rest is what gets compiled.
    pub fn code(&self, text: &str) -> String {
        static PROSE: LazyLock<Regex> = LazyLock::new(|| pattern(COMMENT_OR_STRING));
        let clean = |found: &Captures| match &found[0] {
            comment if comment.starts_with('/') => self.message(comment),
            string => self.folders.replace_all(string, "/...").into_owned(),
        };
        PROSE.replace_all(text, clean).into_owned()
    }

    /// Text to expect of a run, with [`ANY_WORD`] for each word that is private.
    pub fn expected(&self, text: &str) -> String {
        static MARKED: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^ \t\n]*\x01[^ \t\n]*"));
        let text = self.folders.replace_all(text, ANY_WORD);
        MARKED.replace_all(&self.names.replace_all(&text, ANY_WORD), ANY_WORD).into_owned()
    }

    pub fn is_private(&self, text: &str) -> bool {
        self.folders.is_match(text) || self.names.is_match(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn privacy() -> Privacy {
        Privacy::new(vec!["/home/max/my work".into()], vec!["max".into(), "node17".into()])
    }

    #[test]
    fn messages_lose_paths_names_and_uuids() {
        let said = "/home/max/my work/src/a.cu(3): -I/opt/x/inc on node17 \
                    GPU-01234567-89ab-cdef-0123-456789abcdef https://a.org/b/c";
        let left = "a.cu(3): -Iinc on REDACTED REDACTED https://a.org/b/c";
        assert_eq!(privacy().message(said), left);
        assert_eq!(
            privacy().listing("max.s32 _ZN35_INTERNAL_9f3a11c2_4_a_cu_5d41402a1fE"),
            "max.s32 _ZN35_INTERNAL_HASH_4_a_cu_1fE"
        );
    }

    #[test]
    fn code_keeps_its_meaning() {
        let code = "int y = max(a, b); asm(\"max.s32\"); // by max, in /home/max/my work/a.cu";
        let left = "int y = max(a, b); asm(\"max.s32\"); // by REDACTED, in a.cu";
        assert_eq!(privacy().code(code), left);
        assert_eq!(privacy().expected("at /home/max/my work/a.cu:3 x=1\n"), "at \u{1} x=1\n");
    }
}
