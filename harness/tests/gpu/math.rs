//! Sweeps of maths functions over all of their inputs.

use libtest_mimic::Trial;

use crate::support::{Project, field};

pub fn all() -> Vec<Trial> {
    crate::trials![
        sweeps_find_the_published_worst_cases,
        a_sweep_names_one_wrong_result_among_all_f32_inputs,
        a_sweep_counts_each_kind_of_wrong_result_within_its_range,
    ]
}

/// From Vincenzo Innocente's exhaustive run on CUDA 11.2 (`cuda/fullCheckAll.log` in VinInn/ctest),
/// which rounds errors up to three figures.
fn sweeps_find_the_published_worst_cases(project: Project) {
    let published = [
        ("coshf", 2.34, "0x1.b9b52cp+2"),
        ("erfcf", 4.49, "0x1.5bdddcp+1"),
        ("expf", 1.94, "-0x1.bcc73p+3"),
        ("j0f", 3.78e10, "0x1.e9e462p+10"),
        ("logf", 0.865, "0x1.476956p-1"),
        ("sinf", 1.50, "0x1.8f5c76p+21"),
        ("sinhf", 2.94, "0x1.6dfdap+0"),
        ("tanf", 3.10, "0x1.f93ac6p+124"),
    ];
    let ran = project.math(&format!("{} --profile release", published.map(|it| it.0).join(" ")));
    assert_eq!(field(ran.exits(0), "function"), published.map(|it| it.0));
    assert_eq!(field(&ran, "worst_input"), published.map(|it| it.2));
    assert_eq!(field(&ran, "exhaustive"), [true; 8]);
    for (found, (name, error, _)) in field(&ran, "max_error_ulp").iter().zip(published) {
        assert!((0.995..=1.0).contains(&(found.as_f64().unwrap() / error)), "{name}: {found}");
    }
}

fn a_sweep_names_one_wrong_result_among_all_f32_inputs(project: Project) {
    let source = |wrong: &str| {
        let root = "__float_as_uint(__fsqrt_rn(x))";
        format!("__device__ float root(float x) {{ return __uint_as_float({root} ^ ({wrong})); }}")
    };
    let line = "root --source root.cu --reference sqrtf --bound '0 ulp' --profile release";
    project.write("root.cu", source("0"));
    project.math(line).exits(0);
    project.run("math --accept .math.json").exits(0);

    project.write("root.cu", source("x == 0x1.234568p+3f"));
    let ran = project.math(line);
    ran.exits(1).says("root(0x1.234568p+3) = ").says("1 input\n").says("for 1 <= x < 128;");
    assert_eq!(field(&ran, "worst_input"), ["0x1.234568p+3"]);
    assert_eq!(ran.json["measurements"][0]["histogram"][0], u32::MAX);
}

fn a_sweep_counts_each_kind_of_wrong_result_within_its_range(project: Project) {
    let body = "x == 3.3f ? NAN : x == -5.7f ? INFINITY : x == 0 ? -0.f : x > 9.1f ? 0 : fabsf(x)";
    project.write("f.cu", format!("__device__ float f(float x) {{ return {body}; }}"));
    let ran = project.math(
        "f --source f.cu --reference fabsf --bound '1 ulp' --range -7..9.1 --profile release",
    );
    ran.exits(1).says("1 gave NaN for a number, such as f(0x1.a66666p+1)").says("2 inputs\n");
    ran.says("1 gave a wrong or missing infinity").says("2 gave zero of the wrong sign");
    let inputs = 7f32.to_bits() + 9.1f32.to_bits() + 2;
    assert_eq!(ran.json["measurements"][0]["inputs"], inputs);
    assert_eq!(field(&ran, "max_error_ulp"), [0.0]);

    project.write("g.cu", "__device__ float g(float x) { return x == -3.3f ? 1 : sqrtf(x); }");
    let ran = project.math("g --source g.cu --reference sqrtf --bound '0 ulp' --profile release");
    assert_eq!(ran.exits(1).json["measurements"][0]["bound"]["past"], 1);
}
