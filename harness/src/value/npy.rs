//! NumPy's `.npy` files.

use std::io::Read;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::{Array, ScalarType};

impl Array {
    /// Reads a NumPy `.npy` file of at most `limit` bytes of data, flattened in C order.
    pub fn from_npy(mut file: impl Read, limit: usize) -> Result<Array, String> {
        let mut start = Vec::new();
        file.by_ref().take(12).read_to_end(&mut start).map_err(|cause| cause.to_string())?;
        // From version 2 the header's length has four bytes, and npyz allocates all that they say.
        if matches!(start[..], [_, _, _, _, _, _, 2 | 3, _, _, _, a, b] if [a, b] != [0, 0]) {
            return Err("not an .npy file, or its header is over 64 KiB".to_owned());
        }
        let mut file = start.chain(file);
        let header = NpyHeader::from_reader(&mut file)
            .map_err(|cause| format!("not an .npy file: {cause}"))?;
        let unsupported = || format!("dtype {} is not a scalar type", header.dtype().descr());
        let DType::Plain(dtype) = header.dtype() else {
            return Err(unsupported());
        };
        let name = match dtype.type_char() {
            TypeChar::Bool => "bool".to_owned(),
            kind => format!("{}{}", kind.to_str(), 8 * dtype.size_field()),
        };
        let ty: ScalarType = name.parse().map_err(|_| unsupported())?;
        if header.order() == Order::Fortran && header.shape().iter().filter(|&&n| n > 1).count() > 1
        {
            return Err("the array is in Fortran order: save numpy.ascontiguousarray(a)".to_owned());
        }
        let size = header.len().saturating_mul(ty.size() as u64);
        if size > limit as u64 {
            return Err(format!("{size} bytes of data are over the limit of {limit}"));
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize).map_err(|cause| cause.to_string())?;
        file.take(size + 1).read_to_end(&mut bytes).map_err(|cause| cause.to_string())?;
        if bytes.len() as u64 != size {
            let word = if (bytes.len() as u64) < size { "shorter" } else { "longer" };
            return Err(format!("the file is {word} than its header says"));
        }
        if dtype.endianness() == Endianness::Big {
            bytes.chunks_mut(ty.size()).for_each(<[u8]>::reverse);
        }
        Ok(Array::from_bytes(ty, bytes))
    }

    /// A NumPy `.npy` file. NumPy has no bf16, so its bits go as `uint16`.
    pub fn to_npy(&self) -> Vec<u8> {
        let kind =
            if self.ty() == ScalarType::Bf16 { "u".to_owned() } else { self.ty().to_string() };
        let (kind, size, len) = (&kind[..1], self.ty().size(), self.len());
        let fields = format!("'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({len},)");
        // Version 1.0, and 118 bytes of header, which align the data to 64.
        let header = format!("{:117}\n", format!("{{{fields}}}"));
        [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), self.bytes()].concat()
    }
}
