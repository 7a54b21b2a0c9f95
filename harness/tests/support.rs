//! Drives the `warpdiff` binary in a folder of its own, with real nvcc.

// Each test target uses its own part of this.
#![allow(dead_code)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_warpdiff");
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// One cell, for tests that are not about the matrix.
pub const ONE_CELL: &str = "--toolchain 13.0 --profile release";
pub const AS_USER: &str = "WARPDIFF_TEST_AS_USER";
/// The baseline and one other.
pub const TWO_CELLS: &str = "--toolchain 13.0 --profile debug,release";

/// A kernel body that gives 1 under `-G` and 2 elsewhere, as a miscompile would.
pub const BY_PROFILE: &str = "#ifdef __CUDACC_DEBUG__\n out[t] = 1;\n#else\n out[t] = 2;\n#endif";

/// A kernel body that spins, and leaves by itself after 20 seconds so that it cannot wedge a card.
pub const SPIN: &str = "unsigned long long start, now;
  asm volatile(\"mov.u64 %0, %%globaltimer;\" : \"=l\"(start));
  do { asm volatile(\"mov.u64 %0, %%globaltimer;\" : \"=l\"(now)); } while (now - start < 20000000000ull);
  out[t] = t;";

/// A program that prints 0 and exits 0 if all its CUDA calls fail.
pub const HEEDLESS: &str = r#"#include <stdio.h>
__global__ void k(int* p) { *p = 7; }
int main() {
  int *p = nullptr, n = 0;
  cudaMalloc(&p, 4);
  k<<<1, 1>>>(p);
  cudaMemcpy(&n, p, 4, cudaMemcpyDeviceToHost);
  cudaGetLastError();
  printf("%d\n", n);
}"#;
/// A case that builds it as `app/main.cu`, and would take its zero for right.
pub const HEEDLESS_CASE: &str = r#"project = "../app"
build = "nvcc main.cu"
run = "./a.out"
stdout = "0\n"
profiles = "debug""#;

/// The nvcc of a release, installed first if need be.
pub fn nvcc(release: &str) -> PathBuf {
    let find = || {
        let list = tempfile::NamedTempFile::new().unwrap();
        Command::new(BINARY)
            .args(["toolchain", "list", "--json"])
            .arg(list.path())
            .output()
            .unwrap();
        let found: Vec<Value> = serde_json::from_reader(list).unwrap();
        let entry = found
            .into_iter()
            .find(|entry| entry["release"].as_str().unwrap().starts_with(release))?;
        Some(PathBuf::from(entry["nvcc"].as_str().unwrap()))
    };
    find().unwrap_or_else(|| {
        assert!(
            Command::new(BINARY)
                .args(["toolchain", "install", release])
                .status()
                .unwrap()
                .success()
        );
        find().unwrap()
    })
}

/// Whether 12.x can be installed here.
pub fn has_conda() -> bool {
    ["micromamba", "mamba", "conda"].iter().any(|client| which::which(client).is_ok())
}

/// A `PATH` that has CMake on it, from pip if the machine has none.
pub fn path_with_cmake() -> String {
    let (path, own) = (std::env::var("PATH").unwrap(), Path::new(SCRATCH).join("cmake"));
    let bin = own.join("cmake/data/bin");
    if which::which("cmake").is_err() && !bin.exists() {
        let install = ["install", "--quiet", "cmake==3.31.6", "--target"];
        assert!(Command::new("pip3").args(install).arg(own).status().unwrap().success());
    }
    format!("{path}:{}", bin.display())
}

pub struct Project {
    pub root: PathBuf,
    env: Vec<(String, String)>,
}

impl Project {
    /// An empty folder named for the running test. The name is stable, so that builds are cached.
    pub fn new() -> Project {
        Project::named(std::thread::current().name().unwrap())
    }

    pub fn named(name: &str) -> Project {
        static NVCC: LazyLock<PathBuf> = LazyLock::new(|| nvcc("13.0"));
        LazyLock::force(&NVCC);
        let root = Path::new(SCRATCH).join(name.replace("::", "-"));
        let _ = fs::remove_dir_all(&root);
        fs::create_dir_all(&root).unwrap();
        let project = Project { root, env: Vec::new() };
        // Without this, the repository's own suite would be the nearest.
        project.write(
            "warpdiff.toml",
            "toolchains = [\"13.0\"]\nprofiles = [\"debug\", \"release\"]\n",
        );
        project
    }

    pub fn env(&mut self, name: &str, value: impl AsRef<Path>) {
        self.env.push((name.to_owned(), value.as_ref().display().to_string()));
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    /// Copies one of the repository's examples here.
    pub fn example(&self, name: &str) {
        let from = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name).join(".");
        assert!(self.program("cp").arg("-r").arg(from).arg(".").status().unwrap().success());
    }

    /// Writes `cases/NAME.toml` and its source, for one launch of `k(TYPE* out)` by four threads.
    pub fn kernel(&self, name: &str, ty: &str, body: &str, keys: &str, out_keys: &str) {
        let c_type = if ty == "f32" { "float" } else { "int" };
        self.write(
            &format!("cases/{name}.cu"),
            format!(
                "__global__ void k({c_type}* out) {{\n  const int t = threadIdx.x;\n  {body}\n}}\n"
            ),
        );
        let launch = "[[launch]]\nkernel = \"k\"\ngrid = 1\nblock = 4\nargs = [\"out\"]";
        let case = format!(
            "sources = [\"{name}.cu\"]\n{keys}\n{launch}\n[buffers.out]\ntype = \"{ty}\"\nlen = 4\n{out_keys}\n"
        );
        self.write(&format!("cases/{name}.toml"), case);
    }

    /// The `check` of a project that runs `script` on any machine. `$DEBUG` is 1 in its second cell.
    pub fn as_program(&self, script: &str) -> String {
        self.write("flag.cu", "#ifdef __CUDACC_DEBUG__\nint is_debug;\n#endif\n");
        self.script(
            "program",
            &format!("DEBUG=$(grep -q is_debug flag.o && echo 1 || echo 0)\n{script}"),
        );
        "check --build 'nvcc -c flag.cu' --run ./program --toolchain 13.0 --profile debug"
            .to_owned()
    }

    /// A toolchain in `faulty/` that is 13.0, except that its ptxas first runs `sabotage`.
    pub fn faulty_ptxas(&self, sabotage: &str) {
        let real = nvcc("13.0");
        self.script("faulty/bin/nvcc", &format!("exec '{}' \"$@\"", real.display()));
        self.script(
            "faulty/bin/ptxas",
            &format!(
                "[ \"$1\" = --version ] || {{ :\n{sabotage}\n}}\nexec '{}' \"$@\"",
                real.with_file_name("ptxas").display()
            ),
        );
    }

    /// This executable as a user's test target, which its `main` becomes if [`AS_USER`] is set.
    pub fn test_target(&self, args: &[&str]) -> Command {
        let mut command = self.program(std::env::current_exe().unwrap());
        command.args(args).env(AS_USER, "1").env("CARGO_MANIFEST_DIR", &self.root);
        command.env_remove("NEXTEST").env_remove("NEXTEST_RUN_ID");
        command
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).env("CI", "false").env("NO_COLOR", "1");
        command
            .env("WARPDIFF_CACHE", Path::new(SCRATCH).join("cache"))
            .envs(self.env.iter().cloned());
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(shlex::split(line).unwrap());
        command
    }

    /// Runs `warpdiff LINE`, with `--json` for the commands that judge.
    pub fn run(&self, line: &str) -> Ran {
        let json = self.root.join(".result.json");
        let _ = fs::remove_file(&json);
        let line = match line.split_once(' ').unwrap_or((line, "")) {
            (verb @ ("run" | "check" | "explain"), rest) => {
                format!("{verb} --json .result.json {rest}")
            }
            _ => line.to_owned(),
        };
        let ran = Ran::of(&mut self.command(&line));
        Ran {
            json: fs::read(json)
                .map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap()),
            ..ran
        }
    }
}

pub struct Ran {
    pub status: i32,
    pub text: String,
    pub json: Value,
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Ran { status: output.status.code().unwrap(), text, json: Value::Null }
    }

    /// One field of every cell, in order.
    pub fn column(&self, field: &str) -> Vec<&str> {
        let cells =
            self.json["cells"].as_array().unwrap_or_else(|| panic!("no result:\n{}", self.text));
        cells.iter().map(|cell| cell[field].as_str().unwrap_or_default()).collect()
    }

    /// Asserts the verdicts, given with spaces between, and the exit status that goes with them.
    #[track_caller]
    pub fn gives(&self, status: i32, verdicts: &str) -> &Ran {
        assert_eq!(self.column("verdict").join(" "), verdicts, "\n{}", self.text);
        self.exits(status)
    }

    /// Asserts an explanation's findings, each as its cause and its stage, with commas between.
    #[track_caller]
    pub fn finds(&self, findings: &str) -> &Ran {
        let found = self.json["findings"]
            .as_array()
            .unwrap_or_else(|| panic!("no findings:\n{}", self.text));
        let tell = |finding: &Value| {
            ["cause", "stage"]
                .iter()
                .filter_map(|field| finding[field].as_str())
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(
            found.iter().map(tell).collect::<Vec<_>>().join(", "),
            findings,
            "\n{}",
            self.text
        );
        self
    }

    #[track_caller]
    pub fn exits(&self, status: i32) -> &Ran {
        assert_eq!(self.status, status, "\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Ran {
        assert!(self.text.contains(words), "{words:?} is not in:\n{}", self.text);
        self
    }
}

/// Waits up to a minute for `condition`.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(20));
    assert!((0..3000).any(|_| condition() || (pause(), false).1), "waited in vain until {what}");
}

/// Whether a process has ended, reaped or not.
pub fn is_gone(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .map_or(true, |stat| stat.contains(") Z"))
}

/// Lists functions that take a `Project` as libtest-mimic trials.
#[macro_export]
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$(libtest_mimic::Trial::test(stringify!($test), || {
            $test(Project::named(stringify!($test)));
            Ok(())
        })),*]
    };
}

impl Project {
    /// Runs `warpdiff math LINE`, with its result in `.math.json`.
    pub fn math(&self, line: &str) -> Ran {
        let _ = fs::remove_file(self.root.join(".math.json"));
        let ran = self.run(&format!("math --json .math.json {line}"));
        let json = self.has(".math.json").then(|| self.read(".math.json").parse().unwrap());
        Ran { json: json.unwrap_or_default(), ..ran }
    }
}

/// One field of every entry in the result of `math`, in order.
pub fn field(ran: &Ran, name: &str) -> Vec<Value> {
    let entries = ran.json["functions"].as_array();
    let entries = entries.unwrap_or_else(|| panic!("no result:\n{}", ran.text));
    entries.iter().map(|entry| entry[name].clone()).collect()
}
