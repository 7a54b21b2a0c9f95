//! Writes `repro.cu`: the code under test, and then a checker. Pure.

use regex::Regex;

use super::commands::{Form, PART};
use super::flatten::Part;
use super::{Job, literal};
use crate::build::Call;
use crate::suite::Launch;
use crate::text::pattern;

/// What follows the code: some of the files in `checker/`, and what was written for the case.
pub struct Checker {
    pub text: String,
    /// One for each launch of a kernel case.
    pub calls: Vec<Call>,
}

/// The function that gives the kernel of launch number `index`.
pub fn kernel_function(index: usize) -> String {
    format!("repro_kernel_{index}")
}

/// Without a `checker`, the file is only to be built. `heading` goes into its first comment.
pub fn write(job: &Job, checker: Option<&Checker>, heading: &[String]) -> String {
    let form = Form::of(&job.parts);
    let mut text: String = heading
        .iter()
        .map(|line| format!("// {}", literal::comment(line)).trim_end().to_owned() + "\n")
        .collect();
    for (index, part) in job.parts.iter().enumerate() {
        text += &match (form, index) {
            (Form::Whole, _) => "\n".to_owned(),
            (_, 0) => format!("\n#if {PART} == 1  // {}\n\n", literal::comment(&part.name)),
            _ => {
                format!("\n#elif {PART} == {}  // {}\n\n", index + 1, literal::comment(&part.name))
            }
        };
        let has_main = pattern(r"\bmain\s*\(").is_match(&part.text);
        if has_main && checker.is_some() && job.case.kernel().is_some() && part.is_cuda() {
            text += &format!("#define main repro_unused_main_{index}\n");
        }
        text += &part.text;
        let launches = job.case.kernel().map_or(&[][..], |kernel| &kernel.launches);
        let calls = checker.filter(|_| form != Form::Loaded).map_or(&[][..], |it| &it.calls);
        for (number, (launch, call)) in launches.iter().zip(calls).enumerate() {
            if home_of(&job.parts, number, call) == index {
                text += &format!(
                    "\nconst void* {}() {{ return (const void*){}; }}\n",
                    kernel_function(number),
                    kernel_expression(launch, call)
                );
            }
        }
        if checker.is_some() && job.case.kernel().is_none() && part.is_cuda() {
            text += "\n";
            text += &crate::generate::WATCH_HEADER.replace("#pragma GCC system_header\n", "");
        }
    }
    text += if form == Form::Whole { "" } else { "\n#else\n" };
    text += &match checker {
        Some(checker) => format!(
            "\n// ---- The rest is host code, which runs the above and checks its results.\n\
             #ifndef __CUDA_ARCH__\n{}{}#endif\n",
            undefine(&text, job, &checker.text),
            checker.text
        ),
        None if form == Form::Whole => String::new(),
        None => "#error Build this file with the commands at its top.\n".to_owned(),
    };
    text + if form == Form::Whole { "" } else { "#endif\n" }
}

/// Ends the user's macros that would rewrite the checker.
fn undefine(code: &str, job: &Job, checker: &str) -> String {
    let flags = job.sides().flat_map(|side| side.flags.words()).collect::<Vec<_>>().join(" ");
    let all = format!("{code}\n{flags}");
    let definition = pattern(r"(?:#\s*define\s+|(?:^|\s)-D\s*)(\w+)");
    let names = definition.captures_iter(&all).map(|found| found[1].to_owned());
    let words: std::collections::HashSet<&str> =
        checker.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let clashing: std::collections::BTreeSet<_> =
        names.filter(|name| words.contains(name.as_str())).collect();
    clashing.iter().map(|name| format!("#undef {name}\n")).collect()
}

/// A kernel's address in C++. A case may name a kernel in ways that C++ does not take.
fn kernel_expression(launch: &Launch, call: &Call) -> String {
    let (qualified, parameters) = call.cpp_name();
    match parameters {
        _ if launch.kernel.contains('<') => launch.kernel.clone(),
        // The type picks among overloads, some of which may be the C library's.
        Some(parameters) if !parameters.contains("restrict") => {
            format!("static_cast<void (*){parameters}>({qualified})")
        }
        _ => qualified,
    }
}

/// The index of the part that defines the kernel of launch number `launch`.
fn home_of(parts: &[Part], launch: usize, call: &Call) -> usize {
    let qualified = call.cpp_name().0;
    let plain = qualified.split('<').next().unwrap_or_default();
    let name = regex::escape(plain.rsplit("::").next().unwrap_or_default());
    let signs = [
        format!(r"\b{} = ", crate::generate::instance_variable(launch)),
        format!(r"__global__[^;{{]*\b{name}\s*\([^;{{]*\{{"),
        format!(r"\b{name}\b"),
    ];
    let holder = |sign: Regex| parts.iter().position(|part| sign.is_match(&part.text));
    signs.iter().map(|sign| pattern(sign)).find_map(holder).unwrap_or(0)
}
