//! The `warpdiff` command.

fn main() -> std::process::ExitCode {
    warpdiff::cli::main()
}
