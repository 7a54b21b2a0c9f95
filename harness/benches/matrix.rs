//! Times one matrix under warpdiff, under LLVM lit, and as a loop that only compiles.
//!
//! It needs a GPU, and `nvcc` and `lit` on PATH: `cargo bench --bench matrix [-- ROUNDS]`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const PROFILES: [&str; 10] = [
    "-G",
    "-Xptxas -O0",
    "-Xptxas -O1",
    "-Xptxas -O2",
    "-Xptxas -O3",
    "-Xptxas -O0 -fmad=false",
    "-Xptxas -O3 -fmad=false",
    "-Xptxas -O1 -use_fast_math",
    "-Xptxas -O2 -use_fast_math",
    "-Xptxas -O3 -use_fast_math",
];

/// The same profiles as four front ends, each with its runs of ptxas.
const STAGES: [(&str, &[&str]); 4] = [
    ("-G", &["-g --dont-merge-basicblocks --return-at-end"]),
    ("-fmad=true", &["-O0", "-O1", "-O2", "-O3"]),
    ("-fmad=false", &["-O0 --fmad false", "-O3 --fmad false"]),
    ("-use_fast_math", &["-O1", "-O2", "-O3"]),
];

/// Each computes `y` from `x`, which is between 0.5 and 1.5.
const BODIES: [&str; 12] = [
    "y = asinh(sqrt(3.0) * sin(double(x)));",
    "for (int i = 0; i < 200; ++i) y += (1 / x + x * x) * expf(-x * i / 100);",
    "y = acosf(x / 2);",
    "y = j0f(x);",
    "y = cyl_bessel_i0(double(x));",
    "for (int i = 0; i < 16; ++i) y = y * x / 2 + i;",
    "y = powf(x, 2.5f) + logf(x + 1);",
    "y = tanhf(x) * erff(x);",
    "y = atan2f(x, 2.0f) + sqrtf(x);",
    "y = x; for (int gap = 16; gap; gap /= 2) y += __shfl_xor_sync(~0u, y, gap);",
    "__shared__ float s[256]; s[t] = x; __syncthreads(); y = s[255 - t] * x + s[t / 2];",
    "unsigned h = __float_as_uint(x); for (int i = 0; i < 8; ++i) h = (h ^ h >> 15) * 0x2c1b3c6du; y = h % 1000 + 1;",
];

/// What lit needs round a kernel to make a program of it.
const MAIN: &str = r#"
#include <cstdio>
int main() {
  float values[256], *in, *out;
  for (int i = 0; i < 256; ++i) values[i] = 0.5f + i / 256.0f;
  cudaMalloc(&in, sizeof values);
  cudaMalloc(&out, sizeof values);
  cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
  k<<<1, 256>>>(in, out);
  if (cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost)) return 1;
  for (float value : values) printf("%a\n", value);
}
"#;

const CASE: &str = r#"
[[launch]]
kernel = "k"
grid = 1
block = 256
args = ["in", "out"]

[buffers]
in = { type = "f32", len = 256, range = { start = 0.5, step = 0.00390625 } }
out = { type = "f32", len = 256 }
"#;

const LIT_CONFIG: &str = "import lit.formats
config.name = 'matrix'
config.test_format = lit.formats.ShTest()
config.suffixes = ['.test']
";

struct Bench {
    root: tempfile::TempDir,
    nvcc: PathBuf,
    arch: String,
    kernels: usize,
}

impl Bench {
    /// Writes the kernels in each tool's form, and records their snapshots.
    fn new(kernels: usize) -> Bench {
        let query = ["--query-gpu=compute_cap", "--format=csv,noheader", "--id=0"];
        let capability = Command::new("nvidia-smi")
            .args(query)
            .output()
            .expect("the benchmark needs a GPU")
            .stdout;
        let arch = format!("sm_{}", String::from_utf8_lossy(&capability).trim().replace('.', ""));
        let nvcc = which::which("nvcc").expect("nvcc on PATH");
        let bench = Bench { root: tempfile::tempdir().unwrap(), nvcc, arch, kernels };

        let names: Vec<String> = (1..PROFILES.len()).map(|index| format!("p{index}")).collect();
        let tables = names
            .iter()
            .zip(&PROFILES[1..])
            .map(|(name, flags)| format!("profile.{name}.flags = \"{flags}\"\n"));
        let selected = [&["debug".to_owned()][..], &names].concat();
        bench.write(
            "warpdiff.toml",
            &format!(
                "toolchains = [{:?}]\nprofiles = {selected:?}\n{}",
                bench.nvcc,
                tables.collect::<String>()
            ),
        );
        bench.write("lit/lit.cfg", LIT_CONFIG);
        for kernel in 0..kernels {
            let (body, scale) = (BODIES[kernel % BODIES.len()], 1 + kernel / BODIES.len());
            let source = format!(
                "__global__ void k(const float* in, float* out) {{\n  const int t = threadIdx.x;\n  \
                 float x = in[t], y = 0;\n  {body}\n  out[t] = y * {scale};\n}}\n"
            );
            bench.write(&format!("cases/k{kernel}.cu"), &source);
            bench.write(
                &format!("cases/k{kernel}.toml"),
                &format!("sources = [\"k{kernel}.cu\"]\n{CASE}"),
            );
            bench.write(&format!("lit/k{kernel}.cu"), &(source + MAIN));
            for (index, flags) in PROFILES.iter().enumerate() {
                let build = format!(
                    "RUN: {} -arch={} {flags} %S/k{kernel}.cu -o %t",
                    bench.nvcc.display(),
                    bench.arch
                );
                bench.write(
                    &format!("lit/k{kernel}-{index}.test"),
                    &format!("{build}\nRUN: %t > %t.out\n"),
                );
            }
        }
        bench.warpdiff(&["run"]).stdout(Stdio::null()).status().unwrap();
        time(bench.warpdiff(&["accept"]));
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .args(args)
            .current_dir(self.root.path())
            .env_remove("CI")
            .env("WARPDIFF_CACHE", self.path("cache"));
        command
    }

