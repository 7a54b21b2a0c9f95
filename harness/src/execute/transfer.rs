//! Messages between warpdiff's processes. Large arrays are not copied into them, but go as open files.

use std::fs::File;
use std::io::{self, BufWriter, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::sync::Arc;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Outcome, Output};
use crate::memory::Bytes;
use crate::value::{Outline, Value};

pub(super) fn send(message: &impl Serialize, pipe: &mut impl Write) -> io::Result<()> {
    let mut pipe = BufWriter::with_capacity(1 << 16, pipe);
    ciborium::into_writer(message, &mut pipe).map_err(io::Error::other)?;
    pipe.flush()
}

pub(super) fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    ciborium::from_reader(pipe).map_err(|error| match error {
        ciborium::de::Error::Io(error) => error,
        other => io::Error::other(other.to_string()),
    })
}

/// Outcomes, less the values that wait on a socket.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Parcel {
    outcomes: Vec<Outcome>,
    /// For each output in turn, if it is one of those.
    outlines: Vec<Option<Outline>>,
}

fn outputs(outcomes: &mut [Outcome]) -> impl Iterator<Item = &mut Output> {
    outcomes.iter_mut().flatten().flat_map(|outputs| outputs.values_mut())
}

impl Parcel {
    pub fn wrap(mut outcomes: Vec<Outcome>, socket: impl AsFd) -> io::Result<Parcel> {
        let lend = |output: &mut Output| {
            let Value::Array(array) = &*output.value else { return Ok(None) };
            let Some(file) = array.file() else { return Ok(None) };
            send_file(file, &socket)?;
            let outline = array.outline();
            output.value = Arc::new(Value::Text(String::new()));
            Ok(Some(outline))
        };
        let outlines = outputs(&mut outcomes).map(lend).collect::<io::Result<_>>()?;
        Ok(Parcel { outcomes, outlines })
    }

    pub fn open(mut self, socket: impl AsFd) -> io::Result<Vec<Outcome>> {
        for (output, outline) in outputs(&mut self.outcomes).zip(self.outlines) {
            if let Some(outline) = outline {
                let bytes = Bytes::borrow(&receive_file(&socket)?)?;
                output.value = Arc::new(Value::Array(outline.fill(bytes)));
            }
        }
        Ok(self.outcomes)
    }
}

fn send_file(file: &File, socket: impl AsFd) -> io::Result<()> {
    let (files, mut space) =
        ([file.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    retry_on_intr(|| sendmsg(&socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL))?;
    Ok(())
}

/// It was sent before its parcel, so there is nothing to wait for.
fn receive_file(socket: impl AsFd) -> io::Result<File> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)?;
    let file = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    file.map(File::from).ok_or(io::Error::other("too many files are open"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use super::*;
    use crate::execute::Outputs;
    use crate::memory::{self, Sink};
    use crate::value::{Array, ScalarType};

    #[test]
    fn arrays_in_files_arrive_under_their_own_names_and_not_in_the_message() {
        let output = |number: f32, mut sink: Sink| {
            sink.write(&number.to_le_bytes().repeat(1000)).unwrap();
            Output::new(Value::Array(Array::from_bytes(ScalarType::F32, sink.finish().unwrap())))
        };
        let shared = |number| output(number, Sink::Shared(memory::file().unwrap()));
        let own = output(2.0, Sink::Own(Vec::new()));
        let runs = [
            Outputs::from([
                ("a".into(), shared(1.0)),
                ("b".into(), own),
                ("c".into(), shared(f32::NAN)),
            ]),
            Outputs::from([("a".into(), shared(4.0))]),
        ];
        let ((near, far), mut message) = (UnixStream::pair().unwrap(), Vec::new());
        send(&Parcel::wrap(runs.clone().map(Ok).into(), far).unwrap(), &mut message).unwrap();
        assert!((4000..8000).contains(&message.len()));

        let arrived = receive::<Parcel>(&mut &message[..]).unwrap().open(near).unwrap();
        let facts = |(name, Output { value, .. }): (&String, &Output)| {
            (name.clone(), value.clone(), value.digest(), value.non_finite_digest())
        };
        assert!(arrived.iter().flatten().flatten().map(facts).eq(runs.iter().flatten().map(facts)));
    }
}
