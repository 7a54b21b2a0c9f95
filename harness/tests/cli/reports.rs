use serde_json::Value;

use crate::support::{BY_PROFILE, ONE_CELL, Project, Ran};

/// A kernel body that does one thing under nvcc 13.0 and another under 13.5.
fn by_release(old: &str, new: &str) -> String {
    format!("#if __CUDACC_VER_MINOR__ == 0\n {old}\n#else\n {new}\n#endif")
}

fn on_two_releases() -> Project {
    crate::support::nvcc("13.5");
    let project = Project::new();
    project.write("warpdiff.toml", "toolchains = [\"13.0\", \"13.5\"]\nprofiles = [\"release\"]");
    project
}

/// Each test of a JUnit report, as its class, and `pass` or the name of the element in it.
fn junit(xml: &str) -> Vec<(String, String)> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let tests = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let describe = |test: roxmltree::Node| {
        let mut tags = test.children().map(|node| node.tag_name().name());
        let status = tags.find(|tag| ["failure", "error", "skipped"].contains(tag));
        (
            test.attribute("classname").unwrap_or_default().to_owned(),
            status.unwrap_or("pass").to_owned(),
        )
    };
    tests.map(describe).collect()
}

/// The blocks that a page shows for the cell whose title starts so, as JSON.
fn panel(page: &str, title: &str) -> String {
    let (_, data) = page.split_once(r#"type="application/json">"#).unwrap();
    let data: Value = serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
    let mut cells = data["cells"].as_array().unwrap().iter();
    let cell = cells.find(|cell| cell[0].as_str().unwrap().starts_with(title)).unwrap();
    let block = |index: &Value| data["blocks"][index.as_u64().unwrap() as usize].to_string();
    cell[1].as_array().unwrap().iter().map(block).collect()
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not in order in:\n{text}")).1
    });
}

