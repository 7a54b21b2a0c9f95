//! Instructions that C++ cannot ask for. Each has its meaning in C++ too, for the host reference.

use super::super::ty::{Class, F32, F64, I16, I32, I64, INTEGERS, Ty, U16, U32, U64, Word, ones};
use super::{Family, Op, Param, Table, high_product, params, permute, relations};

const REGISTERS: [Ty; 6] = [I16, U16, I32, U32, I64, U64];

pub(super) fn add(table: &mut Table) {
    table.family = Family::Ptx;
    for ty in REGISTERS {
        arithmetic(table, ty);
        bits(table, ty);
        comparisons(table, ty);
        saturating_conversions(table, ty);
    }
    for ty in [U32, U64] {
        carries(table, ty);
    }
    words(table);
}

impl Op {
    /// Makes it the instruction `opcode` on all its operands. `host` is the same in C++.
    pub(super) fn instruction(&mut self, opcode: &str, host: &str) -> &mut Op {
        let operands = crate::text::join((0..=self.params.len()).map(|index| format!("%{index}")));
        self.assembly(opcode, &format!("{opcode} {operands};"), host)
    }

    /// `host` is an expression, or statements that end with a `return`.
    fn assembly(&mut self, function: &str, code: &str, host: &str) -> &mut Op {
        let letter = |ty: Ty| match (ty.class, ty.bits) {
            (Class::Float, 32) => 'f',
            (Class::Float, _) => 'd',
            (_, 16) => 'h',
            (_, 32) => 'r',
            _ => 'l',
        };
        let named = self.params.iter().zip('a'..);
        let inputs =
            crate::text::join(named.map(|(it, name)| format!("\"{}\"({name})", letter(it.ty))));
        let device = format!("asm(\"{code}\" : \"={}\"(r) : {inputs});", letter(self.result));
        let host = if host.ends_with(';') { host.to_owned() } else { format!("return {host};") };
        let body = format!("#ifdef __CUDACC__\n$T r;\n{device}\nreturn r;\n#else\n{host}\n#endif");
        self.define(function, &body)
    }
}

/// C++ that clamps an `__int128` to the range of `ty`.
fn clamped(ty: Ty, value: &str) -> String {
    let [least, most] = [Word::MIN, Word::MAX].map(|end| ty.literal(ty.saturate(end)));
    format!("const __int128 v = {value};\nreturn v < {least} ? {least} : v > {most} ? {most} : v;")
}

fn arithmetic(table: &mut Table, ty: Ty) {
    let (all, s, bits) = ([Param::from(ty); 3], ty.suffix(), ty.bits);
    let (unary, binary, ternary) = ((ty, &all[..1]), (ty, &all[..2]), (ty, &all[..]));
    let product = if ty.is_signed() { "(__int128)a * b" } else { "(unsigned __int128)a * b" };
    let high = move |[a, b, c, _]: [Word; 4]| high_product(ty, a, b) + c;
    let upper = format!("({product} >> {bits})");
    table.op("mul.hi", binary, "", high).instruction(&format!("mul.hi.{s}"), &upper);
    table
        .op("mad.hi", ternary, "", high)
        .instruction(&format!("mad.hi.{s}"), &(upper.clone() + " + c"));
    let sum = |[a, b, c, _]: [Word; 4]| a.wrapping_mul(b).wrapping_add(c);
    let (host, distance) =
        (format!("{product} + c"), "(a < b ? (__int128)b - a : (__int128)a - b) + c");
    table.op("mad.lo", ternary, "", sum).instruction(&format!("mad.lo.{s}"), &host);
    if bits < 64 {
        let wide = Ty::integer(2 * bits, ty.is_signed());
        table
            .op("mad.wide", (wide, binary.1), "", sum)
            .instruction(&format!("mul.wide.{s}"), product);
        let op = table.op("mad.wide", (wide, params![ty, ty, wide]), "", sum);
        op.instruction(&format!("mad.wide.{s}"), &host);
    }
    let op = table.op("sad.ptx", ternary, "", |[a, b, c, _]| (a - b).abs() + c);
    op.instruction(&format!("sad.{s}"), distance);
    if ty.is_signed() {
        table
            .op("neg.ptx", unary, "", |[a, ..]| -a)
            .instruction(&format!("neg.{s}"), "-(__int128)a");
        // The ISA does not say what the minimum gives, and LLVM takes that to be undefined.
        let magnitude = move |[a, ..]: [Word; 4]| Some(a.abs()).filter(|it| ty.wrap(*it) == *it);
        let op = table.op("abs.ptx", unary, "", magnitude);
        op.instruction(&format!("abs.{s}"), "a < 0 ? -(__int128)a : a");
    }
    if bits != 32 {
        return;
    }
    let (short, top) =
        (ty.cut_to(24), if ty.is_signed() { "long long" } else { "unsigned long long" });
    let factor = |name| format!("({top})(($T)((unsigned){name} << 8) >> 8)");
    for (half, shift) in [("lo", 0), ("hi", 16)] {
        let host = format!("({} * {} >> {shift})", factor('a'), factor('b'));
        let sum = move |[a, b, c, _]: [Word; 4]| ((short.wrap(a) * short.wrap(b)) >> shift) + c;
        table.op("mad24", binary, "", sum).instruction(&format!("mul24.{half}.{s}"), &host);
        table
            .op("mad24", ternary, "", sum)
            .instruction(&format!("mad24.{half}.{s}"), &(host + " + c"));
    }
    if ty.is_signed() {
        for (name, sign, factor) in [("add", '+', 1), ("sub", '-', -1)] {
            let op = table.op("add.sat", binary, "", move |[a, b, ..]| ty.saturate(a + factor * b));
            op.instruction(
                &format!("{name}.sat.s32"),
                &clamped(ty, &format!("(__int128)a {sign} b")),
            );
        }
        let op = table.op("mad.hi", ternary, "", move |all| ty.saturate(high(all)));
        op.instruction("mad.hi.sat.s32", &clamped(ty, &(upper + " + c")));
    }
}

