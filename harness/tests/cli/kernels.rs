use crate::support::{ONE_CELL, Project};

fn project(source: &str, case: &str) -> Project {
    let project = Project::new();
    project.write("cases/k.cu", source);
    project.write("cases/k.toml", format!("sources = [\"k.cu\"]\n{case}"));
    project
}

fn launch(kernel: &str, args: &str) -> String {
    format!("[[launch]]\nkernel = \"{kernel}\"\ngrid = 1\nblock = 1\nargs = [{args}]\n")
}

#[test]
fn every_scalar_type_reaches_the_kernel() {
    let source = "#include <cuda_bf16.h>\n#include <cuda_fp16.h>
        __global__ void k(bool a, signed char b, unsigned char c, short d, unsigned short e, int f, unsigned g,
                          long long h, unsigned long long i, __half j, __nv_bfloat16 l, float m, double n, double* out) {
          const double all[] = {1.0 * a, 1.0 * b, 1.0 * c, 1.0 * d, 1.0 * e, 1.0 * f, 1.0 * g, 1.0 * h, 1.0 * i,
                                __half2float(j), __bfloat162float(l), m, n};
          for (int at = 0; at < 13; ++at) out[at] = all[at];
        }";
    let args = "true, -128, 255, { i16 = -2 }, 65535, -3, 0xffffffff, -4, 0x8000000000000000, 0.5, { bf16 = -1.5 }, { f32 = \"0x1.8p1\" }, 0.1, \"out\"";
    let expect = "[1, -128, 255, -2, 65535, -3, 4294967295, -4, \"0x1p63\", 0.5, -1.5, 3, 0.1]";
    project(
        source,
        &format!("{}[buffers.out]\ntype = \"f64\"\nexpect = {expect}", launch("k", args)),
    )
    .run("run")
    .gives(0, "pass pass");
}

#[test]
fn structs_raw_bytes_and_null_pointers_are_laid_out_as_c_does() {
    let source = "struct Inner { char c; double d; };
        struct Outer { short s; Inner inner; int* out; char last; };
        extern \"C\" __global__ void k(Outer o, uchar4 raw, const int* none, int n) {
          o.out[0] = o.s + o.inner.c + int(o.inner.d) + o.last;
          o.out[1] = raw.x * 10 + raw.w;
          o.out[2] = none ? 0 : n;
        }";
    let outer = "{ struct = [{ i16 = 1 }, { struct = [{ i8 = 20 }, { f64 = 300 }] }, \"out\", { i8 = 4 }] }";
    let case = launch("k", &format!("{outer}, {{ bytes = [1, 2, 3, 4] }}, \"null\", -7"));
    project(source, &format!("{case}[buffers.out]\ntype = \"i32\"\nexpect = [325, 14, -7]"))
        .run("run")
        .gives(0, "pass pass");
}

#[test]
fn templates_are_instantiated_however_they_are_spelled() {
    let source = "#include <cstdint>\nnamespace outer {
        template <class T, unsigned N> __global__ void k(T* out) { out[0] += sizeof(T) * N; }
        __global__ void plain(unsigned* out) { out[0] += 100; } }";
    let launches = ["outer::k<uint32_t, 4>", "outer::k<unsigned,1+1>", "plain"]
        .map(|name| launch(name, "\"out\""))
        .concat();
    let project = project(
        source,
        &format!("{launches}[buffers.out]\ntype = \"u32\"\nfill = 0\nexpect = [124]"),
    );
    project.run("run --profile debug,release,rdc,lto").gives(0, "pass pass pass pass");
}

