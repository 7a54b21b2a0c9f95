//! C++'s integer operators, and the idioms that are written with them.

use super::super::ty::{F32, F64, I32, INTEGERS, Ty, U32, U64, Word, ones};
use super::{Family, Param, Table, high_product, join_words, params, permute, relations};

pub(super) fn add(table: &mut Table) {
    for ty in INTEGERS.into_iter().chain([F32, F64]).chain(super::objects()) {
        table.op("copy", (ty, params![ty]), "$a", |[a, ..]| a);
        let choose = |[a, b, c, _]: [Word; 4]| if a != 0 { b } else { c };
        table.op("select", (ty, params![Param::CONDITION, ty, ty]), "$a ? $b : $c", choose);
    }
    INTEGERS.into_iter().for_each(|ty| operators(table, ty));
    let both = (I32, &[Param::CONDITION; 2][..]);
    table.op("logic", both, "$a && $b", |[a, b, ..]| Word::from(a != 0 && b != 0));
    table.op("logic", both, "$a || !$b", |[a, b, ..]| Word::from(a != 0 || b == 0));
    table.op("logic", both, "!$a != !$b", |[a, b, ..]| Word::from((a == 0) != (b == 0)));
    table.family = Family::Idiom;
    for ty in INTEGERS {
        arithmetic_idioms(table, ty);
        bit_idioms(table, ty);
    }
    let swap = "$a << 24 | ($a & 0xff00) << 8 | ($a >> 8 & 0xff00) | $a >> 24";
    table.op("swap", (U32, params![U32]), swap, |[a, ..]| permute([a, 0, 0x0123, 0]));
    table.op("pack", (U64, params![U32, U32]), "($T)$b << 32 | $a", |[a, b, ..]| join_words(a, b));
}

fn operators(table: &mut Table, ty: Ty) {
    let (unary, binary) = ((ty, &[ty.into()][..]), (ty, &[ty.into(); 2][..]));
    table.op("add", binary, "$a + $b", move |[a, b, ..]| ty.checked(a + b));
    table.op("sub", binary, "$a - $b", move |[a, b, ..]| ty.checked(a - b));
    table.op("neg", unary, "-$a", move |[a, ..]| ty.checked(-a));
    // Two `unsigned short`s would be multiplied as `int`s, and could overflow.
    match ty.is_signed() {
        true => table.op("mul", binary, "$a * $b", move |[a, b, ..]| ty.checked(a * b)),
        false if ty.bits == 16 => table.op("mul", binary, "1u * $a * $b", |[a, b, ..]| a * b),
        false => table.op("mul", binary, "$a * $b", |[a, b, ..]| a.wrapping_mul(b)),
    };
    let quotient = move |a: Word, b| ty.checked(a.checked_div(b)?);
    table.op("div", binary, "$a / $b", move |[a, b, ..]| quotient(a, b));
    table.op("rem", binary, "$a % $b", move |[a, b, ..]| quotient(a, b).map(|_| a % b));
    table.op("and", binary, "$a & $b", |[a, b, ..]| a & b);
    table.op("or", binary, "$a | $b", |[a, b, ..]| a | b);
    table.op("xor", binary, "$a ^ $b", |[a, b, ..]| a ^ b);
    table.op("not", unary, "~$a", |[a, ..]| !a);
    let shift = (ty, &[ty.into(), Param::masked(ty.bits - 1)][..]);
    table.op("shr", shift, "$a >> $b", |[a, b, ..]| a >> b);
    if !ty.is_signed() {
        table.op("shl", shift, "$a << $b", |[a, b, ..]| a << b);
    }
    table.call("min", binary, "min", |[a, b, ..]| a.min(b));
    table.call("max", binary, "max", |[a, b, ..]| a.max(b));
    for (_, sign, holds) in relations::<Word>() {
        let truth = move |[a, b, ..]: [Word; 4]| Word::from(holds(&a, &b));
        table.op("compare", (I32, binary.1), &format!("$a {sign} $b"), truth);
        let pick = move |[a, b, c, d]: [Word; 4]| if holds(&a, &b) { c } else { d };
        table.op("choose", (ty, &[ty.into(); 4]), &format!("$a {sign} $b ? $c : $d"), pick);
        table.op("mask", binary, &format!("-($T)($a {sign} $b)"), move |all| -truth(all));
    }
}