fn bits(table: &mut Table, ty: Ty) {
    let (s, bits) = (ty.suffix(), ty.bits);
    // Counts run to twice the width, since PTX says what happens past it.
    let count = Param::masked(2 * bits - 1);
    let shift = (ty, &[ty.into(), count][..]);
    let op = table.op("shr.ptx", shift, "", |[a, b, ..]| a >> b);
    op.instruction(&format!("shr.{s}"), "(__int128)a >> b");
    if !ty.is_signed() {
        let op = table.op("shl.ptx", shift, "", |[a, b, ..]| a << b);
        op.instruction(&format!("shl.b{bits}"), "(unsigned __int128)a << b");
        let op = table.op("cnot", (ty, params![ty]), "", |[a, ..]| Word::from(a == 0));
        op.instruction(&format!("cnot.b{bits}"), "a == 0");
    }
    if bits == 16 {
        return;
    }
    let low =
        move |value: Word, len: Word| if len == 0 { 0 } else { ty.cut_to(len as u32).wrap(value) };
    let wide = if ty.is_signed() { "__int128" } else { "unsigned __int128" };
    let low_text = |value: &str, len: &str| {
        format!(
            "{len} ? ({wide})((unsigned __int128)({value}) << (128 - {len})) >> (128 - {len}) : 0"
        )
    };
    let op =
        table.op("bfe", (ty, params![ty, count, count]), "", move |[a, b, c, _]| low(a >> b, c));
    op.instruction(&format!("bfe.{s}"), &low_text("(__int128)a >> b", "c"));
    for (ending, is_from_top) in [("", false), (".shiftamt", true)] {
        let place = move |at: u32| Word::from(if is_from_top { bits - 1 - at } else { at });
        let find = move |[a, ..]: [Word; 4]| (a ^ a >> 127).checked_ilog2().map_or(-1, place);
        let found = if is_from_top {
            format!("__clzll(v) - {}", 64 - bits)
        } else {
            "63 - __clzll(v)".into()
        };
        let host = format!("const long long v = a < 0 ? ~a : a;\nreturn v ? {found} : -1;");
        table
            .op("bfind", (U32, params![ty]), "", find)
            .instruction(&format!("bfind{ending}.{s}"), &host);
    }
    if !ty.is_signed() {
        let put = |[a, b, c, d]: [Word; 4]| b ^ (b ^ a << c) & ones(d.min(64)) << c;
        let host = "b ^ ((b ^ (unsigned __int128)a << c) & (((unsigned __int128)1 << d) - 1) << c)";
        table
            .op("bfi", (ty, params![ty, ty, count, count]), "", put)
            .instruction(&format!("bfi.b{bits}"), host);
    }
    for (mode, mask, text) in [("clamp", 63, "min($, 32u)"), ("wrap", 31, "($ & 31)")] {
        let limit = move |count: Word| (count & mask).min(32);
        let [a, b] = ["a", "b"].map(|name| text.replace('$', name));
        if bits == 32 {
            let op = table.op("szext", shift, "", move |[a, b, ..]| low(a, limit(b)));
            op.instruction(&format!("szext.{mode}.{s}"), &low_text("a", &b));
        }
        if ty == U32 {
            let op = table
                .op("bmsk", (ty, &[count; 2]), "", move |[a, b, ..]| ones(limit(b)) << limit(a));
            op.instruction(&format!("bmsk.{mode}.b32"), &format!("((1ull << {b}) - 1) << {a}"));
        }
    }
}

fn comparisons(table: &mut Table, ty: Ty) {
    let s = ty.suffix();
    for (name, sign, holds) in relations::<Word>() {
        let op = table
            .op("set", (U32, params![ty, ty]), "", move |[a, b, ..]| -Word::from(holds(&a, &b)));
        op.instruction(&format!("set.{name}.u32.{s}"), &format!("-(a {sign} b)"));
    }
    let op =
        table.op("slct", (ty, params![ty, ty, I32]), "", |[a, b, c, _]| if c >= 0 { a } else { b });
    op.instruction(&format!("slct.{s}.s32"), "c >= 0 ? a : b");
}

