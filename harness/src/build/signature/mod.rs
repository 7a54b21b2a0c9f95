//! Holds a launch's arguments to the kernel's real signature, and lays them out as bytes.

mod entry;

use serde::{Deserialize, Serialize};

use super::Blob;
use crate::generate;
use crate::suite::{Argument, Buffer, Kernel, Launch, Layout};
use crate::value::ScalarType;
use entry::{Entry, Slot, Use};

/// A launch, bound to one build's kernel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The mangled name.
    pub entry: String,
    pub parameters: Vec<Layout>,
}

impl Call {
    /// The kernel's name as its source could spell it, and its parameter list if the name tells that.
    pub fn cpp_name(&self) -> (String, Option<String>) {
        let Entry { name, signature, qualified, .. } = Entry::new(&self.entry, "");
        let spelled = |text: &str| text.replace("(anonymous namespace)::", "");
        let parameters = signature.strip_prefix(&qualified).filter(|_| name != qualified);
        (spelled(&qualified), parameters.map(spelled))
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

fn bind_argument(argument: &Argument, slot: &Slot, buffers: &[Buffer]) -> Result<Layout, String> {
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
    let mut parameter = argument.lay_out();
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
