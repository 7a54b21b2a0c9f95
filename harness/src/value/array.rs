//! A typed buffer, laid out as the GPU lays it out.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::ScalarType;
use super::inputs::Rule;
use super::scale::Scale;
use crate::digest::Digest;
use crate::memory::{Bytes, zeros};
use crate::spans;

/// Elements that are worth a thread, or one quick look at them all.
pub(super) const BLOCK: usize = 1 << 16;

/// Copies share their elements, and what has been worked out from them.
#[derive(Clone)]
pub struct Array {
    ty: ScalarType,
    len: usize,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// What gives the bytes, once they are first needed.
    rule: Option<Rule>,
    bytes: OnceLock<Bytes>,
    /// For each block, whether it holds a NaN or an infinity.
    odd: OnceLock<Vec<bool>>,
    digest: OnceLock<Digest>,
    non_finite: OnceLock<Digest>,
    scales: [OnceLock<f64>; 2],
}

/// What another process needs besides an array's bytes, so that it need not look through them again.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outline {
    ty: ScalarType,
    odd: Vec<bool>,
}

impl Outline {
    pub fn fill(self, bytes: Bytes) -> Array {
        let array = Array::from_bytes(self.ty, bytes);
        array.shared.odd.get_or_init(|| self.odd);
        array
    }
}

impl Array {
    /// Takes little-endian bytes.
    pub fn from_bytes(ty: ScalarType, bytes: impl Into<Bytes>) -> Array {
        let bytes = bytes.into();
        let len = bytes.len() / ty.size();
        Array { ty, len, shared: Arc::new(Shared { bytes: bytes.into(), ..Shared::default() }) }
    }

    pub fn from_bits(ty: ScalarType, elements: impl IntoIterator<Item = u64>) -> Array {
        let mut bytes = Vec::new();
        for bits in elements {
            bytes.extend_from_slice(&bits.to_le_bytes()[..ty.size()]);
        }
        Array::from_bytes(ty, bytes)
    }

    pub(super) fn from_rule(ty: ScalarType, len: usize, rule: Rule) -> Array {
        Array { ty, len, shared: Arc::new(Shared { rule: Some(rule), ..Shared::default() }) }
    }

    pub fn ty(&self) -> ScalarType {
        self.ty
    }

    pub fn bytes(&self) -> &[u8] {
        self.shared.bytes.get_or_init(|| {
            let rule = self.shared.rule.expect("an array has bytes or a rule");
            let (size, element) = (self.ty.size(), rule.elements(self.ty, self.len));
            let mut bytes = zeros(self.len * size);
            let mut rest = &mut bytes[..];
            let cut = |span: Range<usize>| (rest.split_off_mut(..span.len() * size), span);
            let parts = spans::of(self.len, BLOCK).into_iter().map(cut).collect();
            spans::map(parts, |(part, span)| {
                let places = part.expect("the spans cover the bytes").chunks_exact_mut(size);
                places.zip(span).for_each(|(place, index)| store(place, element(index)));
            });
            bytes.into()
        })
    }

    /// What holds its bytes, if another process could map that.
    pub fn file(&self) -> Option<&std::fs::File> {
        self.shared.bytes.get()?.file()
    }

