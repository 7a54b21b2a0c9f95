//! Malformed PTX gets an error with its line, and no input causes a panic.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::super::syntax::{Literal, Operand, Statement, parse};
use super::{Error, HEADER, Kernel, config, kernel, link};

const DECLARATIONS: &str = r#".file 1 "a.cu", 0, 0
    .global .attribute(.managed) .align 8 .u64 g[2][2] = {{generic(g) + 8}, {1, 2}};
    .func (.param .b32 result) f(.param .align 8 .b8 pair[16]) .noreturn { exit; }
    .section .debug_str { $L__name: .b8 107, 0 }"#;

const BODY: &str = r#".reg .b32 %r<3>; .local .b8 depot[8]; .pragma "nounroll";
    .loc 1 2 3, function_name $L__name + 1, inlined_at 1 1 0
    ld.global.nc.L2::128B.v2.u32 {%r1, %r2}, [in+8]; /* comment */ st.local.u32 [depot+4], %r1;
    setp.lt.and.s32 p|q, %r1, -(1 << 4), 1; cvt.rn.f32.s32 a, %r2; fma.rn.f32 a, a, 0f3F800000, 1.5e-3;
    shfl.sync.up.b32 b|q, a, 1, 0, -1; vadd2.s32.u32.s32.sat c.h0, a.h21, b, t; mov.b64 x, {a, b};
    atom.shared.exch.b32 _, [mine], c; bar.red.popc.u32 r, 0, 32, !p; // comment
    @!p bra end; { .param .b8 pair[16]; .param .b32 result; st.param.b64 [pair+8], x; call (result), f, (pair); }"#;

const OPCODES: &str = "add sub mul mad mad24 addc subc madc div rem abs neg min max sad fma rcp sqrt ex2 copysign
    and not lop3 shl shr shf prmt popc clz bfind brev fns bfe bfi bmsk szext dp2a dp4a set setp selp slct testp
    mov cvt ld st atom red cvta isspacep bar shfl vote match redux elect vadd vshl vset vmad vavrg4 alloca call";
const MODIFIERS: &str =
    "lo hi wide sat cc rn rzi rna ftz approx relu clamp l lt and add cas v2 v4 sync red
    popc idx any to pack tf32 satfinite shared local param finite";
const TYPES: &str =
    "pred b8 s8 u16 s16x2 b32 u32 s32 b64 s64 u64 b128 f16 bf16x2 f32 f32x2 f64 e4m3x2";
const OPERANDS: &str =
    "x x x y y p !p t h -1 0 0x8000000000000000 1.5 _ x|p {x,y} {t,t,t,t} [src] [mine] t.b3 -t (x)";

fn word(list: &'static str) -> impl Strategy<Value = &'static str> {
    select(list.split_whitespace().collect::<Vec<_>>())
}

/// Links and runs any text. An error must name one of its lines.
fn survives(text: &str) -> Result<(), TestCaseError> {
    match link(text) {
        Ok(program) => {
            drop(Kernel { limit: Duration::from_millis(20), ..kernel("") }.run_on(&program))
        }
        Err(Error::Malformed { place, .. }) => {
            prop_assert!((1..=text.lines().count().max(1)).contains(&(place.line as usize)));
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2048, ..config() })]

    #[test]
    fn any_text_is_survived(text in "(\\PC|[\n\"{};.%/*]){0,60}") {
        survives(&text)?;
        survives(&format!("{HEADER}{text}"))?;
    }

    #[test]
    fn damaged_ptx_is_survived(edits in prop::collection::vec(any::<(Index, Index, u8)>(), 1..4)) {
        let text = kernel(BODY).with(DECLARATIONS).text();
        let mut pieces: Vec<&str> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        pieces.retain(|piece| *piece != " ");
        for (at, from, how) in edits {
            let (at, other) = (at.index(pieces.len()), *from.get(&pieces));
            match how % 8 {
                0 => pieces.truncate(at + 1),
                1 | 2 => pieces[at] = "",
                3 => pieces[at] = "18446744073709551615 ",
                4 => pieces.insert(at, other),
                _ => pieces[at] = other,
            }
        }
        survives(&pieces.concat())?;
    }

    #[test]
    fn any_instruction_is_survived(
        opcode in word(OPCODES),
        modifiers in prop::collection::vec(word(MODIFIERS), 0..2),
        types in prop::collection::vec(word(TYPES), 1..3),
        operands in prop::collection::vec(word(OPERANDS), 1..4),
    ) {
        let spelling = [vec![opcode], modifiers, types].concat().join(".");
        let setup = "mov.b64 x, 0x8000000000000000; mov.b64 y, -1; mov.b16 h, 0; mov.pred p, 1;";
        survives(&kernel(&format!("{setup} {spelling} y, {};", operands.join(", "))).text())?;
    }

    #[test]
    fn literals_are_read_exactly(integer: u64, float: f64) {
        let (bits, magnitude) = (float.to_bits(), float.abs());
        let text = format!(
            "{HEADER}.entry k {{ op {integer}, {integer:#x}U, 0{integer:o}, {integer:#b}, -~{integer} - 1,
             0d{bits:016x}, {magnitude:e}; }}"
        );
        let module = parse(&text).unwrap();
        let Some([Statement::Instruction(instruction)]) = module.functions[0].body.as_deref() else {
            panic!("{module:?}");
        };
        let mut expected = vec![Literal::Integer(integer); 5];
        expected.extend([bits, magnitude.to_bits()].map(Literal::F64));
        prop_assert_eq!(&instruction.operands, &expected.into_iter().map(Operand::Literal).collect::<Vec<_>>());
    }
}

#[test]
fn the_undamaged_sample_runs() {
    kernel(BODY).with(DECLARATIONS).gives(|_| 32);
}

#[test]
fn errors_name_their_line() {
    for (statement, message) in [
        ("add.u32 a, a, missing;", "`add.u32`: `missing` is not declared"),
        ("mov.u32 %r2, 0;", "`mov.u32`: `%r2` is not declared"),
        ("add.u32 a, a;", "`add.u32`: an operand is missing"),
        ("add.u64 a, a, a;", "`add.u64`: a register is narrower than the type"),
        ("bra nowhere;", "`bra`: `nowhere` is not declared"),
        ("add.u32 a, a, a", "expected `;`, found `ret`"),
        ("mov.u32 a, 12z;", "expected a number, found `12z`"),
        ("mov.u32 a, 1 / 0;", "cannot evaluate this `/`"),
        ("mov.u32 a, #1;", "unexpected character"),
        ("twice: twice:", "label `twice` is defined twice"),
        (".reg .u33 b;", "unknown type `.u33`"),
        (".shared .b8 s[1000000];", "`s` is too large for its state space"),
        (".global .u8 g[1] = {1, 2};", "too many values for `g`"),
        ("/* open", "unclosed comment"),
        (&"{".repeat(100_000), "nested too deeply"),
        (&format!("mov.u32 a, {};", "(-".repeat(100_000)), "nested too deeply"),
    ] {
        let text = format!("{HEADER}.entry k() {{ .reg .b32 a, %r<2>;\n{statement}\nret; }}");
        assert_eq!(link(&text).err().unwrap().to_string(), format!("k.ptx:5: {message}"));
    }
}