#[test]
fn arguments_are_held_to_the_signature() {
    let source = "__global__ void k(float* out, int n) { *out = n; }
        extern \"C\" __global__ void c(float* out, float x) { *out = x; }
        __global__ void twice(float*) {}\n__global__ void twice(int*) {}";
    for (kernel, args, ty, complaint) in [
        ("k", "\"out\"", "f32", "takes 2 arguments, and `args` has 1"),
        ("k", "\"out\", { f32 = 1 }", "f32", "argument 2 is f32, but the parameter is `int`"),
        ("k", "\"out\", 1.5", "f32", "`1.5` is not a value of type i32"),
        ("k", "\"out\", 1", "f64", "a buffer of f64, but the parameter is `float*`"),
        ("k", "1, \"out\"", "f32", "argument 1 is 1, but the parameter is `float*`"),
        ("c", "\"out\", { i32 = 1 }", "f32", "argument 2 is i32, but the parameter is `.f32`"),
        ("c", "\"out\", { bytes = [1, 2] }", "f32", "has 2 bytes"),
        ("twice", "\"out\"", "f32", "could be any of `twice(float*)`, `twice(int*)`"),
        ("twise", "\"out\"", "f32", "did you mean `twice`?"),
    ] {
        let project = project(
            source,
            &format!("{}[buffers.out]\ntype = \"{ty}\"\nexpect = [1]", launch(kernel, args)),
        );
        project.run(&format!("check cases {ONE_CELL}")).gives(1, "compile-error").says(complaint);
    }
}

#[test]
fn three_dimensions_dynamic_shared_memory_and_printf() {
    let source = "#include <cstdio>
        __global__ void k(int* out) {
          extern __shared__ int cell[];
          const int t = threadIdx.x + 2 * (threadIdx.y + 2 * threadIdx.z), b = blockIdx.y + 2 * blockIdx.z;
          cell[t * 2000] = t;
          __syncthreads();
          if (t == 0) { out[b] = 10 * b + cell[14000]; printf(\"block %d: %.2f at %p\\n\", b, b / 4.0, out); }
        }";
    let case = "stdout = \"block 0: 0.0\\nblock 1: 0.25\\nblock 2: 0.5\\nblock 3: 0.75\\n\"\nignore = [' at 0x\\w+']
        [[launch]]\nkernel = \"k\"\ngrid = [1, 2, 2]\nblock = [2, 2, 2]\nshared_bytes = 65536\nargs = [\"out\"]
        [buffers.out]\ntype = \"i32\"\nexpect = [7, 17, 27, 37]";
    project(source, case).run("run").gives(0, "pass pass");
}

#[test]
fn generated_and_npy_inputs_arrive_and_a_changed_input_is_an_output() {
    let source = "__global__ void k(const short* a, const int* b, const float* c, const unsigned short* d, int* out) {
          out[0] = a[2]; out[1] = b[0] >= 5 && b[0] <= 6; out[2] = c[2] == 1.0f; out[3] = d[1];
        #ifndef __CUDACC_DEBUG__
          const_cast<short*>(a)[0] = CLOBBER;
        #endif
        }";
    let buffers = "[buffers]\na = { type = \"i16\", len = 3, range = { start = 4, step = -3 } }
        b = { type = \"i32\", len = 1, random = { seed = 1, min = 5, max = 6 } }
        c = { type = \"f32\", edges = true }\nd = { type = \"u16\", npy = \"d.npy\" }
        out = { type = \"i32\", expect = [-2, 1, 1, 513] }";
    for (clobber, status, verdicts) in [(4, 0, "pass pass"), (9, 1, "pass mismatch")] {
        let project = project(
            source,
            &format!(
                "flags = \"-DCLOBBER={clobber}\"\n{}{buffers}",
                launch("k", r#""a", "b", "c", "d", "out""#)
            ),
        );
        let header = "{'descr': '<u2', 'fortran_order': False, 'shape': (2,), }\n";
        project.write(
            "cases/d.npy",
            [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), &[0, 0, 1, 2]]
                .concat(),
        );
        project.run("check cases --toolchain 13.0 --profile debug,release").gives(status, verdicts);
    }
}

#[test]
fn ptx_links_with_cuda_and_too_new_ptx_is_a_skip() {
    let project = project(
        "extern \"C\" __device__ int seven();\n__global__ void k(int* out) { *out = seven(); }",
        "",
    );
    let ptx = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .func (.param .b32 r) seven() { st.param.b32 [r], 7; ret; }\n";
    project.write("cases/seven.ptx", ptx);
    project.write(
        "cases/k.toml",
        format!(
            "sources = [\"k.cu\", \"seven.ptx\"]\n{}[buffers.out]\ntype = \"i32\"\nexpect = [7]",
            launch("k", "\"out\"")
        ),
    );
    project.run("run --profile release,debug-opt,lto").gives(0, "pass pass skipped");
    project.write("cases/seven.ptx", ptx.replace("8.0", "99.0"));
    project.run("run --profile release").gives(3, "skipped").says("Unsupported .version");
}
