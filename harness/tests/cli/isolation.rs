use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Project, SPIN, eventually, is_gone};

#[test]
fn a_kernel_that_hangs_or_faults_costs_only_its_own_cell() {
    let project = Project::new();
    project.kernel("a_hangs", "i32", SPIN, "timeout = 0.3", "expect = [0, 1, 2, 3]");
    project.kernel(
        "b_traps",
        "i32",
        "if (t == 2) __trap(); out[t] = t;",
        "",
        "expect = [0, 1, 2, 3]",
    );
    project.kernel("c_strays", "i32", "out[t + (1ll << 40)] = t;", "", "expect = [0, 1, 2, 3]");
    project.kernel("d_works", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    project.run("run --profile release").gives(1, "timeout fault fault pass");
}

#[test]
#[ignore = "slow"]
fn a_compiler_that_crashes_or_hangs_costs_only_its_own_cell() {
    let project = Project::new();
    project
        .faulty_ptxas("case \"$*\" in *' -O1'*) kill -SEGV $$;; *' -O2'*) exec sleep 600;; esac");
    project.kernel("k", "i32", "out[t] = t;", "compile_timeout = 4", "expect = [0, 1, 2, 3]");
    let ran = project.run("run --toolchain ./faulty --profile O0,O1,O2,release");
    ran.gives(1, "pass compiler-crash timeout pass")
        .says("ptxas died of SIGSEGV")
        .says("ptxas did not finish in 4s");
}

#[test]
fn ctrl_c_leaves_no_process_and_no_temporary_file() {
    let mut project = Project::new();
    project.faulty_ptxas("sleep 600 & echo $! > ../pid.tmp; mv ../pid.tmp ../pid; wait");
    project.kernel("k", "i32", "out[t] = t;", "", "expect = [0, 1, 2, 3]");
    std::fs::create_dir(project.root.join("tmp")).unwrap();
    project.env("TMPDIR", project.root.join("tmp"));
    let mut child = project
        .command("run --toolchain ./faulty --profile release")
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually("ptxas runs", || project.has("pid"));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    eventually("the compiler's child has gone", || is_gone(&project.read("pid")));
    assert_eq!(project.root.join("tmp").read_dir().unwrap().count(), 0);
}
