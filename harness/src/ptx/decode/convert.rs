//! Conversions between integer and floating-point types.

use super::super::real::{Format, Real, Rounding};
use super::super::rule::{Rule, Spread};
use super::super::types::{Kind, Type, ones};
use super::mode::{Mode, ROUNDINGS};
use super::{Decoded, Decoder, Problem, require};

const WHOLE_ROUNDINGS: [(&str, Rounding); 4] = [
    ("rni", Rounding::NearestEven),
    ("rzi", Rounding::Zero),
    ("rmi", Rounding::Down),
    ("rpi", Rounding::Up),
];

/// From one floating-point format to another, or to the same.
#[derive(Clone, Copy)]
struct Conversion {
    input: Mode,
    output: Mode,
    whole: Option<Rounding>,
    finite: bool,
}

impl Conversion {
    fn apply(self, bits: u64) -> u64 {
        let (source, target) = (self.input.format, self.output.format);
        let real = self.input.read(bits);
        let result = self.output.write(self.whole.map_or(real, |rounding| real.whole(rounding)));
        if !target.is_nan(result) {
            return result - u64::from(self.finite && target.magnitude(result) > target.largest());
        } else if source != Format::F64 && target != Format::F64 {
            return result;
        }
        // As with their arithmetic, doubles keep a NaN's sign and what fits of its payload.
        let sign = u64::from(bits & source.sign() != 0) * target.sign();
        sign | target.infinity()
            | target.quiet_bit()
            | bits << (64 - source.fraction) >> (64 - target.fraction)
    }

    fn open(self, bits: u64) -> u64 {
        let (source, Mode { format, rounding, .. }) = (self.input.format, self.output);
        match rounding {
            // ptxas rounds these by adding to the bits, which can turn a NaN into a number.
            Rounding::NearestAway if source.is_nan(bits) => !0,
            // On the way to `f16`, the hardware ignores `.ftz`.
            Rounding::Down | Rounding::Up
                if format == Format::F16 && self.input.input(bits) != bits =>
            {
                1
            }
            _ if self.output.saturate => 0,
            _ => source.open_in(format, bits),
        }
    }
}

impl Decoder<'_> {
    pub fn convert(&mut self) -> Decoded {
        if self.flag("pack") {
            return self.convert_and_pack();
        }
        let to = match self.flag("tf32") {
            true => Type::new(Kind::Float(Format::TF32), 32),
            false => self.ty()?,
        };
        let from = self.ty()?;
        let rule = match (to.format(), from.format()) {
            (Some(target), Some(source)) => return self.between_floats(to, target, from, source),
            _ if to.paired || from.paired => return Err(Problem::Unsupported),
            (None, None) if self.flag("sat") => {
                Rule::new(move |[a, ..]| to.saturate(from.integer(a)) as u64)
            }
            (None, None) => {
                Rule::new(move |[a, ..]| to.extend(from.extend(a))).spread(Spread::Moved(1))
            }
            (Some(format), None) => self.integer_to_float(format, from)?,
            (None, Some(format)) => self.float_to_integer(to, format)?,
        };
        self.simple(to, &[from], rule)
    }

    fn integer_to_float(&mut self, format: Format, from: Type) -> Decoded<Rule> {
        let mode = Mode {
            rounding: self.one_of(&ROUNDINGS)?,
            saturate: self.flag("sat"),
            ..Mode::plain(format)
        };
        // No integer is subnormal.
        self.flag("ftz");
        Ok(if mode == Mode::plain(Format::F32) && from.bits < 64 {
            Rule::new(move |[a, ..]| (from.extend(a) as i64 as f32).to_bits().into())
        } else {
            Rule::new(move |[a, ..]| mode.write(Real::from_integer(from.integer(a))))
        })
    }

    fn float_to_integer(&mut self, to: Type, format: Format) -> Decoded<Rule> {
        let rounding = self.one_of(&WHOLE_ROUNDINGS)?;
        let mut mode = Mode::plain(format);
        mode.flush = self.flag("ftz");
        // These conversions always saturate.
        self.flag("sat");
        let wide = format == Format::F64 || to.bits == 64;
        let for_nan = to.extend(u64::from(wide) << (to.bits - 1));
        Ok(Rule::new(move |[a, ..]| {
            let value = format.to_f64(mode.input(a));
            let whole = match rounding {
                _ if value.is_nan() => return for_nan,
                Rounding::Zero => value,
                Rounding::Down => value.floor(),
                Rounding::Up => value.ceil(),
                _ => value.round_ties_even(),
            };
            to.saturate(whole as i128) as u64
        }))
    }

    fn between_floats(&mut self, to: Type, target: Format, from: Type, source: Format) -> Decoded {
        let whole = self.choice(&WHOLE_ROUNDINGS);
        let away = self.flag("rna").then_some(Rounding::NearestAway);
        let flush = self.flag("ftz");
        let mode = |format| Mode { flush: flush && format == Format::F32, ..Mode::plain(format) };
        let output = Mode {
            rounding: self.choice(&ROUNDINGS).or(away).unwrap_or(Rounding::NearestEven),
            saturate: self.flag("sat"),
            relu: self.flag("relu"),
            ..mode(target)
        };
        let (input, finite) = (mode(source), self.flag("satfinite"));
        require((finite || target.bits() > 8) && (to.paired || !from.paired))?;
        let conversion = Conversion { input, output, whole, finite };
        let pair = move |high, low| conversion.apply(high) << to.bits | conversion.apply(low);
        match (to.paired, from.paired) {
            (true, true) => {
                self.simple(to, &[from], Rule::new(move |[a, ..]| pair(a >> from.bits, a)))
            }
            (true, false) => self.simple(to, &[from; 2], Rule::new(move |[a, b, ..]| pair(a, b))),
            _ => {
                // TF32 sits at the top of its word.
                let shift = to.bits - target.bits();
                let mut rule = Rule::new(move |[a, ..]| conversion.apply(a) << shift);
                if input == output && whole.is_none() {
                    // ptxas sees a move, and fuses across it.
                    rule.spread = Spread::Bitwise;
                }
                self.simple(to, &[from], rule.open_bits(move |[a, ..]| conversion.open(a) << shift))
            }
        }
    }

    fn convert_and_pack(&mut self) -> Decoded {
        let narrow = self.modifier(|name| match name.split_at_checked(1)? {
            ("u", bits @ ("2" | "4" | "8" | "16")) => Some(Type::U32.resized(bits.parse().ok()?)),
            ("s", bits @ ("2" | "4" | "8" | "16")) => Some(Type::S32.resized(bits.parse().ok()?)),
            _ => None,
        });
        let to = narrow.ok_or(Problem::Unsupported)?;
        require(self.flag("sat") && self.flag("s32"))?;
        let operands = 2 + usize::from(self.flag("b32"));
        let field = move |value| to.saturate(Type::S32.integer(value)) as u64 & ones(to.bits);
        let rule = Rule::new(move |[a, b, c, _]| (c << to.bits | field(a)) << to.bits | field(b));
        self.simple(Type::U32, &[Type::U32; 3][..operands], rule)
    }
}
