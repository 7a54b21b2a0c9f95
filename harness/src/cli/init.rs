//! `init`.

use crate::error::{Context, Error, Result};
use crate::exit::Exit;
use crate::files;
use crate::report::Terminal;

const FILES: [(&str, &str); 3] = [
    ("warpdiff.toml", include_str!("template/config.toml")),
    ("cases/average.toml", include_str!("template/average.toml")),
    ("cases/average.cu", include_str!("template/average.cu")),
];

pub fn init() -> Result<Exit> {
    let here = files::current_dir()?;
    if let Some((name, _)) =
        FILES.iter().find(|(name, _)| here.join(name).symlink_metadata().is_ok())
    {
        return Err(Error::Input(format!("{name} exists already; nothing was written")));
    }
    for (name, text) in FILES {
        let path = here.join(name);
        std::fs::create_dir_all(files::folder_of(&path))
            .and_then(|()| std::fs::write(&path, text))
            .cannot("write", &path)?;
        Terminal::print(&format!("wrote {name}"));
    }
    Terminal::print("next: warpdiff run");
    Ok(Exit::Clean)
}
