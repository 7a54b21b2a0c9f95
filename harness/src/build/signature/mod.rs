//! Holds a launch's arguments to the kernel's real signature, and lays them out as bytes.

mod entry;

use serde::{Deserialize, Serialize};

use super::Blob;
use crate::generate;
use crate::suite::{Argument, Buffer, Kernel, Launch};
use crate::value::ScalarType;
use entry::{Entry, Slot, Use};

/// A launch, bound to one build's kernel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The mangled name.
    pub entry: String,
    pub parameters: Vec<Parameter>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    bytes: Vec<u8>,
    /// Offsets in `bytes` that take an address, each with the index of its buffer.
    pointers: Vec<(usize, usize)>,
}

impl Parameter {
    /// Its bytes, given where the buffers are.
    pub fn resolve(&self, addresses: &[u64]) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for &(offset, buffer) in &self.pointers {
            bytes[offset..offset + 8].copy_from_slice(&addresses[buffer].to_le_bytes());
        }
        bytes
    }

    fn pad_to(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
    }

    fn push(&mut self, argument: &Argument) {
        self.pad_to(alignment(argument));
        match argument {
            Argument::Buffer(index) => {
                self.pointers.push((self.bytes.len(), *index));
                self.bytes.extend([0; 8]);
            }
            Argument::Null => self.bytes.extend([0; 8]),
            Argument::Scalar(ty, bits) => self.bytes.extend(&bits.to_le_bytes()[..ty.size()]),
            Argument::Bytes(bytes) => self.bytes.extend(bytes),
            Argument::Struct(fields) => fields.iter().for_each(|field| self.push(field)),
            Argument::Untyped(_) => unreachable!("given a type before it is laid out"),
        }
        self.pad_to(alignment(argument));
    }
}

fn alignment(argument: &Argument) -> usize {
    match argument {
        Argument::Buffer(_) | Argument::Null => 8,
        Argument::Scalar(ty, _) => ty.size(),
        Argument::Struct(fields) => fields.iter().map(alignment).max().unwrap_or(1),
        Argument::Bytes(_) | Argument::Untyped(_) => 1,
    }
}

pub(super) fn bind(kernel: &Kernel, modules: &[(String, Blob)]) -> Result<Vec<Call>, String> {
    let texts: Vec<_> = modules.iter().map(|(_, text)| String::from_utf8_lossy(text)).collect();
    let entries = entry::read_all(&texts);
    let bind = |(index, launch): (usize, &Launch)| {
        let instance = texts
            .iter()
            .find_map(|text| entry::initialiser(text, &generate::instance_variable(index)));
        let entry = entry::find(&entries, instance.unwrap_or(&launch.kernel))?;
        bind_launch(launch, entry, &kernel.buffers)
            .map_err(|why| format!("launch of `{}`: {why}", entry.signature))
    };
    kernel.launches.iter().enumerate().map(bind).collect()
}

fn bind_launch(launch: &Launch, entry: &Entry, buffers: &[Buffer]) -> Result<Call, String> {
    if launch.args.len() != entry.slots.len() {
        return Err(format!(
            "it takes {} arguments, and `args` has {}",
            entry.slots.len(),
            launch.args.len()
        ));
    }
    let bind = |(index, (argument, slot))| {
        bind_argument(argument, slot, buffers)
            .map_err(|why| format!("argument {} {why}", index + 1))
    };
    let parameters =
        launch.args.iter().zip(&entry.slots).enumerate().map(bind).collect::<Result<_, _>>()?;
    Ok(Call { entry: entry.name.clone(), parameters })
}

fn bind_argument(
    argument: &Argument,
    slot: &Slot,
    buffers: &[Buffer],
) -> Result<Parameter, String> {
    let argument = match argument {
        Argument::Untyped(text) => &give_type(text, slot)?,
        typed => typed,
    };
    let unfit = |given: String| Err(format!("is {given}, but the parameter is `{}`", slot.spelled));
    // Kernels read signed data as unsigned and the reverse, so only the size and the kind count.
    let alike = |a: ScalarType, b: ScalarType| {
        a == b || (a.size() == b.size() && !a.is_float() && !b.is_float())
    };
    match (argument, slot.usage) {
        (Argument::Buffer(index), Use::Pointer(Some(pointee))) => {
            let (name, ty) = (&buffers[*index].name, buffers[*index].contents.ty());
            if !alike(ty, pointee) && ty != ScalarType::U8 && pointee.size() != 1 {
                return unfit(format!("`{name}`, a buffer of {ty}"));
            }
        }
        (Argument::Buffer(_) | Argument::Null, Use::Scalar(_)) => {
            return unfit("a pointer".to_owned());
        }
        (Argument::Scalar(ty, _), Use::Scalar(wanted)) if !alike(*ty, wanted) => {
            return unfit(ty.to_string());
        }
        (Argument::Scalar(ty, _), Use::IntegerOrPointer) if ty.is_float() => {
            return unfit(ty.to_string());
        }
        (Argument::Scalar(ty, _), Use::Pointer(_)) => return unfit(ty.to_string()),
        _ => {}
    }
    let mut parameter = Parameter::default();
    parameter.push(argument);
    if matches!(argument, Argument::Struct(_)) {
        parameter.pad_to(slot.alignment);
    }
    if parameter.bytes.len() != slot.size {
        return Err(format!(
            "has {} bytes, but the parameter `{}` has {}",
            parameter.bytes.len(),
            slot.spelled,
            slot.size
        ));
    }
    Ok(parameter)
}

fn give_type(text: &str, slot: &Slot) -> Result<Argument, String> {
    let ty = match slot.usage {
        Use::Scalar(ty) => ty,
        Use::IntegerOrPointer => ScalarType::U64,
        _ => {
            return Err(format!(
                "is {text}, but the parameter is `{}`; state a type, as in `{{ f32 = {text} }}`",
                slot.spelled
            ));
        }
    };
    // PTX calls every integer parameter unsigned.
    let signed = format!("i{}", 8 * ty.size())
        .parse()
        .ok()
        .filter(|_| text.starts_with('-') && !slot.is_from_source && !ty.is_float());
    let ty = signed.unwrap_or(ty);
    ty.parse(text)
        .map(|bits| Argument::Scalar(ty, bits))
        .map_err(|why| format!("does not suit `{}`: {why}", slot.spelled))
}
