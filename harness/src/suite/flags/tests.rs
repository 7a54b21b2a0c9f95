//! What warpdiff takes flags to mean, against what nvcc says and does.

use std::time::Duration;

use super::*;
use crate::process::Command;
use crate::toolchain::{Toolchain, install};

fn flags(text: &str) -> Flags {
    Flags::new(Flags::words_in(text))
}

fn said(command: Command) -> String {
    let finished = command.run(Duration::from_secs(60)).unwrap();
    assert!(finished.succeeded(), "{}", finished.log());
    finished.log()
}

#[test]
fn every_option_in_nvccs_help_takes_a_value_just_where_it_does_there() {
    let heading = pattern(r"(?m)^(--\S+)( \S[^(\n]*)? *\((-\S+)\) *$");
    install("13.5".parse().ok(), || {}).unwrap();
    // A later release may add options, which only go through plain nvcc.
    let is_known = |toolchain: &&std::sync::Arc<Toolchain>| {
        (Release::new(12, 0)..Release::new(13, 6)).contains(&toolchain.release)
    };
    for toolchain in Toolchain::find_all().unwrap().iter().filter(is_known) {
        let help = said(toolchain.command().arg("--help"));
        assert!(heading.find_iter(&help).count() > 100);
        for found in heading.captures_iter(&help) {
            let (long, short) = (identify(&found[1]), identify(&found[3]));
            assert_eq!(long, short, "{}", &found[0]);
            // The help leaves out the values of these.
            let is_coy = ["--dependency-output", "--qpp-config"].contains(&&found[1]);
            assert_eq!(long.1, found.get(2).is_some() || is_coy, "{}", &found[0]);
        }
    }
}

#[test]
fn variables_and_options_files_are_read_as_nvcc_reads_them() {
    let (toolchain, folder) =
        (install("13.0".parse().ok(), || {}).unwrap(), tempfile::tempdir().unwrap());
    let (file, source) = (folder.path().join("options"), folder.path().join("k.cu"));
    std::fs::write(&source, "").unwrap();
    let nvcc = || toolchain.command().args(["-dryrun", "-E"]).arg(&source);
    let defines = |command| {
        pattern(r#"-D "A.*-D "Z""#)
            .find(&said(command))
            .map(|found| found.as_str().to_owned())
            .unwrap()
    };
    let both = r#"-DA="p q"  -DB=a\,b -DC='c' -DD=#d -DE="e,f" -DG=g\\,h"#;
    let text = format!("{both} -DZ");
    assert_eq!(
        defines(nvcc().args(Flags::words_in(&text))),
        defines(nvcc().env("NVCC_APPEND_FLAGS", &text))
    );
    std::fs::write(
        &file,
        format!("{both}\r\n{}\n-DZ", r#""-DI=i j" -DK=k\ l -DM=\"m\" -DN=\\\"n\\\""#),
    )
    .unwrap();
    let named = vec!["--options-file".to_owned(), file.display().to_string()];
    assert_eq!(
        defines(nvcc().args(Flags::with_files_read(named.clone()).unwrap())),
        defines(nvcc().args(&named))
    );
    std::fs::write(&file, named.join(" ")).unwrap();
    assert!(Flags::with_files_read(named).unwrap_err().to_string().contains("nested too deeply"));
}

#[test]
fn other_spellings_set_the_level_and_the_float_mode_too() {
    use FloatMode::*;
    for (text, mode, level) in [
        ("-Ofc max", Contracted, "0"),
        ("--Ofast-compile=mid", Contracted, "1"),
        ("-Ofc=0", Contracted, "3"),
        ("-G -Ofc=min", Strict, "G"),
        ("-Xptxas --Ofast-compile,min", Contracted, "1"),
        ("-Xptxas -g", Contracted, "0"),
        ("-Xptxas -O4", Contracted, "3"),
        ("-Xptxas \"-v --opt-level 1\"", Contracted, "1"),
        ("-Xfatbin -G -Xtileiras -use_fast_math", Contracted, "3"),
        ("-dlto -Xnvlink -Xnvvm=-ftz=1", Fast, "3"),
        ("-dlto -Xnvlink=--Xnvvm,-prec-div=0", Fast, "3"),
        ("-fmad=false --cicc-options -fast-math", Fast, "3"),
    ] {
        let flags = flags(text);
        assert_eq!((flags.float_mode(), &flags.level().to_string()[..]), (mode, level), "{text}");
    }
    assert!(flags("-lto").is_lto() && flags("--lto").is_relocatable());
}

#[test]
fn a_profile_overrides_those_spellings() {
    let own = flags("-Ofc max -Xptxas -g,-v -Xnvlink -w,-Xnvvm,-ftz=1 -Xcicc -fast-math -t 2");
    let result = own.overridden_by(&flags("-Xptxas -O3 -fmad=false"));
    assert_eq!(result.words().join(" "), "-Xptxas=-v -Xnvlink=-w -t 2 -Xptxas -O3 -fmad=false");
}

#[test]
fn nvrtc_gets_one_item_to_a_word_and_nothing_about_host_code() {
    let own = flags(
        r#"-Ia,b -DX=1,Y="2,3" -allow-unsupported-compiler --diag-suppress 177 --use_fast_math"#,
    );
    let words = ["-Ia", "-Ib", "-DX=1", "-DY=\"2,3\"", "--diag-suppress=177", "-use_fast_math"];
    assert_eq!(own.for_nvrtc(), words);
}

#[test]
fn ptxas_is_told_what_nvcc_would_tell_it() {
    let (toolchain, source) = (install("13.5".parse().ok(), || {}).unwrap(), "/dev/null");
    for text in
        ["-G", "-G -dopt on", "-G -Ofc max", "-Ofc min", "-lineinfo -fmad=false -Xptxas -O1,-v"]
    {
        let start = ["-dryrun", "-cubin", "-x", "cu", source];
        let steps = said(toolchain.command().args(start).args(flags(text).words()));
        let line =
            pattern(r#"(?m)^#\$ ptxas .*-m64([^"]*)"#).captures(&steps).unwrap()[1].to_owned();
        let told = flags(text).for_ptxas().join(" ").replace("-Ofc ", "--Ofast-compile=");
        assert_eq!(Flags::words_in(&line).join(" "), told, "{text}");
    }
}
