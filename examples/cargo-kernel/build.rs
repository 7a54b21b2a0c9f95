//! Compiles `squares.cu` into a static library with whatever nvcc the environment names.

use std::{env, path::PathBuf, process::Command};

fn main() {
    let toolkit = PathBuf::from(env::var("CUDA_HOME").unwrap_or("/usr/local/cuda".to_owned()));
    let out = PathBuf::from(env::var("OUT_DIR").expect("cargo sets this"));
    let mut nvcc = Command::new(toolkit.join("bin/nvcc"));
    nvcc.args(["-lib", "-arch=sm_90", "-Xcompiler=-fPIC", "squares.cu", "-o"]);
    assert!(nvcc.arg(out.join("libsquares.a")).status().expect("nvcc runs").success());

    println!("cargo::rerun-if-changed=squares.cu");
    for folder in [out, toolkit.join("lib64")] {
        println!("cargo::rustc-link-search={}", folder.display());
    }
    for library in ["static=squares", "static=cudart_static", "stdc++"] {
        println!("cargo::rustc-link-lib={library}");
    }
}
