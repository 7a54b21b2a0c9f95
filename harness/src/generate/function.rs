//! The kernel that applies a function case's function to its inputs, in each shape.

use crate::suite::{Case, Function, KERNEL, Shape, Variant};
use crate::value::ScalarType;

/// How many rows the `constant` shape spells out. Each is a copy of the function to compile.
const CONSTANT_ROWS: usize = 48;

struct Writer<'a> {
    case: &'a Case,
    variant: &'a Variant,
    returns: &'a str,
    /// Each parameter's C++ type, and its name in the generated code.
    parameters: Vec<(&'a str, String)>,
}

/// The name and text of each file of a variant.
pub(super) fn files(case: &Case, function: &Function, variant: &Variant) -> Vec<(String, String)> {
    let (returns, types) = function.types.split_last().expect("a function has a result");
    let parameters = types
        .iter()
        .zip(case.buffers())
        .map(|(ty, buffer)| (ty.as_str(), format!("in_{}", buffer.name)));
    let writer = Writer { case, variant, returns, parameters: parameters.collect() };
    let name = |suffix: &str| format!("{}{suffix}.cu", variant.shape);
    match variant.shape {
        Shape::Separate => {
            let declaration = format!("__device__ {};\n", writer.call_signature());
            vec![
                (name(""), writer.head(false) + &declaration + &writer.kernel()),
                (name("_callee"), writer.head(true) + &writer.call()),
            ]
        }
        _ => vec![(name(""), writer.head(true) + &writer.call() + &writer.kernel())],
    }
}

