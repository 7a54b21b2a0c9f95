fn main() -> std::process::ExitCode {
    warpdiff::test_suite()
}
