//! What warpdiff takes flags to mean, against what nvcc says and does.

use super::*;
use crate::process::Command;

fn said(command: Command) -> String {
    let finished = command.run(Duration::from_secs(60)).unwrap();
    assert!(finished.succeeded(), "{}", finished.log());
    finished.log()
}

#[test]
fn every_option_in_nvccs_help_takes_a_value_just_where_it_does_there() {
    let heading = pattern(r"(?m)^(--\S+)( \S[^(\n]*)? *\((-\S+)\) *$");
    let reading = |name: &str| {
        let flags = Flags::new([name, "-DX"]);
        (flags.options().len() == 1, flags.is_routable(), flags.check().is_ok())
    };
    install("13.5".parse().ok(), || {}).unwrap();
    // A later release may add options, which only go through plain nvcc.
    let is_known = |toolchain: &&Arc<Toolchain>| {
        (Release::new(12, 0)..Release::new(13, 6)).contains(&toolchain.release)
    };
    for toolchain in Toolchain::find_all().unwrap().iter().filter(is_known) {
        let help = said(toolchain.command().arg("--help"));
        assert!(heading.find_iter(&help).count() > 100);
        for found in heading.captures_iter(&help) {
            let (long, short) = (reading(&found[1]), reading(&found[3]));
            assert_eq!(long, short, "{}", &found[0]);
            // The help leaves out the values of these.
            let is_coy = ["--dependency-output", "--qpp-config"].contains(&&found[1]);
            assert_eq!(long.0, found.get(2).is_some() || is_coy, "{}", &found[0]);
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
fn ptxas_is_told_what_nvcc_would_tell_it() {
    let (toolchain, source) = (install("13.5".parse().ok(), || {}).unwrap(), "/dev/null");
    for text in
        ["-G", "-G -dopt on", "-G -Ofc max", "-Ofc min", "-lineinfo -fmad=false -Xptxas -O1,-v"]
    {
        let flags = Flags::new(text.split(' '));
        let start = ["-dryrun", "-cubin", "-x", "cu", source];
        let steps = said(toolchain.command().args(start).args(flags.words()));
        let line =
            pattern(r#"(?m)^#\$ ptxas .*-m64([^"]*)"#).captures(&steps).unwrap()[1].to_owned();
        let told = flags.for_ptxas().join(" ").replace("-Ofc ", "--Ofast-compile=");
        assert_eq!(Flags::words_in(&line).join(" "), told, "{text}");
    }
}