fn saturating_conversions(table: &mut Table, ty: Ty) {
    let s = ty.suffix();
    for to in INTEGERS {
        // `.sat` is refused where nothing could saturate. A byte comes back extended, in 32 bits.
        if [Word::MIN, Word::MAX]
            .iter()
            .any(|&end| to.saturate(ty.saturate(end)) != ty.saturate(end))
        {
            let register = if to.bits == 8 { Ty::integer(32, to.is_signed()) } else { to };
            let op =
                table.op("cvt.sat", (register, params![ty]), "", move |[a, ..]| to.saturate(a));
            op.instruction(&format!("cvt.sat.{}.{s}", to.suffix()), &clamped(to, "a"));
        }
    }
    for float in [F32, F64] {
        let whole = move |[a, ..]: [Word; 4]| {
            Some(float.to_float(a))
                .filter(|value| !value.is_nan())
                .map(|value| ty.saturate(value as Word))
        };
        let op = table.op("cvt.rzi", (ty, params![float]), "", whole);
        op.instruction(
            &format!("cvt.rzi.{s}.{}", float.suffix()),
            &clamped(ty, "fmin(fmax(a, -1e30), 1e30)"),
        );
    }
}

/// Two-word sums, of which the upper word is the result.
fn carries(table: &mut Table, ty: Ty) {
    let (s, bits, signature) = (ty.suffix(), ty.bits, (ty, &[ty.into(); 4][..]));
    let mut chain =
        |name: &str, first: &str, second: &str, host: &str, meaning: fn(Ty, [Word; 4]) -> Word| {
            let code = format!("{{ .reg .{s} low; {first}; {second}; }}").replace("$S", &s);
            let op = table.op("carry.ptx", signature, "", move |all| meaning(ty, all));
            op.assembly(&format!("{name}_{s}"), &code, &host.replace("$N", &bits.to_string()));
        };
    let host = "c + d + (a + b < a)";
    chain("addc", "add.cc.$S low, %1, %2", "addc.$S %0, %3, %4", host, |ty, [a, b, c, d]| {
        c + d + ((a + b) >> ty.bits)
    });
    chain(
        "subc",
        "sub.cc.$S low, %1, %2",
        "subc.$S %0, %3, %4",
        "c - d - (a < b)",
        |_, [a, b, c, d]| c - d - Word::from(a < b),
    );
    let host = "(((unsigned __int128)a * b + c) >> $N) + d";
    chain(
        "madc",
        "mad.lo.cc.$S low, %1, %2, %3",
        "madc.hi.$S %0, %1, %2, %4",
        host,
        |ty, [a, b, c, d]| (a.wrapping_mul(b).wrapping_add(c) >> ty.bits) + d,
    );
}

fn words(table: &mut Table) {
    let three = (U32, &[U32.into(); 3][..]);
    for truths in (0..=u8::MAX).step_by(7) {
        let rows = move || (0..8).filter(move |row| truths >> row & 1 != 0);
        let flip = |row: u8, bit: u8| if row & bit == 0 { "~" } else { "" };
        let term = |row| format!(" | ({}a & {}b & {}c)", flip(row, 4), flip(row, 2), flip(row, 1));
        let look_up = move |[a, b, c, _]: [Word; 4]| {
            let literal = |value: Word, is_set| if is_set == 0 { !value } else { value };
            rows().fold(0, |all, row| {
                all | literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1)
            })
        };
        let (code, host) = (format!("lop3.b32 %0, %1, %2, %3, {truths:#x};"), rows().map(term));
        let host = format!("0{}", host.collect::<String>());
        table.op("lop3", three, "", look_up).assembly(&format!("lop3_{truths:02x}"), &code, &host);
    }
    let host = "const unsigned bytes = __byte_perm(a, b, c);\n\
                const unsigned spread = __byte_perm(0, 0xff, c >> 1 & 0x4444);\n\
                return (bytes & ~spread) | (__vcmplts4(bytes, 0) & spread);";
    let selected = (U32, &[U32.into(), U32.into(), Param::masked(0xffff)][..]);
    table.op("prmt", selected, "", permute).instruction("prmt.b32", host);
    for half in [I16, U16] {
        let pack = move |[a, b, ..]: [Word; 4]| half.saturate(a) << 16 | half.saturate(b) & 0xffff;
        let [least, most] = [Word::MIN, Word::MAX].map(|end| half.saturate(end));
        let host = format!(
            "__byte_perm(min(max(b, {least}), {most}), min(max(a, {least}), {most}), 0x5410)"
        );
        let op = table.op("cvt.pack", (U32, params![I32, I32]), "", pack);
        op.instruction(&format!("cvt.pack.sat.{}.s32", half.suffix()), &host).least_arch = 72;
    }
}