fn arithmetic_idioms(table: &mut Table, ty: Ty) {
    let all = [Param::from(ty); 3];
    let (unary, binary, ternary) = ((ty, &all[..1]), (ty, &all[..2]), (ty, &all[..]));
    let unsigned = Ty::integer(ty.bits, false);
    let (bits, plain) = (ty.bits, unsigned.name);
    table.op("clamp", ternary, "min(max($a, $b), $c)", |[a, b, c, _]| a.max(b).min(c));
    table.op("clamp", ternary, "$a < $b ? $b : $a > $c ? $c : $a", |[a, b, c, _]| {
        if a < b { b } else { a.min(c) }
    });
    let distance = format!("$a < $b ? ({plain})$b - ({plain})$a : ({plain})$a - ({plain})$b");
    table.op("distance", (unsigned, binary.1), &distance, |[a, b, ..]| (a - b).abs());
    if ty.is_signed() {
        let magnitude = format!("$a < 0 ? 0 - ({plain})$a : ({plain})$a");
        table.op("abs", unary, &magnitude, |[a, ..]| a.abs());
        table.op("abs", (unsigned, unary.1), &magnitude, |[a, ..]| a.abs());
        table.op("abs", unary, "$a < 0 ? -$a : $a", move |[a, ..]| ty.checked(a.abs()));
        table.op("sign", unary, "($a > 0) - ($a < 0)", |[a, ..]| a.signum());
        table.op("sign", unary, &format!("$a >> {}", bits - 1), |[a, ..]| a >> 127);
        table.op("relu", unary, "$a < 0 ? 0 : $a", |[a, ..]| a.max(0));
    } else {
        let carry = move |[a, b, ..]: [Word; 4]| (a + b) >> bits;
        table.op("carry", binary, "($T)($a + $b) < $a", carry);
        let sum = "($T)($a + $b) < $a ? ($T)-1 : ($T)($a + $b)";
        table.op("saturate", binary, sum, move |[a, b, ..]| ty.saturate(a + b));
        table.op("saturate", binary, "$a < $b ? 0 : $a - $b", |[a, b, ..]| (a - b).max(0));
        let sum = |[a, b, c, _]: [Word; 4]| a.wrapping_mul(b).wrapping_add(c);
        table.op("mad", ternary, "1u * $a * $b + $c", sum);
        table.op("div", binary, "$a / ($b | 1)", |[a, b, ..]| a / (b | 1));
        table.op("rem", binary, "$a % ($b | 1)", |[a, b, ..]| a % (b | 1));
    }
    if bits == 64 {
        return;
    }
    let wide = Ty::integer(2 * bits, ty.is_signed());
    let widened = format!("({})$a", wide.name);
    table.op("mulwide", (wide, binary.1), &format!("{widened} * $b"), |[a, b, ..]| a * b);
    let high = move |[a, b, ..]: [Word; 4]| high_product(ty, a, b);
    table.op("mulhi", binary, &format!("{widened} * $b >> {bits}"), high);
    table.op("average", binary, &format!("({widened} + $b) >> 1"), |[a, b, ..]| (a + b) >> 1);
    let source = Ty::integer((2 * bits).max(32), true);
    let [least, most] = [Word::MIN, Word::MAX].map(|end| source.literal(ty.saturate(end)));
    let clamped = |value: &str| format!("min(max({value}, {least}), {most})");
    table.op("saturate", (ty, params![source]), &clamped("$a"), move |[a, ..]| ty.saturate(a));
    for (sign, factor) in [('+', 1), ('-', -1)] {
        let text = clamped(&format!("({})$a {sign} $b", source.name));
        table.op("saturate", binary, &text, move |[a, b, ..]| ty.saturate(a + factor * b));
    }
}

fn bit_idioms(table: &mut Table, ty: Ty) {
    let (bits, last, amount) = (ty.bits, ty.bits - 1, Param::masked(ty.bits - 1));
    let shift = (ty, &[ty.into(), amount][..]);
    if ty.is_signed() {
        let text = format!("($T)(({})$a << $b) >> $b", Ty::integer(bits, false).name);
        table.op("extend", shift, &text, move |[a, b, ..]| ty.wrap(a << b) >> b);
        return;
    }
    let rotate = move |[a, b, ..]: [Word; 4]| a << b | a >> (Word::from(bits) - b);
    table.op("rotate", shift, &format!("$a << $b | $a >> (-$b & {last})"), rotate);
    let field = |[a, b, c, _]: [Word; 4]| a >> b & ones(c);
    table.op("field", (ty, params![ty, amount, amount]), "$a >> $b & ((($T)1 << $c) - 1)", field);
    let blend = |[a, b, c, _]: [Word; 4]| a & c | b & !c;
    table.op("blend", (ty, params![ty, ty, ty]), "($a & $c) | ($b & ~$c)", blend);
    let scaled = (ty, &[ty.into(), ty.into(), amount][..]);
    table.op("scale", scaled, "($T)($a << $c) + $b", move |[a, b, c, _]| ty.wrap(a << c) + b);
    table.op("scale", scaled, "($a >> $c) + $b", |[a, b, c, _]| (a >> c) + b);
    table.op("pack", scaled, "$a << $c | $b", |[a, b, c, _]| a << c | b);
    table.op("test", (I32, shift.1), "($a >> $b & 1) != 0", |[a, b, ..]| a >> b & 1);
    let none = |[a, b, ..]: [Word; 4]| Word::from(a & b == 0);
    table.op("test", (I32, params![ty, ty]), "($a & $b) == 0", none);
    table.op("lowest", (ty, params![ty]), "$a & -$a", |[a, ..]| a.isolate_lowest_one());
    table.op("lowest", (ty, params![ty]), "$a & ($a - 1)", |[a, ..]| a & (a - 1));
    for part in INTEGERS.into_iter().filter(|part| part.bits < bits) {
        let (width, index) = (Word::from(part.bits), Param::masked(bits / part.bits - 1));
        let text = format!("$a >> {width} * $b");
        table.op("part", (part, params![ty, index]), &text, move |[a, b, ..]| a >> (width * b));
        if 2 * part.bits == bits && bits < 64 && !part.is_signed() {
            let text = format!("($T)$b << {width} | $a");
            table.op("pack", (ty, params![part, part]), &text, move |[a, b, ..]| b << width | a);
        }
    }
}
