use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::testing::seeded;

const CUDA: &str = "#include <stdint.h>
#define SCALE 3
struct Pair { int a, b; };
// Nothing calls this.
__device__ int idle(int x) { return x; }
__device__ int twice(int x, int unused) { return x + x; }
__global__ void k(int* out) {
  const int t = threadIdx.x, spare = idle(2);
  int sum = twice(t + 1, 0) * SCALE;
  for (int i = 0; i < 4; ++i) {
    if (t > i) { sum += i; } else { sum -= t ? 1 : 2; }
  }
#ifdef EXTRA
  sum++;
#endif
  Pair pair = {sum, -t};
  out[t] = (pair.a ^ pair.b) % (int)7u;
}
";

const PTX: &str = ".version 8.0
.target sm_90
.address_size 64
.global .u32 table[2] = {1, 2};
.func (.param .b32 r) idle(.param .b32 x) { ret; }
.visible .entry k(.param .u64 out)
{
  .reg .pred %p<2>;
  .reg .b32 %r<5>, spare;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd1, [out];
  .loc 1 2 3
  mov.u32 %r1, %tid.x; // the thread
  mul.lo.u32 %r4, %r1, %r1;
  setp.eq.u32 %p1, %r1, 0;
  @!%p1 bra $L__done;
  add.u32 %r2, %r1, 5;
  st.global.v2.u32 [%rd1+8], {%r2, %r1};
$L__done:
$L__idle:
  ret;
}
";

const SEEING: Sight = Sight { bounds: true, wrong: None };

fn text_of(draft: &Draft) -> &str {
    &draft.files[0].text
}

fn pruned(draft: Draft) -> Draft {
    prune(&draft).map_or(draft.clone(), |edit| pruned(edit.apply(&draft)))
}

/// Whether some one edit gives a text that has `wanted` and none of `gone`.
fn offers(draft: &Draft, wanted: &str, gone: &[&str]) -> bool {
    propose(draft, SEEING).iter().map(|edit| edit.apply(draft)).any(|edited| {
        text_of(&edited).contains(wanted)
            && gone.iter().all(|word| !text_of(&edited).contains(word))
    })
}

/// The drafts that a run of chosen edits leads through, each made of up to two edits at once.
fn walk(mut draft: Draft, choices: &[(Index, Index)]) -> Vec<Draft> {
    let mut drafts = vec![draft.clone()];
    for (first, second) in choices {
        let edits: Vec<Edit> =
            propose(&draft, SEEING).into_iter().filter(|edit| edit.gain > 0).collect();
        if !edits.is_empty() {
            let first = first.get(&edits);
            draft = first.and(second.get(&edits), &draft).as_ref().unwrap_or(first).apply(&draft);
            drafts.push(draft.clone());
        }
    }
    drafts
}

fn gets_lighter(drafts: &[Draft]) -> bool {
    drafts.iter().map(|draft| text::weight(text_of(draft))).is_sorted_by(|a, b| a > b)
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn edits_of_cuda_lighten_it_and_keep_its_syntax_and_its_kernel(choices: [(Index, Index); 4]) {
        let drafts = walk(Draft::of("k.cu", CUDA), &choices);
        prop_assert!(gets_lighter(&drafts));
        for text in drafts.iter().map(text_of) {
            prop_assert!(!outline::parse(text).root_node().has_error(), "{text}");
            prop_assert!(text.contains("__global__ void k("), "{text}");
        }
    }

    #[test]
    fn edits_of_ptx_lighten_it_and_keep_it_a_module(choices: [(Index, Index); 4]) {
        let drafts = walk(Draft::of("k.ptx", PTX), &choices);
        prop_assert!(gets_lighter(&drafts));
        for text in drafts.iter().map(text_of) {
            let program = crate::ptx::Program::link(&[crate::ptx::Source { name: "k.ptx", text }]);
            prop_assert!(program.is_ok_and(|program| program.kernels().eq(["k"])), "{text}");
        }
    }

    #[test]
    fn halvings_reach_each_element_once(len in 0..200usize) {
        let singles = halvings(len, 1).into_iter().filter(|range| range.len() == 1);
        let mut starts: Vec<usize> = singles.map(|range| range.start).collect();
        starts.sort_unstable();
        prop_assert_eq!(starts, Vec::from_iter(0..len));
    }
}

#[test]
fn a_definition_goes_with_its_users_or_gives_them_a_value() {
    let draft = Draft::of("k.cu", CUDA);
    assert!(offers(&draft, "int sum", &["Pair", "pair"]));
    assert!(offers(&draft, "int sum = ((t + 1) + (t + 1)) * SCALE;", &["twice"]));
    assert!(offers(&draft, "twice(t + 1) *", &["unused"]));
    assert!(offers(&draft, "out[0]", &["int t "]));
    assert!(!offers(&draft, "int unused) { }", &[]), "a function keeps its `return`");

    let draft = Draft::of("k.ptx", PTX);
    assert!(offers(&draft, "ld.param", &["%r2", "st.global"]));
    assert!(offers(&draft, "{%r1, %r1}", &["%r2"]));
    assert!(offers(&draft, "add.u32 %r2, 1, 5;", &[]));
}

#[test]
fn pruning_leaves_what_the_kernel_uses() {
    let cuda = "__device__ int a() { return 1; }\n__device__ int b() { return a(); }\n\
                __device__ int c() { return 2; } // used\n\
                __global__ void k(int* out) {\nint x = b();\nint y = x;\n{ int x = c(); *out = 5 %x; }\n}\n";
    assert_eq!(
        text_of(&pruned(Draft::of("k.cu", cuda))),
        "__device__ int c() { return 2; }\n__global__ void k(int* out) {\n  { int x = c(); *out = 5 %x; }\n}\n"
    );
    let ptx = pruned(Draft::of("k.ptx", &PTX.replace(" k(", " _Z1kPj(")));
    for word in ["table", "idle", "spare", "mul.lo", ".loc", "//"] {
        assert!(!text_of(&ptx).contains(word), "{word} is in {}", text_of(&ptx));
    }
    assert_eq!(ptx.size().lines, 17, "{}", text_of(&ptx));
}

#[test]
fn a_buffer_goes_with_its_last_argument() {
    let keys = "sources = [\"k.cu\"]\nbuffers.a = { type = \"u8\", len = 1 }\nbuffers.b = { type = \"u8\", len = 2 }\n\
                launch = [{ kernel = \"k\", grid = 1, block = 1, args = [\"a\", { struct = [\"b\"] }] }]";
    let case = crate::testing::load(keys).unwrap().into();
    let draft =
        Draft { case, ..Draft::of("k.cu", "__global__ void k(char* a, S s) { *s.b = 1; }") };
    let edits = propose(&draft, Sight::default());
    let edited = edits.iter().find(|edit| edit.change.is_some()).unwrap().apply(&draft);
    assert_eq!(text_of(&edited), "__global__ void k(S s) { *s.b = 1; }\n");
    assert_eq!(edited.case.buffers()[0].name, "b");
    use crate::suite::Argument::{Buffer, Struct};
    assert_eq!(edited.launches()[0].args, [Struct(vec![Buffer(0)])]);
}
