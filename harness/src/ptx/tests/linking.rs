//! Several modules, initialised variables, and state that lasts between launches.

use super::{Device, Error, HEADER, Program, Source, kernel, link, words};

fn link_with(main: &str, others: &[&str]) -> Result<Program, Error> {
    let others: Vec<String> = others.iter().map(|other| format!("{HEADER}{other}")).collect();
    let others = others.iter().map(|text| Source { name: "other.ptx", text });
    let main = Source { name: "k.ptx", text: main };
    Program::link(&others.chain([main]).collect::<Vec<_>>())
}

#[test]
fn modules_share_visible_names_and_keep_private_ones() {
    let main = kernel("call (r), get; ld.global.u32 a, [own]; ld.global.u32 b, [common]; add.u32 r, r, a; add.u32 r, r, b;")
        .with(".extern .func (.reg .b32 r) get(); .extern .global .u32 common; .global .u32 own = 1;");
    let weak = ".weak .func (.reg .b32 r) get() { mov.u32 r, 5000; }";
    let strong = ".global .u32 own = 20; .visible .global .u32 common = 300;
        .visible .func (.reg .b32 r) get() { ld.global.u32 r, [own]; }";
    let program = link_with(&main.text(), &[weak, strong, weak]).unwrap();
    assert_eq!(program.kernels().collect::<Vec<_>>(), ["k"]);
    assert_eq!(words(&main.run_on(&program).out.bytes)[0], 321);

    let twice = link_with(&main.text(), &[strong, strong]).err().unwrap();
    assert_eq!(twice.to_string(), "other.ptx:4: `common` is defined twice");
}

#[test]
fn variables_have_their_initial_values() {
    let variables = ".const .u32 grid[][3] = {{1}, {4, 5}};
        .global .f32 half = 0.5;
        .global .u64 pointer = generic(grid) + 16;
        .global .align 8 .u8 packed[8] = {0xff(half), 0xff00(half), 0xff0000(half), 0xff000000(half),
            0xff00000000(half), 0xff0000000000(half)};
        .func (.reg .b32 r) real() { mov.u32 r, 8; }
        .func (.reg .b32 r) other();
        .alias other, real;";
    for (body, expected) in [
        ("ld.const.u32 r, [grid+20];", 0),
        ("ld.global.u64 x, [pointer]; ld.u32 r, [x];", 5),
        ("ld.global.u64 x, [packed]; ld.global.u32 r, [x];", 0x3f00_0000),
        ("call (r), other;", 8),
    ] {
        kernel(body).with(variables).gives(|_| expected);
    }
}

#[test]
fn launches_share_globals_and_devices_do_not() {
    let counting =
        kernel("atom.global.add.u32 r, [count], 1;").with(".global .u32 count = 7;").shape(1, 1);
    let program = link(&counting.text()).unwrap();
    let after = |launches| {
        let mut device = Device::new(&program);
        let out = device.alloc("out", &[9; 8], false);
        let params = vec![out.to_le_bytes().to_vec(); 2];
        (0..launches).for_each(|_| device.launch(&counting.launch(&params)).unwrap());
        words(&device.read(out).bytes)
    };
    let from_another_thread = std::thread::scope(|scope| scope.spawn(|| after(3)).join().unwrap());
    assert_eq!(from_another_thread, [9, 0x0909_0909]);
    assert_eq!(after(1), [7, 0x0909_0909]);
}