    /// Whether they are equal by having come from one array, which takes no look at their elements.
    pub fn is_copy_of(&self, other: &Array) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }

    pub fn outline(&self) -> Outline {
        Outline { ty: self.ty, odd: self.blocks().map(|(_, is_odd)| is_odd).collect() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn bytes_of(&self, span: Range<usize>) -> &[u8] {
        &self.bytes()[span.start * self.ty.size()..span.end * self.ty.size()]
    }

    /// The bits of element `index`.
    pub fn get(&self, index: usize) -> u64 {
        load(self.bytes_of(index..index + 1))
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        self.within(0..self.len)
    }

    pub(super) fn within(&self, span: Range<usize>) -> impl Iterator<Item = u64> {
        self.bytes_of(span).chunks_exact(self.ty.size()).map(load)
    }

    pub(super) fn scale(&self, scale: Scale) -> f64 {
        let (ty, len, bytes) = (self.ty, self.len, self.bytes());
        let (halves, singles, doubles) =
            (bytes.as_chunks().0, bytes.as_chunks().0, bytes.as_chunks().0);
        let half = |index: usize| u16::from_le_bytes(halves[index]).into();
        // Each float type gets a loop of its own.
        *self.shared.scales[scale as usize].get_or_init(|| match ty {
            ScalarType::F16 => scale.of(len, |index| ScalarType::F16.to_f64(half(index))),
            ScalarType::Bf16 => scale.of(len, |index| ScalarType::Bf16.to_f64(half(index))),
            ScalarType::F32 => scale.of(len, |index| f32::from_le_bytes(singles[index]).into()),
            ScalarType::F64 => scale.of(len, |index| f64::from_le_bytes(doubles[index])),
            _ => scale.of(len, |index| ty.to_f64(self.get(index))),
        })
    }

    /// Each block, and whether it holds a NaN or an infinity.
    fn blocks(&self) -> impl Iterator<Item = (Range<usize>, bool)> {
        let ty = self.ty;
        // Adding one to an exponent carries into the sign only if the exponent is all ones.
        let in_each = |bits: u64| u64::MAX / ty.mask() * bits;
        let (one, sign) = (in_each(1 << ty.fraction_bits()), in_each(ty.sign_bit()));
        let is_odd = move |bytes: &[u8]| {
            let (words, rest) = bytes.as_chunks();
            let words = words.iter().map(|word| u64::from_le_bytes(*word));
            let words = words.chain(rest.chunks(ty.size()).map(load));
            words.fold(0, |carries, word| carries | ((word & (sign - one)) + one)) & sign != 0
        };
        let spans = || (0..self.len).step_by(BLOCK).map(|start| start..self.len.min(start + BLOCK));
        let look = || spans().map(|span| ty.is_float() && is_odd(self.bytes_of(span))).collect();
        spans().zip(self.shared.odd.get_or_init(look).iter().copied())
    }

    /// Snapshots store this, so it must never change.
    pub(super) fn digest(&self) -> Digest {
        let one_nan = |bits| if self.ty.is_nan(bits) { self.ty.mask() } else { bits };
        let part = |(span, is_odd): (Range<usize>, bool)| {
            let mut bytes = Cow::Borrowed(self.bytes_of(span));
            if is_odd {
                let places = bytes.to_mut().chunks_exact_mut(self.ty.size());
                places.for_each(|place| store(place, one_nan(load(place))));
            }
            bytes
        };
        *self.shared.digest.get_or_init(|| match self.blocks().any(|(_, is_odd)| is_odd) {
            true => Digest::of_parts(self.blocks().map(part)),
            false => Digest::of_bytes(self.bytes()),
        })
    }

    pub(super) fn non_finite_digest(&self) -> Digest {
        *self.shared.non_finite.get_or_init(|| {
            let indices = self.blocks().filter(|(_, is_odd)| *is_odd).flat_map(|(span, _)| span);
            super::non_finite_digest(indices.map(|index| (index, self.ty.to_f64(self.get(index)))))
        })
    }
}

#[inline(always)]
pub(super) fn load(element: &[u8]) -> u64 {
    match *element {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => u64::from_le_bytes(element.try_into().expect("the only other size")),
    }
}

/// Each size has its own arm, so that none needs a call to copy it.
fn store(place: &mut [u8], bits: u64) {
    let bytes = bits.to_le_bytes();
    match place.len() {
        1 => place.copy_from_slice(&bytes[..1]),
        2 => place.copy_from_slice(&bytes[..2]),
        4 => place.copy_from_slice(&bytes[..4]),
        _ => place.copy_from_slice(&bytes),
    }
}

/// Equal arrays look alike, however each was made.
impl std::fmt::Debug for Array {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {:x?}", self.ty, Vec::from_iter(self.iter()))
    }
}

impl PartialEq for Array {
    fn eq(&self, other: &Array) -> bool {
        (self.ty, self.len) == (other.ty, other.len)
            && (self.is_copy_of(other) || self.bytes() == other.bytes())
    }
}

/// An array as packs and workers get it. One that has a rule travels as that.
#[derive(Serialize, Deserialize)]
struct Written<B> {
    ty: ScalarType,
    bytes: B,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rule: Option<(Rule, usize)>,
}

impl Serialize for Array {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rule = self.shared.rule.map(|rule| (rule, self.len));
        let bytes = serde_bytes::Bytes::new(if rule.is_some() { &[] } else { self.bytes() });
        Written { ty: self.ty, bytes, rule }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Array {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Array, D::Error> {
        let Written::<serde_bytes::ByteBuf> { ty, bytes, rule } =
            Written::deserialize(deserializer)?;
        Ok(match rule {
            Some((rule, len)) => Array::from_rule(ty, len, rule),
            None => Array::from_bytes(ty, bytes.into_vec()),
        })
    }
}
