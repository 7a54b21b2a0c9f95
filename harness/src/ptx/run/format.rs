//! C's `printf` conversions.

use super::super::types::Type;

/// Bounds a field, so that a wild width cannot exhaust memory.
const WIDEST: usize = 4096;

pub trait Arguments {
    type Error;

    /// The next argument, which has this many bytes.
    fn next(&mut self, size: usize) -> Result<u64, Self::Error>;
    /// At most `limit` bytes of the string at an address.
    fn string(&mut self, address: u64, limit: usize) -> Result<Vec<u8>, Self::Error>;
    /// Notes that a GPU's driver may print something else.
    fn may_differ(&mut self);
}

struct Specification<'f> {
    flags: &'f [u8],
    left: bool,
    width: usize,
    precision: Option<usize>,
    bits: u32,
}

pub fn printf<A: Arguments>(mut format: &[u8], arguments: &mut A) -> Result<Vec<u8>, A::Error> {
    let mut text = Vec::new();
    loop {
        text.extend(take_while(&mut format, |byte| byte != b'%'));
        if format.split_off_first().is_none() {
            return Ok(text);
        }
        let specification = Specification::parse(&mut format, arguments)?;
        let conversion = format.split_off_first().copied().unwrap_or_default();
        text.extend(specification.convert(conversion, arguments)?);
    }
}

fn take_while<'f>(format: &mut &'f [u8], test: impl Fn(u8) -> bool) -> &'f [u8] {
    let length = format.iter().take_while(|&&byte| test(byte)).count();
    format.split_off(..length).unwrap_or_default()
}

fn number<A: Arguments>(format: &mut &[u8], arguments: &mut A) -> Result<i32, A::Error> {
    if !take_while(format, |byte| byte == b'*').is_empty() {
        return Ok(arguments.next(4)? as i32);
    }
    let digits = take_while(format, |byte| byte.is_ascii_digit());
    Ok(digits
        .iter()
        .fold(0, |all: i32, digit| all.saturating_mul(10).saturating_add((digit - b'0').into())))
}

impl<'f> Specification<'f> {
    fn parse<A: Arguments>(format: &mut &'f [u8], arguments: &mut A) -> Result<Self, A::Error> {
        let flags = take_while(format, |byte| b"-+ #0".contains(&byte));
        let width = number(format, arguments)?;
        let mut precision = None;
        if !take_while(format, |byte| byte == b'.').is_empty() {
            precision = usize::try_from(number(format, arguments)?).ok();
        }
        let bits = match take_while(format, |byte| b"hlzjt".contains(&byte)) {
            b"" => 32,
            b"h" => 16,
            length => {
                // The programming guide promises only `h`, `l` and `ll`.
                if length[0] != b'l' {
                    arguments.may_differ();
                }
                if length == b"hh" { 8 } else { 64 }
            }
        };
        Ok(Specification {
            flags,
            left: width < 0 || flags.contains(&b'-'),
            width: WIDEST.min(width.unsigned_abs() as usize),
            precision: precision.map(|precision| precision.min(WIDEST)),
            bits,
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn convert<A: Arguments>(
        &self,
        conversion: u8,
        arguments: &mut A,
    ) -> Result<Vec<u8>, A::Error> {
        let mut text = match conversion {
            b'%' => return Ok(vec![b'%']),
            b'c' => return Ok(self.pad("", &[arguments.next(4)? as u8], false)),
            b's' => {
                let string = match arguments.next(8)? {
                    0 => b"(null)".to_vec(),
                    address => arguments.string(address, self.precision.unwrap_or(usize::MAX))?,
                };
                return Ok(self.pad("", &string, false));
            }
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                self.integer(conversion, arguments.next(if self.bits == 64 { 8 } else { 4 })?)
            }
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                self.float(conversion.to_ascii_lowercase(), f64::from_bits(arguments.next(8)?))
            }
            b'p' => {
                arguments.may_differ();
                self.pad("0x", format!("{:x}", arguments.next(8)?).as_bytes(), false)
            }
            _ => {
                arguments.may_differ();
                return Ok(vec![b'%', conversion]);
            }
        };
        if conversion.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        Ok(text)
    }

    fn pad(&self, prefix: &str, body: &[u8], may_zero: bool) -> Vec<u8> {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        let prefix = prefix.as_bytes();
        if self.left {
            [prefix, body, &vec![b' '; missing]].concat()
        } else if may_zero && self.has(b'0') {
            [prefix, &vec![b'0'; missing], body].concat()
        } else {
            [&vec![b' '; missing], prefix, body].concat()
        }
    }

    fn sign(&self, negative: bool) -> &'static str {
        let signs = [(negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.iter().find(|sign| sign.0).map_or("", |sign| sign.1)
    }

    fn integer(&self, conversion: u8, bits: u64) -> Vec<u8> {
        let signed = matches!(conversion, b'd' | b'i');
        let value = if signed { Type::S32 } else { Type::U32 }.resized(self.bits).integer(bits);
        let least = self.precision.unwrap_or(1);
        let (prefix, digits) = match (conversion, value.unsigned_abs()) {
            (b'o', n) if self.has(b'#') && n != 0 => ("", format!("0{n:o}")),
            (b'o', n) => ("", format!("{n:o}")),
            (b'x' | b'X', n) => {
                (if self.has(b'#') && n != 0 { "0x" } else { "" }, format!("{n:x}"))
            }
            (_, n) => (if signed { self.sign(value < 0) } else { "" }, n.to_string()),
        };
        let digits = if value == 0 { "" } else { &digits };
        self.pad(prefix, format!("{digits:0>least$}").as_bytes(), self.precision.is_none())
    }

    fn float(&self, conversion: u8, value: f64) -> Vec<u8> {
        let sign = self.sign(value.is_sign_negative());
        if !value.is_finite() {
            return self.pad(sign, if value.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let (value, precision) = (value.abs(), self.precision.unwrap_or(6));
        let (mut digits, suffix) = match conversion {
            b'f' => (format!("{value:.precision$}"), String::new()),
            b'e' => scientific(value, precision).0,
            b'a' => hexadecimal(value, self.precision),
            _ => match scientific(value, precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    let decimals = (precision.max(1) as i32 - 1 - exponent) as usize;
                    (format!("{value:.decimals$}"), String::new())
                }
                (parts, _) => parts,
            },
        };
        let trims =
            conversion == b'g' && !self.has(b'#') || conversion == b'a' && self.precision.is_none();
        if !digits.contains('.') {
            digits.push('.');
        }
        let digits = if trims { digits.trim_end_matches('0') } else { &digits };
        let digits = if self.has(b'#') { digits } else { digits.trim_end_matches('.') };
        let prefix = [sign, if conversion == b'a' { "0x" } else { "" }].concat();
        self.pad(&prefix, [digits, &suffix].concat().as_bytes(), true)
    }
}

/// The digits and the suffix, and the exponent as a number.
fn scientific(value: f64, precision: usize) -> ((String, String), i32) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or_default();
    ((digits.to_owned(), format!("e{exponent:+03}")), exponent)
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    let biased = (value.to_bits() >> 52) as i32;
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let significand = value.to_bits() % (1 << 52) + (u64::from(biased != 0) << 52);
    let wanted = precision.unwrap_or(13);
    let unit = 1u64 << (4 * (13 - wanted.min(13)));
    let rounded = (significand as f64 / unit as f64).round_ties_even() as u64 * unit;
    let fraction = format!("{:013x}", rounded % (1 << 52));
    (format!("{}.{fraction:0<wanted$.wanted$}", rounded >> 52), format!("p{exponent:+}"))
}
