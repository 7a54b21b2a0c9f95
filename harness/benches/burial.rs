//! Buries two real bugs in other code, all of which runs and reaches the output.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

const BYTESWAP: &str = include_str!("../../kernels/known/shared_byteswap.cu");
const MULWIDE: &str = include_str!("../../kernels/known/mulwide_mulhi.ptx");

/// A case file for `source`, whose kernel `k(in, out)` may leave parts of `out` unwritten.
pub fn case_file(source: &str, keys: &str) -> String {
    format!(
        "sources = [\"{source}\"]\n{keys}\n\
         launch = [{{ kernel = \"k\", grid = 1, block = 32, args = [\"in\", \"out\"] }}]\n\
         buffers.in = {{ type = \"u32\", len = 128, random = {{ seed = 1 }} }}\n\
         buffers.out = {{ type = \"u32\", len = 2048, partial = true }}\n"
    )
}

struct Dice(Xoshiro256PlusPlus);

impl Dice {
    fn new() -> Dice {
        Dice(Xoshiro256PlusPlus::seed_from_u64(1))
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    /// One of the last few of `count` values, so that chains of uses form.
    fn recent(&mut self, count: usize) -> usize {
        count - 1 - self.below(count.min(4))
    }
}

fn helper(number: usize, dice: &mut Dice) -> String {
    let (odd, shift) = (2 * dice.below(1 << 20) + 1, 1 + dice.below(15));
    let body = match number % 4 {
        0 => format!("x ^= x >> {shift};\n  x *= {odd}u;\n  x += y;\n  return x ^ (x >> 16);"),
        1 => format!(
            "unsigned sum = y;\n  for (int i = 0; i < 3; ++i) {{\n    sum += (x >> i) & {odd}u;\n  }}\n  return sum;"
        ),
        2 => format!(
            "if (x < y) {{\n    return y - x + {odd}u;\n  }}\n  const unsigned gap = x - y;\n  return gap << {shift} | __popc(gap);"
        ),
        _ => format!(
            "const unsigned low = min(x, y), high = max(x, y);\n  const unsigned mixed = step{}(low, high % {odd}u);\n  return mixed + __clz(high);",
            dice.below(number)
        ),
    };
    format!("__device__ unsigned step{number}(unsigned x, unsigned y) {{\n  {body}\n}}\n")
}

/// `shared_byteswap`, with `helpers` more functions, and twice as many calls of them around its own code.
pub fn shared_byteswap(helpers: usize) -> String {
    let mut dice = Dice::new();
    let mut text: String = (0..helpers).map(|number| helper(number, &mut dice)).collect();
    let mut values = 0;
    for line in BYTESWAP.lines().filter(|line| !line.starts_with("//")) {
        text += &format!("{line}\n");
        if line.contains("threadIdx") {
            text += "  unsigned h0 = in[t], h1 = in[64 + t];\n";
            values = 2;
        }

        // Other stores between the updates of the vector would stop their merging, and so the bug.
        let is_gap =
            ["threadIdx", "};", "__shared__", "v->w"].iter().any(|mark| line.contains(mark));
        for _ in 0..if is_gap { helpers / 2 } else { 0 } {
            let (a, b, step) = (dice.recent(values), dice.recent(values), dice.below(helpers));
            text += &format!("  unsigned h{values} = step{step}(h{a}, h{b} + {values}u);\n");
            text += &match dice.below(3) {
                0 => format!("  if (h{a} & 4) {{\n    h{values} ^= h{b} >> 3;\n  }}\n"),
                _ => format!("  out[{} + t] = h{values};\n", 32 * values),
            };
            values += 1;
        }
    }
    text
}

/// `mulwide_mulhi`, with `count` more instructions after each of its own once the inputs are loaded.
pub fn mulwide_mulhi(count: usize) -> String {
    const OPCODES: [&str; 8] = [
        "add.u32",
        "xor.b32",
        "sub.u32",
        "mul.lo.u32",
        "min.u32",
        "or.b32",
        "mul.hi.u32",
        "max.s32",
    ];
    let (mut dice, mut text, mut values) = (Dice::new(), String::new(), 0);
    for line in MULWIDE.lines().filter(|line| !line.starts_with("//")) {
        text += &format!("{line}\n");
        if line == "{" {
            text += &format!("  .reg .b32 %h<{}>;\n", 8 * count + 2);
        } else if line.contains("[src+128]") {
            text += "  add.u32 %h0, a, t;\n  xor.b32 %h1, b, t;\n";
            values = 2;
        }
        for _ in 0..if values > 0 && line.contains(',') { count } else { 0 } {
            let (opcode, a, b) = (OPCODES[dice.below(8)], dice.recent(values), dice.below(values));
            text += &format!("  {opcode} %h{values}, %h{}, %h{};\n", values - 1, a.min(b));
            if values % 6 == 0 {
                text += &format!("  st.global.u32 [dst+{}], %h{values};\n", 128 * (values / 6));
            }
            values += 1;
        }
    }
    text
}
