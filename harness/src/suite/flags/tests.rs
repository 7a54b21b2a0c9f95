use super::*;

fn flags(text: &str) -> Flags {
    Flags::new(Flags::words_in(text))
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
fn a_profile_overrides_the_level_in_an_options_file_and_keeps_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("options"), "--opt-level 1 -maxntid 4,1,1 -v").unwrap();
    let own = flags("-Xptxas -optf=options -DX").with_files_in(folder.path());
    assert_eq!(own.level(), Level::Optimised(1));
    let result = own.overridden_by(&flags("-G")).words().join(" ");
    assert_eq!(result, r#"-DX -Xptxas=-maxntid -Xptxas="4,1,1" -Xptxas=-v -G"#);
    let absent = flags("-Xptxas -optf=absent");
    assert_eq!(absent.clone().with_files_in(folder.path()).words(), absent.words());
}