impl Writer<'_> {
    fn list(&self, item: impl Fn(&str, &str) -> String) -> String {
        self.parameters.iter().map(|(ty, name)| item(ty, name)).collect::<Vec<_>>().join(", ")
    }

    fn head(&self, with_sources: bool) -> String {
        let uses = |ty| self.case.buffers().iter().any(|buffer| buffer.contents.ty() == ty);
        // NVRTC has no C library, and declares `printf` itself.
        let is_nvrtc = self.case.nvrtc;
        let headers = [
            ("stdint.h", !is_nvrtc),
            ("stdio.h", self.variant.shape == Shape::Printf && !is_nvrtc),
            ("cuda_fp16.h", uses(ScalarType::F16)),
            ("cuda_bf16.h", uses(ScalarType::Bf16)),
        ];
        let mut text = format!(
            "// Written by warpdiff: `{}` in the shape `{}`.\n",
            self.variant.callee, self.variant.shape
        );
        text.extend(
            headers
                .iter()
                .filter(|(_, is_used)| *is_used)
                .map(|(name, _)| format!("#include <{name}>\n")),
        );
        text + &if with_sources { super::includes(self.case) } else { String::new() } + "\n"
    }

    fn call_signature(&self) -> String {
        format!("{} warpdiff_call({})", self.returns, self.list(|ty, name| format!("{ty} {name}")))
    }

    /// `warpdiff_call`, and what the shape needs to reach it.
    fn call(&self) -> String {
        let (callee, returns, signature) =
            (&self.variant.callee, self.returns, self.call_signature());
        let (types, names) =
            (self.list(|ty, _| ty.to_owned()), self.list(|_, name| name.to_owned()));
        let check = format!(
            "// The case's signature must be the function's, or arguments would be converted unseen.\n\
             using warpdiff_type = {returns} (*)({types});\n\
             __device__ inline void warpdiff_check_signature() {{ (void)sizeof(static_cast<warpdiff_type>({callee})); }}\n\n"
        );
        let body = format!("{{ return {callee}({names}); }}\n");
        check
            + &match self.variant.shape {
                Shape::Inline | Shape::Constant | Shape::Divergent | Shape::Printf => {
                    format!("__device__ __forceinline__ {signature} {body}")
                }
                Shape::Noinline | Shape::Separate => {
                    // With no effect of its own, a call whose result is known would be dropped.
                    format!(
                        "__device__ __noinline__ {signature} {}",
                        body.replacen('{', "{ asm volatile(\"\");", 1)
                    )
                }
                Shape::Pointer => format!(
                    "__device__ {signature} {body}__device__ volatile warpdiff_type warpdiff_pointer = warpdiff_call;\n"
                ),
                Shape::Virtual => format!(
                    "struct warpdiff_base {{\n  __device__ virtual {signature} = 0;\n}};\n\
                     struct warpdiff_derived : warpdiff_base {{\n  __device__ {signature} override {body}}};\n"
                ),
            }
    }

    fn kernel(&self) -> String {
        let row = self.list(|_, name| format!("{name}[i]"));
        let body = match self.variant.shape {
            Shape::Inline | Shape::Noinline | Shape::Separate => format!("result[i] = warpdiff_call({row});"),
            Shape::Pointer => format!("result[i] = warpdiff_pointer({row});"),
            Shape::Virtual => format!(
                "warpdiff_derived object;\n  warpdiff_base* volatile hidden = &object;\n  result[i] = hidden->warpdiff_call({row});"
            ),
            Shape::Printf => format!(
                "const {} value = warpdiff_call({row});\n  if (zero) printf(\"{}%g\\n\", {}, double(value));\n  result[i] = value;",
                self.returns,
                "%g ".repeat(self.parameters.len()),
                self.list(|_, name| format!("double({name}[i])")),
            )
            .replace("double(", if self.has_halves() { "(double)float(" } else { "double(" }),
            Shape::Divergent => format!(
                "// Neighbouring lanes make the call on different turns, and leave the loop apart.\n  \
                 for (unsigned turn = zero;; ++turn) {{\n    asm volatile(\"\" : \"+r\"(turn));\n    \
                 if (turn == i * 0x9e3779b9u >> 30) result[i] = warpdiff_call({row});\n    \
                 if (turn >= 3 + i % 3) break;\n  }}"
            ),
            Shape::Constant => format!("switch (i) {{\n{}    default: result[i] = warpdiff_call({row});\n  }}", self.constant_rows()),
        };
        let launch = &self.case.kernel().expect("a function case has a kernel").launches[0];
        let has_spare_threads =
            (launch.grid[0] * launch.block[0]) as usize > self.case.buffers()[0].contents.count();
        let guard = if has_spare_threads { "  if (i >= count) return;\n" } else { "" };
        let bits = "template <class T>\n__device__ __forceinline__ T warpdiff_bits(unsigned long long bits) {\n  \
                    T value;\n  memcpy(&value, &bits, sizeof value);\n  return value;\n}\n\n";
        format!(
            "\n{}__global__ void {KERNEL}({}, {}* result, unsigned count, unsigned zero) {{\n  \
             const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n{guard}  {body}\n}}\n",
            if self.variant.shape == Shape::Constant { bits } else { "" },
            self.list(|ty, name| format!("const {ty}* {name}")),
            self.returns,
        )
    }

    fn has_halves(&self) -> bool {
        self.case
            .buffers()
            .iter()
            .any(|buffer| buffer.contents.ty().is_float() && buffer.contents.ty().size() == 2)
    }

    fn constant_rows(&self) -> String {
        let inputs: Vec<_> =
            self.case.buffers().iter().filter_map(|buffer| buffer.contents.given()).collect();
        let count = inputs[0].len();
        // An odd step meets every edge value, since their number is a power of two.
        let step = if count <= CONSTANT_ROWS { 1 } else { count.div_ceil(CONSTANT_ROWS) | 1 };
        let row = |index: usize| {
            let pairs = || self.parameters.iter().zip(&inputs);
            let constants: Vec<_> = pairs()
                .map(|((ty, _), input)| format!("warpdiff_bits<{ty}>({:#x})", input.get(index)))
                .collect();
            let shown: Vec<_> =
                pairs().map(|(_, input)| input.ty().show(input.get(index))).collect();
            format!(
                "    case {index}: result[i] = warpdiff_call({}); break;  // {}\n",
                constants.join(", "),
                shown.join(", ")
            )
        };
        (0..count).step_by(step).map(row).collect()
    }
}
