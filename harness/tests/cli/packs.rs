use crate::support::Project;

#[test]
fn a_pack_runs_without_sources_or_compilers_and_its_values_come_home() {
    let checkout = Project::new();
    checkout.kernel("fresh", "i32", "out[t] = 10 * t;", "", "");
    checkout.kernel("broken", "i32", "out[t] = ;", "", "expect = [0, 0, 0, 0]");
    checkout.run("pack -o all.pack").exits(0).says("2 built, 2 compile-error");

    let mut elsewhere = Project::named("packs-elsewhere");
    elsewhere.env("PATH", "/nonexistent");
    elsewhere.env("WARPDIFF_HOME", "/nonexistent");
    std::fs::copy(checkout.root.join("all.pack"), elsewhere.root.join("all.pack")).unwrap();
    std::fs::rename(checkout.root.join("cases"), checkout.root.join("away")).unwrap();
    elsewhere.run("run --pack all.pack").gives(1, "compile-error compile-error new new");
    elsewhere.run("run --pack all.pack broken --profile release").gives(1, "compile-error");
    elsewhere.run("run --pack all.pack --toolchain 12.9").exits(3).says("does not hold");
    assert_eq!(elsewhere.command("run --pack all.pack").output().unwrap().status.code(), Some(1));
    std::fs::rename(checkout.root.join("away"), checkout.root.join("cases")).unwrap();

    checkout.write("result.json", elsewhere.read("all.result.json"));
    checkout.run("accept --from result.json").exits(0).says("accepted fresh");
    checkout.run("run fresh").gives(0, "pass pass");
    checkout.kernel("fresh", "i32", "out[t] = 11 * t;", "", "");
    checkout.run("accept --from result.json").exits(1).says("edited since");
}

#[test]
fn a_pack_of_files_is_judged_as_check_would_and_damage_is_noticed() {
    let project = Project::new();
    project.kernel("k", "i32", "out[t] = t;", "", "");
    project.run("pack cases/k.toml --toolchain 13.0 --profile release -o k.pack").exits(0);
    project.run("run --pack k.pack").gives(0, "pass pass");
    let bytes = std::fs::read(project.root.join("k.pack")).unwrap();
    let mut flipped = bytes.clone();
    flipped[bytes.len() / 2] ^= 1;
    for damaged in [&bytes[..bytes.len() - 2], &bytes[..16], &flipped] {
        project.write("k.pack", damaged);
        project.run("run --pack k.pack").exits(2).says("damaged or cut short");
    }
    project.run("run --pack cases/k.toml").exits(2).says("not a warpdiff pack");
}

#[test]
fn a_pack_of_another_format_is_refused() {
    let project = Project::new();
    project.write("k.pack", "warpdiff pack 9\n");
    project.run("run --pack k.pack").exits(2).says("another version of warpdiff");
}
