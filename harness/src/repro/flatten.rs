//! The sources with the user's headers inside, and nothing that names the user.

use std::path::Path;

use super::literal;
use super::privacy::Privacy;
use crate::error::{Error, Result};
use crate::files;
use crate::generate::{Headers, Mark};
use crate::suite::{Case, Flags};
use crate::text::pattern;

const MAX_BYTES: usize = 16 << 20;

/// A source that needs none of the user's other files.
pub struct Part {
    /// The original's name, without its folder.
    pub name: String,
    pub text: String,
}

impl Part {
    pub fn is_cuda(&self) -> bool {
        self.name.ends_with(".cu")
    }

    pub fn is_ptx(&self) -> bool {
        self.name.ends_with(".ptx")
    }
}

pub fn flatten(
    case: &Case,
    sources: &[String],
    flags: &Flags,
    privacy: &Privacy,
) -> Result<Vec<Part>> {
    let name_of =
        |path: &Path| privacy.message(&path.file_name().unwrap_or_default().to_string_lossy());
    let mark = |mark: Mark| match mark {
        Mark::HeaderStart(path) => format!("// ---- {}\n", literal::comment(&name_of(path))),
        Mark::HeaderEnd(path) => format!("// ---- end of {}\n", literal::comment(&name_of(path))),
        Mark::Line(line, path) => {
            let name = privacy.message(&path.to_string_lossy());
            format!("#line {line} {}\n", literal::string(name.as_bytes()))
        }
    };
    let headers = Headers { folder: &case.folder, flags, max_bytes: MAX_BYTES, mark: &mark };
    let mut parts = Vec::new();
    for source in sources {
        let path = Path::new(source);
        let forced = if source.ends_with(".ptx") { Vec::new() } else { flags.forced_headers() };
        let Some(text) = headers.copy(&forced, path)? else {
            return Err(Error::Input(format!(
                "with its headers, {} is over {} MiB; `warpdiff reduce` can shrink it",
                files::shown(path),
                MAX_BYTES >> 20
            )));
        };
        // `#line` would send a reader to files that are not there, so it stays only where it counts.
        let is_idle = source.ends_with(".ptx") || !pattern("__(FILE|LINE)__").is_match(&text);
        let text = match is_idle {
            true => pattern(r#"(?m)^#line \d+ ".*"\n"#).replace_all(&text, "").into_owned(),
            false => text,
        };
        parts.push(Part { name: name_of(path), text: privacy.code(&text) });
    }
    Ok(parts)
}
