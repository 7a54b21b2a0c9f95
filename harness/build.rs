//! Rebuilds the crate when the built-in suite changes, since the binary embeds it.

fn main() {
    for folder in ["cases", "kernels", "snapshots"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