#[test]
fn a_move_is_told_as_failures_fixes_drift_and_cost() {
    let project = on_two_releases();
    let (right, wrong, answer) = ("out[t] = t;", "out[t] = 7;", "expect = [0, 1, 2, 3]");
    let known = |release| {
        format!(
            "{answer}\n[[known_bug]]\nreleases = \"{release}\"\nstage = \"cicc\"\nsymptom = \"mismatch\""
        )
    };
    let near = "expect = [1, 1, 1, 1]\ntolerance = { relative = 1e-2 }";
    let deep =
        "volatile int a[64]; for (int i = 0; i < 64; i++) a[(i + t) % 64] = i; out[t] = a[2 * t];";
    project.kernel("breaks", "i32", &by_release(right, wrong), "", answer);
    project.kernel("gains_bug", "i32", &by_release(right, wrong), "", &known("13.5"));
    project.kernel("loses_bug", "i32", &by_release(wrong, right), "", &known("13.0"));
    project.kernel("drifts", "f32", &by_release("out[t] = 1;", "out[t] = 1.0000002f;"), "", near);
    project.kernel("drifts_more", "f32", &by_release("out[t] = 1;", "out[t] = 1.001f;"), "", near);
    project.kernel("grows", "i32", &by_release(right, deep), "", answer);
    project.kernel("unrun", "i32", right, "min_arch = \"sm_120\"", answer);
    let ran = project.run("run --arch sm_90");
    project.write("r.json", ran.json.to_string());
    let is_timed = |cell: &Value| cell["compile_seconds"].as_f64() > Some(0.0);
    assert_eq!(
        ran.json["cells"].as_array().unwrap().iter().filter(|cell| is_timed(cell)).count(),
        12
    );

    let forward = project.run("report r.json --from 13.0 --to 13.5");
    assert_in_order(
        &forward.exits(1).text,
        &[
            "Can I move from nvcc 13.0.88 to 13.5.79?\nNo. Of 7 cells: 2 newly failing, 1 fixed, 2 with",
            "1 not compared",
            "not run: 2",
            "New failures: 2 cells of 2 cases\n  breaks",
            "first: out[0] = 7, expected 0",
            "gains_bug",
            "on 13.5.79: mismatch (known cicc bug)",
            "Fixes: 1 cell of 1 case\n  loses_bug",
            "Numeric drift",
            "drifts_more (",
            "1.0e-3 relative",
            "drifts (",
            "in 4 of 4 elements of `out`, by up to 2 ULP",
            "Not compared",
            "skipped on 13.5.79: the case needs sm_120",
            "grows (",
            "stack bytes: 0 → 256",
            "The mean processor time over 6 cells",
        ],
    );
    project.run("report r.json --from 13.5 --to 13.0").exits(1).says("1 newly failing, 2 fixed");
    project.run("report r.json").exits(1).says("FAIL breaks").says("Can I move from");
    project.run("report r.json --to 13.4").exits(2).says("only of: 13.0.88, 13.5.79");
    project.run("report r.json --from 13.5").exits(2).says("both ends");
    project.run("report r.json -o r.json").exits(2).says("would replace");

    project.run("report r.json --from 13.0 -o move.xml").exits(1);
    let tests = junit(&project.read("move.xml"));
    let unusual = tests.iter().filter(|(_, status)| status != "pass");
    assert_eq!(
        Vec::from_iter(unusual.map(|(case, status)| format!("{case} {status}"))),
        ["breaks failure", "gains_bug failure", "unrun skipped"]
    );
    assert_eq!(junit(&project.run("report r.json --format junit").text).len(), 14);

    project.run("report r.json -o move.json").exits(1);
    let moved: Value = project.read("move.json").parse().unwrap();
    let changes =
        moved["pairs"].as_array().unwrap().iter().map(|it| it["change"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(changes).join(" "),
        "new-failure drift drift new-failure same fix not-compared"
    );

    project.run("report r.json -o page.html").exits(1);
    let blocks = panel(&project.read("page.html"), "breaks, 13.5.79 release");
    let code =
        ["nvcc -cubin", "against 13.0.88 release", "the PTX differs", "SASS instructions differs"];
    assert_in_order(&blocks, &[&[r#"["out[0]","7","0"]"#][..], &code].concat());
    project.run("report r.json -o page.md").exits(1);
    assert_in_order(
        &project.read("page.md"),
        &["**No.**", "## New failures", "| gains\\_bug | release; sm\\_90 | pass |"],
    );
}

#[test]
fn results_of_separate_runs_are_compared_by_their_values() {
    let project = on_two_releases();
    project.kernel("same", "i32", "out[t] = t;", "", "");
    project.kernel("near", "f32", &by_release("out[t] = 1;", "out[t] = 1.0000002f;"), "", "");
    project.kernel("far", "i32", "out[t] = __CUDACC_VER_MINOR__;", "", "");
    let keep = |name: &str, what: &str, options: &str| {
        let ran = project.run(&format!("check {what} --profile release {options}"));
        project.write(name, ran.exits(0).json.to_string());
    };
    keep("old.json", "cases", "--toolchain 13.0");
    keep("new.json", "cases", "--toolchain 13.5");
    project.run("merge old.json new.json -o both.json").exits(0);
    for results in ["old.json new.json", "both.json"] {
        let ran = project.run(&format!("report {results} --to 13.5"));
        ran.exits(1)
            .says("Not before a review. Of 6 cells: 2 far apart, 2 with numeric drift, 2 passing");
        assert_in_order(&ran.text, &["Far apart", "far (", "Numeric drift", "near (", "2 ULP"]);
    }

    keep("part.json", "cases/same.toml", "--toolchain 13.5");
    project
        .run("report old.json part.json --to 13.5")
        .exits(0)
        .says("As far as was tested.")
        .says("4 not compared");
    keep("built.json", "cases", "--toolchain 13.5 --executor none");
    project.run("report old.json built.json --to 13.5").exits(3).says("Not known.");
    project.kernel("same", "i32", "out[t] = +t;", "", "");
    keep("edited.json", "cases/same.toml", "--toolchain 13.5");
    project
        .run("report old.json edited.json --to 13.5")
        .exits(3)
        .says("another version of the case");
}

#[test]
fn results_from_before_values_were_kept_still_open_and_claim_no_more_than_they_hold() {
    let project = on_two_releases();
    project.kernel("near", "f32", &by_release("out[t] = 1;", "out[t] = 1.0000002f;"), "", "");
    for (name, releases) in [("both", "13.0,13.5"), ("old", "13.0"), ("new", "13.5")] {
        let mut result = project
            .run(&format!("check cases --profile debug,release --toolchain {releases}"))
            .json;
        let drop = |entries: &mut Value, keys: &str| {
            for entry in entries.as_array_mut().unwrap() {
                entry
                    .as_object_mut()
                    .unwrap()
                    .retain(|key, _| !keys.split(' ').any(|new| new == key));
            }
        };
        drop(&mut result["cells"], "gpu ptx registers spill_bytes stack_bytes compile_seconds");
        drop(&mut result["cases"][0]["groups"], "digest");
        drop(&mut result["cases"], "details");
        project.write(&format!("{name}.json"), result.to_string());
    }
    project
        .run("report both.json --to 13.5")
        .exits(0)
        .says("2 ULP")
        .says("Registers were not measured");
    project.run("report old.json new.json --to 13.5").exits(3).says("has no values to compare");
    project.run("report both.json -o page.html").exits(0);
}

#[test]
fn a_report_of_shards_says_which_are_missing() {
    let project = Project::new();
    for name in ["a", "b"] {
        project.kernel(name, "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    }
    project.write("r.json", project.run("run --shard 1/2").exits(0).json.to_string());
    for format in ["text", "markdown", "html", "junit"] {
        project
            .run(&format!("report r.json --format {format}"))
            .exits(3)
            .says("shard 2/2 is missing");
    }
    assert!(project.run("report r.json --format junit").text.contains("<error"));
}

#[test]
fn a_programs_cost_is_measured_once_and_kept_in_the_cache() {
    let project = Project::new();
    let kernel = "__global__ void k(int* a) { volatile int b[64]; b[a[0]] = 1; b[a[1]] = 2; a[2] = b[a[3]]; }";
    project.write("main.cu", format!("{kernel}\nint main() {{ k<<<1, 1>>>(nullptr); }}"));
    let cells =
        || project.run(&format!("check main.cu {ONE_CELL} --executor none")).json["cells"].clone();
    let first = cells();
    assert_eq!((&first[1]["stack_bytes"], &first[1]["spill_bytes"]), (&256.into(), &0.into()));
    assert!(
        first[1]["registers"].as_u64() > Some(0)
            && first[1]["compile_seconds"].as_f64() > Some(0.0)
    );
    assert_eq!(cells(), first);
}

#[test]
fn failing_alike_on_both_releases_is_no_yes() {
    let project = on_two_releases();
    project.kernel("broken", "i32", "out[t] = ;", "", "expect = [0, 0, 0, 0]");
    project.write("r.json", project.run("run").json.to_string());
    project.run("report r.json --to 13.5").exits(3).says("Not known. Of 1 cell: 1 failing on both");
    project.run("report r.json --to 13.5 --format junit").says("<error");
}

#[test]
fn maths_results_join_a_report_and_count_in_its_answer() {
    let project = on_two_releases();
    project.kernel("k", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    project.write("r.json", project.run("run").json.to_string());
    project.run("math sqrtf --toolchain 13.5 --profile release --json m.json");
    let mut maths: Value = serde_json::from_str(&project.read("m.json")).unwrap();
    for (verdict, status) in [("pass", 0), ("mismatch", 1)] {
        maths["functions"][0]["verdict"] = verdict.into();
        project.write("m.json", maths.to_string());
        let report =
            |format| project.run(&format!("report m.json r.json --to 13.5 --format {format}"));
        report("html").exits(status).says("<svg").says("id=\"grid\"");
        let markdown = report("markdown");
        markdown.exits(status).says("## Maths functions");
        assert_eq!(markdown.text.contains("Not before a review."), status == 1);
        assert_eq!(
            junit(&report("junit").text)[1],
            ("sqrtf".into(), ["pass", "failure"][status as usize].into())
        );
        assert!(
            !project.run("report m.json --format html").exits(status).text.contains("id=\"grid\"")
        );
    }
}

/// A real result of a failing case, with `text` wherever a user's words can go, `copies` times over.
fn with_text(project: &Project, text: &str, copies: usize) {
    project.kernel("k", "i32", BY_PROFILE, "", "");
    let mut result = project.run("run").json;
    let (case, cells) = (result["cases"][0].clone(), result["cells"].clone());
    let (mut all_cases, mut all_cells) = (Vec::new(), Vec::new());
    for copy in 0..copies {
        let (mut case, name) = (case.clone(), format!("{copy}{text}"));
        (case["name"], case["about"]) = (name.clone().into(), text.into());
        all_cases.push(case);
        for (index, mut cell) in cells.as_array().unwrap().iter().cloned().enumerate() {
            for key in ["variant", "reason", "command", "gpu"] {
                cell[key] = text.into();
            }
            (cell["case"], cell["profile"]) = (name.clone().into(), text.into());
            cell["toolchain"] = format!("13.{index}").into();
            all_cells.push(cell);
        }
    }
    (result["cases"], result["cells"]) = (all_cases.into(), all_cells.into());
    project.write("odd.json", result.to_string());
}

#[test]
fn users_text_stays_text() {
    let project = Project::new();
    let odd =
        "<b id=\"x\">&amp;</script><!-- ]]> | [a](b) *c*\u{1b}[2J\r\u{202e}\u{ffff}\n```\n# d";
    with_text(&project, odd, 1);
    let mut maths = project.math("sqrtf --toolchain 13.0 --profile release").json;
    for key in ["function", "profile", "reason", "worst_input"] {
        maths["functions"][0][key] = odd.into();
    }
    maths["functions"][0]["verdict"] = "mismatch".into();
    project.write("m.json", maths.to_string());
    let report = |format: &str| {
        let ran = project.run(&format!("report odd.json m.json --format {format} -o out"));
        ran.exits(1);
        let text = project.read("out");
        assert!(!text.contains(['\u{1b}', '\r', '\u{202e}']), "{text}");
        text
    };
    report("text");
    assert!(junit(&report("junit"))[0].0.starts_with("0<b id=\"x\">&amp;</script><!-- ]]>"));

    let page = report("html");
    assert!(!page.contains("<b id") && !page.contains("<!--"));
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(panel(&page, "0<b id").contains("&amp;</script>"));

    use pulldown_cmark::{Event, Options, Parser, Tag};
    let markdown = report("markdown");
    let (mut titles, mut text) = (0, String::new());
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Link { .. } | Tag::Emphasis) => panic!("{event:?} in:\n{markdown}"),
            Event::Html(html) | Event::InlineHtml(html) => assert_eq!(&*html, "<br>"),
            Event::Start(Tag::Heading { level, .. }) => titles += usize::from(level as u8 == 1),
            Event::Start(Tag::TableCell) => text += "\t",
            Event::Text(words) => text += &words,
            _ => {}
        }
    }
    assert_eq!(titles, 1);
    assert!(text.contains("\t0<b id=\"x\">&amp;</script><!-- ]]> | [a](b) *c*"), "{text}");
}

#[test]
fn markdown_fits_a_job_summary_however_much_failed() {
    let project = Project::new();
    with_text(&project, &"<é>".repeat(100), 1500);
    project.run("report odd.json -o summary.md").exits(1);
    let summary = project.read("summary.md");
    assert!(summary.len() < 1 << 20);
    assert_in_order(&summary, &["New failures: 1500 cells", "The HTML report has the other rows"]);
}

#[test]
#[ignore = "needs chromium on PATH"]
fn a_browser_shows_the_chosen_cell_with_its_text_as_text() {
    let project = Project::new();
    with_text(&project, "<img src=x></script>", 1);
    project.run("report odd.json -o page.html").exits(1);
    let mut browser = project.program("chromium");
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom \
                 --disable-background-networking --disable-component-update --user-data-dir=browser";
    browser.args(flags.split(' '));
    browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let shown = Ran::of(browser.arg(format!("file://{}/page.html#cell-1", project.root.display())));
    shown.exits(0).says(">1 of 1 cases<").says("chosen\" href=\"#cell-1\"");
    shown.says("<pre class=\"\">&lt;img src=x&gt;&lt;/script&gt;</pre>");
}

#[test]
fn differing_from_the_new_release_is_no_fix_and_an_edit_no_new_failure() {
    let project = on_two_releases();
    project.kernel("k", "i32", "out[t] = __CUDACC_VER_MINOR__;", "", "");
    let ran = project.run("check cases --toolchain 13.0 --profile release --baseline 13.5");
    project.write("r.json", ran.gives(1, "mismatch pass").json.to_string());
    project.run("report r.json --to 13.5").exits(1).says("review. Of 1 cell: 1 far apart");

    let known = "expect = [0, 0, 0, 0]\n[[known_bug]]\nreleases = \"13.0..\"\nstage = \"cicc\"\nsymptom = \"mismatch\"";
    for (release, body) in [("13.0", "out[t] = 1;"), ("13.5", "out[t] = +1;")] {
        project.kernel("k", "i32", body, "", known);
        let ran = project.run(&format!("run --toolchain {release}"));
        project.write(&format!("{release}.json"), ran.gives(0, "known-bug").json.to_string());
    }
    project.run("report 13.0.json 13.5.json --to 13.5").exits(3).says("edited between the runs");
}

#[test]
fn maths_builds_are_paired_across_a_move() {
    let project = on_two_releases();
    project.kernel("k", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    project.write("r.json", project.run("run").json.to_string());
    project.run("math sqrtf --profile release --json m.json").exits(0);
    let measured: Value = serde_json::from_str(&project.read("m.json")).unwrap();
    for (verdicts, words) in [
        (["pass", "pass"], "give the same results"),
        (["mismatch", "mismatch"], "give the same results"),
        (["pass", "skipped"], "have 1 build not compared"),
    ] {
        let mut maths = measured.clone();
        (0..2).for_each(|side| maths["functions"][side]["verdict"] = verdicts[side].into());
        project.write("m.json", maths.to_string());
        project.run("report m.json r.json --to 13.5").exits(0).says(words);
    }
}
