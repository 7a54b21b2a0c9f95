//! What the unit tests share.

pub mod cells;

use proptest::test_runner::{self, RngSeed};

use crate::suite::{Case, Config, load_cases};

/// A property test that tries the same `cases` inputs on every run.
pub fn seeded(cases: u32) -> test_runner::Config {
    test_runner::Config {
        cases,
        rng_seed: RngSeed::Fixed(2027),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Loads a case file that has `k.cu` and `k.ptx` beside it.
pub fn load(text: &str) -> crate::error::Result<Case> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("k.toml", text), ("k.cu", ""), ("k.ptx", "")] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    Ok(load_cases(&[folder.path().join("k.toml")], &Config::at(folder.path()))?.remove(0))
}

/// A case that launches `k(out)`. `keys` holds its top-level keys and then its buffer `out`.
pub fn case(keys: &str) -> Case {
    let launch = r#"launch = [{ kernel = "k", grid = 1, block = 1, args = ["out"] }]"#;
    load(&format!("sources = [\"k.cu\"]\n{launch}\n{keys}"))
        .unwrap_or_else(|error| panic!("{error}"))
}
