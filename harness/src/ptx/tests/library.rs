//! `printf`, `assert`, `malloc` and `free`.

use super::{Printed, Stop, kernel};

const EXTERNALS: &str = "
    .extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);
    .extern .func __assertfail(.param .b64 test, .param .b64 file, .param .b32 line, .param .b64 function, .param .b64 size);
    .extern .func (.param .b64 pointer) malloc(.param .b64 size);
    .extern .func free(.param .b64 pointer);
    .extern .func elsewhere();
    .global .b8 word[5] = {119, 111, 114, 100};";

/// Prints one argument, which `setup` leaves in `x`.
fn print(format: &str, setup: &str, threads: u32) -> Printed {
    let bytes = format!("{:?}", format.as_bytes()).replace(['[', ']'], "");
    let declarations = format!("{EXTERNALS} .global .b8 format[] = {{{bytes}, 0}};");
    let body = format!(
        ".local .b64 argument; {setup} st.local.b64 [argument], x;
         mov.u64 x, format; cvta.local.u64 y, argument; call (r), vprintf, (x, y);"
    );
    let outcome = kernel(&body).with(&declarations).shape(1, threads).run();
    assert_eq!(outcome.result, Ok(()));
    outcome.printed
}

#[test]
fn conversions_follow_c() {
    for (format, argument, expected) in [
        ("%d%%", "-3", "-3%"),
        ("%+05i", "42", "+0042"),
        ("%-6.3u|", "7", "007   |"),
        ("%hd", "70000", "4464"),
        ("%#llX", "-1", "0XFFFFFFFFFFFFFFFF"),
        ("%#o", "8", "010"),
        ("%3c", "65", "  A"),
        ("%5.2s", "word", "   wo"),
        ("%08.3f", "-2.5", "-002.500"),
        ("%.0f", "2.5", "2"),
        ("%e", "1e-300", "1.000000e-300"),
        ("%g", "100000.0", "100000"),
        ("%G", "0.000015", "1.5E-05"),
        ("%a", "0.1", "0x1.999999999999ap-4"),
        ("%.1a", "1.0", "0x1.0p+0"),
        ("%05f", "0dfff0000000000000", " -inf"),
    ] {
        let printed = print(format, &format!("mov.b64 x, {argument};"), 1);
        assert_eq!((printed.text.as_str(), printed.inexact), (expected, false));
    }
}

#[test]
fn lanes_print_in_order_and_warps_do_not() {
    let printed = print("%d ", "cvt.u64.u32 x, t;", 3);
    assert_eq!((printed.text.as_str(), printed.inexact), ("0 1 2 ", false));
    assert!(print("%d ", "cvt.u64.u32 x, t;", 33).inexact);
}

#[test]
fn inexact_values_and_addresses_make_the_text_inexact() {
    assert!(print("%f", "rsqrt.approx.f64 x, 2.0;", 1).inexact);
    assert!(print("%p", "mov.u64 x, in;", 1).inexact);
}

#[test]
fn a_failed_assertion_is_a_fault() {
    kernel("mov.u64 x, word; call __assertfail, (x, x, 12, x, 1);")
        .with(EXTERNALS)
        .faults("assertion `word` failed at word:12");
}

#[test]
fn the_heap_is_checked_like_any_memory() {
    let with_block = |rest| format!("call (x), malloc, (8); st.u32 [x], t; {rest}");
    kernel(&with_block("ld.u32 r, [x]; call free, (x);")).with(EXTERNALS).gives(|t| t);
    for (rest, message) in [
        ("ld.u32 r, [x+8];", "offset 8 of `malloc`"),
        ("ld.u32 r, [x+4];", "uninitialised memory"),
        ("call (y), malloc, (4); ld.u32 r, [y]; st.u32 [y], 1;", "uninitialised memory"),
        ("call free, (x); ld.u32 r, [x];", "freed"),
        ("call free, (x); call free, (x);", "invalid free"),
    ] {
        kernel(&with_block(rest)).with(EXTERNALS).faults(message);
    }
}

#[test]
fn a_function_that_no_module_defines_is_unsupported() {
    let result = kernel("call elsewhere;").with(EXTERNALS).run().result;
    assert!(
        matches!(result, Err(Stop::Unsupported { instruction, .. }) if instruction == "call elsewhere")
    );
}
