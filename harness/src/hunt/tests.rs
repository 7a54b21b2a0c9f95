use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use rayon::prelude::*;

use super::batch::{Seen, Symptom};
use super::examine::Hit;
use super::program::{Composer, Parameter, Sample, source};
use super::queue::Queue;
use super::rig::Rig;
use super::shrink::{Failing, shrink};
use super::target::Target;
use crate::build::{Builder, Failure};
use crate::execute::Executor;
use crate::matrix::{Engine, ExecutorChoice, run_on_host};
use crate::plan::Slot;
use crate::suite::{Arch, Case, Config, Profile, Release, Verdict, load_cases};
use crate::toolchain::Toolchain;
use crate::value::{Array, ScalarType, Value};

fn text(sample: &Sample) -> String {
    source([("k".to_owned(), &sample.program)])
}

fn has(sample: &Sample, features: &[&str]) -> bool {
    let own = sample.program.features();
    features.iter().all(|it| own.contains(*it))
}

fn failing(sample: Sample) -> Failing {
    Failing {
        sample,
        symptom: Symptom { failure: Failure::new(Verdict::Mismatch, ""), place: None },
    }
}

/// One kernel that calls all the programs, which builds twice as fast as a launch for each.
fn as_one_launch(samples: &[Sample], folder: &Path) -> Case {
    let kernels = samples.iter().enumerate().map(|(index, it)| (format!("k{index}"), &it.program));
    let mut code = source(kernels)
        + "struct At { const char* p; template <class T> operator const T*() { return (T*)p; } };\n\
           struct Is { const char* p; template <class T> operator T() { return *(T*)p; } };\n\
           __global__ void all(const char* in, unsigned* out) {\n";
    let (mut input, mut written) = (Vec::new(), 0);
    for (index, sample) in samples.iter().enumerate() {
        code += &format!("k{index}(");
        for parameter in sample.program.parameters() {
            let (adapter, bytes) = match parameter {
                Parameter::Buffer(array) => ("At", array.bytes().to_vec()),
                Parameter::Scalar(_, bits) => ("Is", u128::from(bits).to_le_bytes().to_vec()),
            };
            code += &format!("{adapter}{{in + {}}}, ", input.len());
            input.extend(bytes);
        }
        code += &format!("out + {written});\n");
        written += sample.answer.len();
    }
    let keys = format!(
        "sources = ['k.cu']\nlaunch = [{{ kernel = 'all', grid = 1, block = {}, args = ['in', 'out'] }}]\n\
         buffers.in = {{ type = 'u8', npy = 'in.npy' }}\n\
         buffers.out = {{ type = 'u32', len = {written}, fill = 0 }}",
        samples[0].program.threads
    );
    let input = Array::from_bytes(ScalarType::U8, input).to_npy();
    for (name, bytes) in
        [("k.cu", (code + "}\n").into()), ("k.toml", keys.into()), ("in.npy", input)]
    {
        std::fs::write::<_, Vec<u8>>(folder.join(name), bytes).unwrap();
    }
    load_cases(&[folder.join("k.toml")], &Config::at(folder)).unwrap().remove(0)
}

