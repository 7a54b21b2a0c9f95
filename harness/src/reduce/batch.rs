//! Many candidates as one source, so that they share the front end's reading of the headers. Pure.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::draft::{Draft, File};
use crate::suite::{Case, Kind, Launch};
use crate::text::pattern;

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[ \t]*#[ \t]*include.*"));

fn includes(file: &File) -> impl Iterator<Item = &str> {
    INCLUDE.find_iter(&file.text).map(|found| found.as_str().trim())
}

/// Whether `candidate` can be in a batch beside `base`, which gives it its headers and launches.
pub fn admits(base: &Draft, candidate: &Draft) -> bool {
    let is_alike = |(a, b): (&File, &File)| !a.is_ptx() && includes(a).eq(includes(b));
    base.case.kernel().is_some()
        && Arc::ptr_eq(&base.case, &candidate.case)
        && base.files.iter().zip(&candidate.files).all(is_alike)
}

/// One draft with each member in a namespace of its own, and the launches of each in turn.
pub fn merge(members: &[&Draft]) -> Draft {
    static DEFINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s*#\s*define\s+(\w+)"));
    static C_LINKAGE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"extern\s*"C""#));
    let first = members[0];
    let merge_file = |(index, file): (usize, &File)| {
        let mut text: String = includes(file).flat_map(|line| [line, "\n"]).collect();
        for (number, member) in members.iter().enumerate() {
            let own = INCLUDE.replace_all(&member.files[index].text, "");
            let own = C_LINKAGE.replace_all(&own, r#"extern "C++""#);
            // `#line` makes each error name its member.
            text += &format!("namespace wd{number} {{\n#line 1 \"wd{number}.cu\"\n{own}\n}}\n");
            text.extend(DEFINE.captures_iter(&own).map(|found| format!("#undef {}\n", &found[1])));
        }
        File { name: file.name.clone(), text: text.into() }
    };
    let mut case = Case::clone(&first.case);
    if let Kind::Kernel(kernel) = &mut case.kind {
        let launches = |number| {
            first.launches().iter().map(move |launch| Launch {
                kernel: format!("wd{number}::{}", launch.kernel.trim_start_matches("::")),
                ..launch.clone()
            })
        };
        kernel.launches = (0..members.len()).flat_map(launches).collect();
    }
    let files = first.files.iter().enumerate().map(merge_file).collect();
    Draft { files, case: Arc::new(case), profile: first.profile.clone() }
}

/// The members that a compiler's log has errors for, or that no longer suit their launches.
pub fn blame(log: &str) -> BTreeSet<usize> {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?m)^(?:wd(\d+)\.cu[(:][\d:)]* (?:\w+ )?[Ee]rror|launch of `wd(\d+)::)")
    });
    ERROR.captures_iter(log).filter_map(|found| found.extract::<1>().1[0].parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_share_headers_and_nothing_else() {
        let draft = |size| {
            let text =
                format!("#include <a.h>\n#define N {size}\nextern \"C\" __global__ void k();");
            Draft::of("k.cu", &text)
        };
        let merged = merge(&[&draft(1), &draft(2)]);
        let member = |number, size| {
            format!(
                "namespace wd{number} {{\n#line 1 \"wd{number}.cu\"\n\n#define N {size}\n\
                 extern \"C++\" __global__ void k();\n}}\n#undef N\n"
            )
        };
        assert_eq!(
            *merged.files[0].text,
            format!("#include <a.h>\n{}{}", member(0, 1), member(1, 2))
        );
        let kernels: Vec<&str> = merged.launches().iter().map(|at| at.kernel.as_str()).collect();
        assert_eq!(kernels, ["wd0::k", "wd1::k"]);
    }

    #[test]
    fn only_errors_are_blamed() {
        let log = "wd3.cu(2): error: no x\nwd4.cu(1): warning #177-D: unused\n\
                   wd12.cu(7): error #549-D: unset\nwd5.cu:3:2: error: #endif without #if\n\
                   launch of `wd8::k(wd8::P)`: argument 1 has 8 bytes";
        assert_eq!(Vec::from_iter(blame(log)), [3, 5, 8, 12]);
    }
}