    fn warpdiff(&self, args: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_warpdiff"), args)
    }

    /// The other tools are told the architecture too.
    fn run(&self) -> Command {
        self.warpdiff(&["run", "--executor", "gpu", "--arch", &self.arch])
    }

    fn cold(&self) -> f64 {
        fs::remove_dir_all(self.path("cache")).unwrap();
        time(self.run())
    }

    fn lit(&self) -> f64 {
        time(self.command("lit", &["-j", &cores(), "lit"]))
    }

    /// Runs the shell commands that `job` gives for each kernel, on every core.
    fn parallel(&self, job: impl Fn(&str) -> Vec<String>) -> f64 {
        let jobs: Vec<String> =
            (0..self.kernels).flat_map(|kernel| job(&format!("k{kernel}"))).collect();
        self.write("jobs", &jobs.join("\n"));
        time(self.command("xargs", &["-a", "jobs", "-d", "\n", "-n1", "-P", &cores(), "sh", "-ec"]))
    }

    fn compile_only(&self) -> f64 {
        let nvcc = format!("exec {} -cubin -arch={}", self.nvcc.display(), self.arch);
        self.parallel(|k| {
            PROFILES
                .iter()
                .enumerate()
                .map(|(index, flags)| format!("{nvcc} {flags} cases/{k}.cu -o {k}-{index}.cubin"))
                .collect()
        })
    }

    /// The compiler runs that no tool can avoid, and nothing else.
    fn compilers_alone(&self) -> f64 {
        let (nvcc, arch) = (self.nvcc.display(), &self.arch);
        let ptxas = self.nvcc.with_file_name("ptxas");
        let job = |k: &str, (front, backs): &(&str, &[&str])| {
            let backs = backs.iter().map(|back| {
                format!(
                    "; {} -arch={arch} {back} {k}{front}.ptx -o {k}{front}.cubin",
                    ptxas.display()
                )
            });
            format!("{nvcc} -ptx -arch={arch} {front} cases/{k}.cu -o {k}{front}.ptx")
                + &backs.collect::<String>()
        };
        self.parallel(|k| STAGES.iter().map(|stages| job(k, stages)).collect())
    }

    /// The sum of the peak resident memory of warpdiff and its worker, in MB.
    fn peak_memory(&self) -> u64 {
        let mut child = self.run().stdout(Stdio::null()).spawn().unwrap();
        let (id, mut peaks) = (child.id().to_string(), std::collections::HashMap::new());
        while child.try_wait().unwrap().is_none() {
            for entry in fs::read_dir("/proc").unwrap().flatten() {
                let status = fs::read_to_string(entry.path().join("status")).unwrap_or_default();
                let field = |name| {
                    status
                        .lines()
                        .find_map(|line| line.strip_prefix(name)?.split_whitespace().next())
                };
                // Until a child starts its own program, it shows its parent's memory.
                let is_worker = field("PPid:") == Some(&id) && field("Name:") == Some("exe");
                if let Some(kilobytes) =
                    field("VmHWM:").filter(|_| field("Pid:") == Some(&id) || is_worker)
                {
                    peaks.insert(entry.file_name(), kilobytes.parse::<u64>().unwrap());
                }
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        peaks.values().sum::<u64>() * 1024 / 1_000_000
    }
}

fn cores() -> String {
    std::thread::available_parallelism().unwrap().to_string()
}

fn time(mut command: Command) -> f64 {
    let started = Instant::now();
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}:\n{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
    started.elapsed().as_secs_f64()
}

fn median(name: &str, mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    let median = times[times.len() / 2];
    println!("{name:32} {median:6.2} s   of {times:.2?}");
    median
}

fn main() {
    // `cargo test --benches` runs this too, without `--bench`.
    if !std::env::args().any(|arg| arg == "--bench") {
        return;
    }
    let rounds = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(5);
    let bench = Bench::new(BODIES.len());
    println!("120 cells for {} on {} cores, with {}", bench.arch, cores(), bench.nvcc.display());
    let (cold, compile_only) = (0..rounds).map(|_| (bench.cold(), bench.compile_only())).unzip();
    let cold = median("warpdiff, cold cache", cold);
    let compile_only = median("nvcc -cubin, running nothing", compile_only);
    median(
        "the shared compiler runs alone",
        (0..rounds).map(|_| bench.compilers_alone()).collect(),
    );
    let lit = median("lit, an executable per cell", vec![bench.lit()]);
    println!(
        "warpdiff is {:.1}x lit and {:.2}x the compile-only loop",
        lit / cold,
        compile_only / cold
    );

    let bench = Bench::new(100);
    median("warpdiff, 1,000 cells, warm", (0..rounds).map(|_| time(bench.run())).collect());
    println!("peak memory of warpdiff and its worker: {} MB", bench.peak_memory());
}
