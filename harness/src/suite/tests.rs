mod verdicts;

use proptest::prelude::*;

use super::*;
use crate::testing::{case, load, seeded};
use crate::value::{FloatMode, Ulps};

const GOOD: &str = r#"sources = ["k.cu"]
[[launch]]
kernel = "k"
grid = 1
block = 32
args = ["out", { i32 = 5 }]
[buffers.out]
type = "u8"
len = 2
expect = [1, 2]
"#;

#[test]
fn every_complaint_names_its_line() {
    for (good, bad, line, words) in [
        ("sources", "source", 1, "did you mean `sources`?"),
        ("k.cu", "gone.cu", 1, "No such file"),
        ("k.cu", "k.toml", 1, "does not end in .cu or .ptx"),
        ("grid = 1", "grid = 0", 4, "from 1 to"),
        ("grid = 1", "grid = 1 1", 4, ""),
        ("block = 32", "block = [32, 33]", 5, "at most 1024 threads"),
        ("block = 32", "block = \"32\"", 5, "expected a whole number"),
        ("\"out\",", "\"outt\",", 6, "did you mean `out`?"),
        ("i32 = 5", "i32 = 5e9", 6, "not a value of type i32"),
        ("\"out\",", "", 7, "no launch has `out`"),
        ("\"u8\"", "\"uint8\"", 8, "unknown value `uint8`"),
        ("len = 2", "len = 999999999999", 9, "1024 MiB"),
        ("[1, 2]", "[1, 2, 3]", 10, "gives 3 elements"),
        ("[1, 2]", "[1, 256]", 10, "256 does not fit u8"),
        ("expect = [1, 2]", "tolerance = { ulp = 1 }", 10, "integers compare exactly"),
        ("expect = [1, 2]", "fill = 1\nedges = true", 11, "cannot fill a buffer that has `fill`"),
        ("[[launch]]", "flags = \"-arch=sm_80\"\n[[launch]]", 2, "`--arch`"),
        ("[[launch]]", "flags = [\"-Xptxas\", \"-O1\"]\n[[launch]]", 2, "belong to a profile"),
        ("[[launch]]", "ignore = ['(']\n[[launch]]", 2, "unclosed group"),
        ("[[launch]]", &format!("ignore = '{}'\n[[launch]]", "(".repeat(999)), 2, "regex"),
        ("grid = 1", &format!("grid = {}", "[".repeat(99_999)), 4, "recursion depth"),
        ("[[launch]]", "timeout = 0\n[[launch]]", 2, "expected seconds"),
        ("[[launch]]", "exit = 1\n[[launch]]", 2, "is for programs"),
    ] {
        let complaint = load(&GOOD.replacen(good, bad, 1)).unwrap_err().to_string();
        assert!(
            complaint.contains(&format!("k.toml:{line}:")) && complaint.contains(words),
            "{bad}:\n{complaint}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_mangled_case_loads_or_is_refused(at in 0..GOOD.len(), cut in 0..4usize, put in "[\\[\\]{}\"=.,\n0-9a-zé-]{0,3}") {
        let text = format!("{}{put}{}", &GOOD[..at], &GOOD[(at + cut).min(GOOD.len())..]);
        prop_assert!(matches!(load(&text), Ok(_) | Err(Error::Input(_))));
    }
}

#[test]
fn the_nearest_tolerance_wins() {
    let case = case(
        "tolerance = { ulp = 1, fast = { ulp = 2 } }\n[buffers.out]\ntype = \"f32\"\nlen = 1\ntolerance.strict = { ulp = 3 }",
    );
    let steps = [FloatMode::Strict, FloatMode::Contracted, FloatMode::Fast]
        .map(|mode| case.tolerance("out", mode).unwrap().ulp);
    assert_eq!(steps, [3, 1, 2].map(|steps| Some(Ulps(steps))));
}

#[test]
fn the_float_mode_and_level_come_from_the_flags() {
    use FloatMode::*;
    for (flags, mode, level) in [
        ("", Contracted, "3"),
        ("-O1", Contracted, "3"),
        ("-G", Strict, "G"),
        ("--device-debug -dopt on", Contracted, "3"),
        ("--fmad false -Xptxas=-v,-O1", Strict, "1"),
        ("-fmad=false -fmad=true --ptxas-options --opt-level=2", Contracted, "2"),
        ("-Xptxas -O0 -Xptxas -O2", Contracted, "2"),
        ("-G --use_fast_math", Fast, "G"),
        ("-prec-div=false -fmad=false", Fast, "3"),
        ("-D -G", Contracted, "3"),
    ] {
        let parsed = Flags::new(flags.split_whitespace());
        assert_eq!(
            (parsed.float_mode(), parsed.level().to_string().as_str()),
            (mode, level),
            "{flags}"
        );
    }
}

#[test]
fn a_flag_that_is_not_known_is_not_routed() {
    assert!(Flags::new(["-Iinc", "-DX=1", "-std=c++17", "-lm", "-lineinfo"]).is_routable());
    for flag in ["-Ofc=max", "-w", "-extra-device-vectorization"] {
        assert!(!Flags::new([flag]).is_routable(), "{flag}");
    }
}

#[test]
fn built_in_cases_have_an_independent_answer_and_a_codegen_check() {
    let suite = Suite::nearest(env!("CARGO_MANIFEST_DIR").as_ref()).unwrap().unwrap();
    // The conformance cases are inline PTX throughout, and their answer is the GPU's.
    let cases = suite
        .cases(&[])
        .unwrap()
        .into_iter()
        .filter(|case| !case.path.starts_with("instructions/"));
    for case in cases {
        assert!(
            case.reference.is_some() || case.is_fully_expected() || case.verdict.is_some(),
            "{}",
            case.name
        );
        assert!(case.is_ptx() || !case.codegen.is_empty(), "{}", case.name);
    }
}

#[test]
fn floats_may_be_spelled_as_people_and_printf_spell_them() {
    let values = |list: &str| {
        let case = case(&format!("buffers.out = {{ type = \"f32\", values = [{list}] }}"));
        let input = case.input("out").unwrap();
        Vec::from_iter(input.iter().map(|bits| input.ty().show(bits)))
    };
    assert_eq!(
        values(
            r#"1, 1e-3, 1E+03, nan, -nan, inf, -inf, "NAN", "-NAN", "-INF", "-0x1.8p+1", "0X1P-1""#
        ),
        values("1.0, 0.001, 1000.0, nan, nan, inf, -inf, nan, nan, -inf, -3.0, 0.5")
    );
}

#[test]
fn the_fingerprint_follows_headers_and_data_but_not_line_ends() {
    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| files::write_atomically(&root.path().join(name), bytes);
    let array = |bits| crate::value::Array::from_bits(crate::value::ScalarType::U8, [bits, 0]);
    let keys = "include = \"far\"\nflags = \"-include forced.h\"\ndefines = 'GIVEN=\"given.h\"'\n";
    let files = [
        ("k.toml", format!("{keys}{GOOD}npy = \"in.npy\"\n").into_bytes()),
        ("p.toml", b"sources = \"k.cu\"\ndata = \"input\"\n".to_vec()),
        ("k.cu", b"#include \"near.h\"\n#include <stdio.h>\n".to_vec()),
        ("near.h", b"#include \"near.h\"\n # include <outer.h>\n".to_vec()),
        ("far/outer.h", b"#include \"../far/inner.h\"\n".to_vec()),
        ("far/inner.h", b"// caf\xe9\n".to_vec()),
        ("forced.h", b"#include GIVEN\n#include LATER\n".to_vec()),
        ("given.h", b"#define LATER <later.h>\n#define OUTPUT \"out.txt\"\n".to_vec()),
        ("far/later.h", b"\n".to_vec()),
        ("input", b"1\n".to_vec()),
        ("in.npy", array(1).to_npy()),
    ];
    let fingerprints = || {
        let cases = load_cases(&[root.path().to_owned()], &Config::at(root.path())).unwrap();
        Vec::from_iter(cases.iter().map(|case| case.fingerprint))
    };
    files.iter().for_each(|(name, bytes)| write(name, bytes).unwrap());
    let clean = fingerprints();
    for (name, bytes) in &files {
        let is_text = !name.ends_with(".npy");
        let edited = if is_text { [bytes, &b"\n"[..]].concat() } else { array(2).to_npy() };
        write(name, &edited).unwrap();
        assert_ne!(fingerprints(), clean, "{name}");
        let lines = Vec::from_iter(bytes.split(|byte| *byte == b'\n'));
        let saved = ["\u{feff}".as_bytes(), &lines.join(&b"\r\n"[..])].concat();
        write(name, if is_text { &saved } else { bytes }).unwrap();
        assert_eq!(fingerprints(), clean, "{name}");
    }
    write("out.txt", b"not a header").unwrap();
    assert_eq!(fingerprints(), clean);
}
