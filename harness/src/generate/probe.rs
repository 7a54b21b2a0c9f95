//! Headers that change one thing about a source, to see whether that thing matters.

/// The functions that `-use_fast_math` turns into intrinsics, without their `f`, and their parameters.
pub const INTRINSICS: [(&str, &str); 11] = [
    ("sin", "float a"),
    ("cos", "float a"),
    ("tan", "float a"),
    ("tanh", "float a"),
    ("sincos", "float a, float* b, float* c"),
    ("log", "float a"),
    ("log2", "float a"),
    ("log10", "float a"),
    ("exp", "float a"),
    ("exp10", "float a"),
    ("pow", "float a, float b"),
];

/// Makes device code use the intrinsic for one function, under its C name and its C++ one.
pub fn intrinsic_header((name, parameters): (&str, &str)) -> String {
    let arguments = parameters.replace("float* ", "").replace("float ", "");
    format!(
        "// Written by warpdiff: `{name}f` as -use_fast_math has it, and no other change.
#ifdef __CUDA_ARCH__
#include <cmath>
__host__ __device__ inline auto warpdiff_{name}f({parameters}) {{ return __{name}f({arguments}); }}
__host__ __device__ inline auto warpdiff_{name}({parameters}) {{ return __{name}f({arguments}); }}
template <class... T> __host__ __device__ auto warpdiff_{name}(T... all) {{ return {name}(all...); }}
namespace std {{ using ::warpdiff_{name}; using ::warpdiff_{name}f; }}
#define {name}f(...) warpdiff_{name}f(__VA_ARGS__)
#define {name}(...) warpdiff_{name}(__VA_ARGS__)
#endif
"
    )
}

/// Takes back what a source promises about its memory, which no check can hold it to. CUDA's own
/// headers declare `__ldg`, so that is touched only on request.
pub fn promiseless_header(with_ldg: bool) -> String {
    let ldg = if with_ldg { "#define __ldg(address) (*(address))\n" } else { "" };
    format!(
        "// Written by warpdiff.\n#undef __restrict__\n#define __restrict__\n#define __restrict\n{ldg}"
    )
}
