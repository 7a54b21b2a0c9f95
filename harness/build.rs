//! Rebuilds the crate when a folder that the binary embeds changes.

fn main() {
    for folder in ["cases", "kernels", "snapshots", "harness/src/generate/include"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
