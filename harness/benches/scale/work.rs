//! The suites that are timed.

use crate::meter::Bench;

/// Each computes `y` from `x`, which is between 0.5 and 1.5.
const BODIES: [&str; 5] = [
    "y = x * x * x - 0.25f * x + 1;",
    "y = expf(-x) + 1 / x;",
    "for (int i = 0; i < 8; ++i) y = y * x / 4 + i;",
    "y = sqrtf(x) + atanf(x);",
    "y = (__float_as_uint(x) * 0x9e3779b1u >> 20) + 1;",
];

const PRINTER: &str = r#"
#include <cstdio>
#include <vector>
__global__ void k(float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = 0.5f + float(i) / n;
  if (i < n) out[i] = x * x * x - 0.25f * x + expf(-x);
}
int main() {
  std::vector<float> values(COUNT);
  float* out;
  cudaMalloc(&out, COUNT * sizeof(float));
  k<<<(COUNT + 255) / 256, 256>>>(out, COUNT);
  cudaMemcpy(values.data(), out, COUNT * sizeof(float), cudaMemcpyDeviceToHost);
  for (float value : values) printf("%.9gEND", value);
}
"#;

const THRUST: &str = r#"
#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>
struct Hash {
  __device__ unsigned operator()(unsigned i) const { return i * 0x9e3779b1u >> 8; }
};
int main() {
  thrust::device_vector<unsigned> keys(1 << 20);
  thrust::tabulate(keys.begin(), keys.end(), Hash());
  thrust::sort(keys.begin(), keys.end());
  thrust::inclusive_scan(keys.begin(), keys.end(), keys.begin());
  for (size_t i = 0; i < keys.size(); i += 1 << 15) printf("%u\n", unsigned(keys[i]));
}
"#;

pub fn configure(bench: &Bench, more: &str) {
    let nvcc = which::which("nvcc").expect("nvcc on PATH");
    bench.write("warpdiff.toml", &format!("toolchains = [{nvcc:?}]\n{more}"));
}

fn kernel(bench: &Bench, number: usize, body: &str, len: usize) {
    let scale = 1 + number;
    let source = format!(
        "__global__ void k(const float* in, float* out) {{\n  \
         const unsigned t = blockIdx.x * blockDim.x + threadIdx.x;\n  if (t >= {len}) return;\n  \
         float x = in[t], y = 0;\n  {body}\n  out[t] = y * {scale};\n}}\n"
    );
    let case = format!(
        "sources = [\"k{number}.cu\"]\n\
         launch = [{{ kernel = \"k\", grid = {}, block = 32, args = [\"in\", \"out\"] }}]\n\
         buffers.in = {{ type = \"f32\", len = {len}, random = {{ seed = {number}, min = 0.5, max = 1.5 }} }}\n\
         buffers.out = {{ type = \"f32\", len = {len} }}\n",
        len.div_ceil(32)
    );
    let stem = format!("cases/part{}/k{number}", number / 100);
    bench.write(&format!("{stem}.cu"), &source);
    bench.write(&format!("{stem}.toml"), &case);
}

/// Different small kernels, under `debug` and `release`.
pub fn cases(bench: &Bench, count: usize) {
    configure(bench, "profiles = [\"debug\", \"release\"]\n");
    (0..count).for_each(|number| kernel(bench, number, BODIES[number % BODIES.len()], 32));
}

/// One kernel with an input and an output of `len` floats, whose results depend on the float mode.
pub fn elements(bench: &Bench, len: usize) {
    configure(bench, "");
    kernel(bench, 1, BODIES[1], len);
}

/// The same with three different results, some so near zero that only the tolerance's floor admits them.
pub fn cancelling(bench: &Bench, len: usize) {
    configure(bench, "");
    kernel(bench, 1, "y = x * expf(x) - 2.5f / x;", len);
}

/// A kernel of `len` threads that the ptxas of 13.0 gets wrong.
pub fn finding(bench: &Bench, len: usize) {
    configure(bench, "profiles = [\"debug\", \"release\"]\n");
    let source = format!(
        "__global__ void k(const int* x, const int* y, const int* z, int* out) {{\n  \
         const unsigned t = blockIdx.x * blockDim.x + threadIdx.x;\n  \
         if (t < {len}) out[t] = max(max(-x[t], y[t]), z[t]);\n}}\n"
    );
    let input = |(seed, name)| {
        format!(
            "buffers.{name} = {{ type = 'i32', len = {len}, random = {{ seed = {seed}, min = -999, max = 999 }} }}\n"
        )
    };
    let case = format!(
        "sources = ['k0.cu']\n\
         launch = [{{ kernel = 'k', grid = {}, block = 32, args = ['x', 'y', 'z', 'out'] }}]\n\
         buffers.out = {{ type = 'i32', len = {len} }}\n{}",
        len.div_ceil(32),
        ["x", "y", "z"].into_iter().enumerate().map(input).collect::<String>()
    );
    bench.write("cases/k0.cu", &source);
    bench.write("cases/k0.toml", &case);
}

fn program(bench: &Bench, source: &str) {
    configure(bench, "");
    bench.write("cases/program.cu", source);
    bench.write("cases/program.toml", "sources = [\"program.cu\"]\n");
}

/// A program that prints `count` floats, which depend on the float mode, with `end` after each.
pub fn numbers(bench: &Bench, count: usize, end: &str) {
    program(bench, &PRINTER.replace("COUNT", &count.to_string()).replace("END", end));
}

pub fn thrust(bench: &Bench) {
    program(bench, THRUST);
}