/// `WARPDIFF_HUNT_SAMPLE` is how many programs to try.
#[test]
fn a_cpu_build_under_ubsan_gives_each_programs_answer() {
    const BATCH: usize = 250;
    let count =
        std::env::var("WARPDIFF_HUNT_SAMPLE").map_or(2 * BATCH, |text| text.parse().unwrap());
    let (builder, toolchains) = (Builder::throwaway().unwrap(), Toolchain::find_all().unwrap());
    let toolchain = toolchains.iter().rfind(|it| it.host.is_ok()).expect("an nvcc is installed");
    let disagreements = |batch: usize| {
        let samples: Vec<Sample> = Composer::new(2027, batch as u64, 90).take(BATCH).collect();
        let folder = tempfile::tempdir().unwrap();
        let case = as_one_launch(&samples, folder.path());
        let outputs = match run_on_host(&builder, &case, case.kernel().unwrap(), toolchain).unwrap()
        {
            Ok(outputs) => outputs,
            Err(failure) => return vec![format!("batch {batch}: {}", failure.message)],
        };
        let Value::Array(out) = &*outputs["out"].value else { unreachable!() };
        let mut words = out.iter().map(|word| word as u32);
        let is_wrong =
            |it: &&Sample| Vec::from_iter(words.by_ref().take(it.answer.len())) != it.answer;
        samples.iter().filter(is_wrong).map(|it| format!("batch {batch}:\n{}", text(it))).collect()
    };
    let batches = (0..count.div_ceil(BATCH)).into_par_iter().with_max_len(1);
    let wrong: Vec<String> = batches.flat_map(disagreements).collect();
    assert!(wrong.is_empty(), "{} disagree:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn a_seed_and_a_batch_settle_the_programs() {
    let batch =
        |seed, batch| Vec::from_iter(Composer::new(seed, batch, 90).take(20).map(|it| text(&it)));
    assert_eq!(batch(1, 2), batch(1, 2));
    let distinct: BTreeSet<String> =
        [batch(1, 2), batch(2, 1), batch(1, 3)].concat().into_iter().collect();
    assert_eq!(distinct.len(), 60);
}

#[test]
fn programs_use_the_whole_language_and_only_what_their_architecture_has() {
    let code = |arch| String::from_iter(Composer::new(5, 0, arch).take(1500).map(|it| text(&it)));
    let (new, old) = (code(90), code(70));
    let constructs = "switch for break; __noinline__ volatile virtual union uint4 __shared__ .at[ \
                      __syncthreads __shfl __ballot atomicAdd asm( __fmaf_rn __vadd __reduce_";
    for construct in constructs.split_whitespace() {
        assert!(new.contains(construct), "{construct}");
    }
    assert!(!old.contains("__reduce_") && !old.contains("cvt.pack"));
}

proptest! {
    #![proptest_config(crate::testing::seeded(12))]

    #[test]
    fn a_reduction_keeps_what_the_failure_needs_and_little_else(seed: u64) {
        let needed = ["mul", "loop"];
        let hit = failing(Composer::new(seed, 0, 90).find(|it| has(it, &needed)).unwrap());
        let test = |all: &[Sample]| Ok(all.iter().map(|it| has(it, &needed).then(|| hit.symptom.clone())).collect());
        let Failing { sample, .. } = shrink(&hit, &test).unwrap().unwrap();
        prop_assert!(has(&sample, &needed));
        prop_assert!(sample.program.statements() <= 10, "{}", text(&sample));
        prop_assert_eq!(sample.program.threads, 32);
    }
}

#[test]
fn a_hit_that_needs_its_neighbours_is_dropped() {
    let hit = failing(Composer::new(1, 0, 90).next().unwrap());
    let test = |all: &[Sample]| Ok(vec![(all.len() > 1).then(|| hit.symptom.clone()); all.len()]);
    assert!(shrink(&hit, &test).unwrap().is_none());
}

#[test]
fn a_common_bug_costs_few_reductions_and_hides_no_other_release() {
    let sample = Composer::new(1, 0, 90).next().unwrap();
    let hit = |minor| {
        let slot = Slot { release: Release::new(13, minor), toolchain: Err(String::new()) };
        let target = Target { slot, arch: Arch::DEFAULT, executor: Executor::Gpu };
        Hit {
            failing: failing(sample.clone()),
            target,
            profile: Profile::built_in().remove(0),
            number: 0,
        }
    };
    let mut queue = Queue::default();
    queue.learn(&hit(0), &[Release::new(13, 0)].into(), 7);
    (0..100).for_each(|_| assert!(queue.add(hit(0)).is_none()));
    queue.add(hit(5));
    assert_eq!(queue.sift(true), [7; 96]);
    assert_eq!([0, 5].map(|minor| queue.group_like(&hit(minor))), [Some(7), None]);
    let taken = std::iter::from_fn(|| queue.take()).map(|hit| hit.target.slot.release.minor);
    assert_eq!(Vec::from_iter(taken), [5, 0, 0, 0, 0]);
}

#[test]
fn a_build_that_the_deadline_cuts_short_is_no_hang() {
    let real = Toolchain::find_all().unwrap().pop().expect("an nvcc is installed");
    let folder = tempfile::tempdir().unwrap();
    let nvcc = folder.path().join("nvcc");
    let asks = format!("--version|--list*) exec '{}' \"$@\";;", real.nvcc.display());
    std::fs::write(&nvcc, format!("#!/bin/sh\ncase $1 in {asks} esac\nsleep 60")).unwrap();
    std::fs::set_permissions(&nvcc, PermissionsExt::from_mode(0o755)).unwrap();
    let slot = Slot { release: real.release, toolchain: Ok(Toolchain::at(&nvcc).unwrap().into()) };
    let target = Target { slot, arch: Arch::DEFAULT, executor: Executor::None };

    let engine = Engine::new(ExecutorChoice::None, Some(1)).unwrap();
    let rig = Rig::new(&engine, [100, 200].map(|ms| Instant::now() + Duration::from_millis(ms)));
    let seen = rig.judge_alone(&Sample::trivial(), &target, &Profile::built_in()[0]).unwrap();
    assert!(matches!(seen, Seen::Unjudged) && rig.has_given_up(), "{seen:?}");
}
