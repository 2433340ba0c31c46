//! Runs prost's decoder within the limits.
//!
//! Two bytes of a file can ask for a whole message, so prost alone would let a small file fill the
//! memory. Here it decodes one field at a time, and each message is counted before it is made.

use std::io::Read;

use anycl_core::{Error, ErrorKind, Result};
use bytes::Buf;
use prost::encoding::{DecodeContext, WireType, decode_key};
use prost::{Message, decode_length_delimiter};

use crate::foreign;
use crate::limits::{Budget, MAX_NESTING, too_deep};
use crate::stream::Stream;

/// Defines prost messages that [`decode`] can read. A field is its tag, name, type and what prost's
/// attribute says about it. A function after `=>` is called on each message when it is complete.
macro_rules! messages {
    ($(
        $name:ident $(=> $finish:path)? {
            $($tag:tt $field:ident: $type:ty = ($($how:tt)*),)*
        }
    )*) => {$(
        #[derive(Clone, PartialEq, prost::Message)]
        pub struct $name {
            $(#[prost($($how)*, tag = $tag)] pub $field: $type,)*
        }

        impl crate::decode::Decode for $name {
            fn field(&mut self, tag: u32) -> Option<&mut dyn crate::decode::Field> {
                match tag {
                    $($tag => crate::decode::messages!(@field self.$field, $($how)*),)*
                    _ => None,
                }
            }

            $(fn finish(&mut self, budget: &mut crate::limits::Budget) -> anycl_core::Result<()> {
                $finish(self, budget)
            })?
        }
    )*};
    (@field $field:expr, message $($rest:tt)*) => { Some(&mut $field) };
    (@field $field:expr, float, repeated $($rest:tt)*) => { Some(&mut $field) };
    (@field $field:expr, $($other:tt)*) => { None };
}
pub(crate) use messages;

/// A message that [`messages`] has defined.
pub(crate) trait Decode: Message + Default {
    /// The field with this tag, if it holds messages or a list of floats.
    fn field(&mut self, tag: u32) -> Option<&mut dyn Field>;

    fn finish(&mut self, _: &mut Budget) -> Result<()> {
        Ok(())
    }
}

/// A field that is not left to prost.
pub(crate) trait Field {
    /// Adds what the next `len` bytes hold.
    fn merge(&mut self, len: usize, decoder: &mut Decoder) -> Result<()>;
}

impl<T: Decode> Field for Vec<T> {
    fn merge(&mut self, len: usize, decoder: &mut Decoder) -> Result<()> {
        let mut message = T::default();
        decoder.message(&mut message, len)?;
        if self.is_empty() {
            self.reserve_exact(1);
        }
        self.push(message);
        Ok(())
    }
}

impl<T: Decode> Field for Option<T> {
    fn merge(&mut self, len: usize, decoder: &mut Decoder) -> Result<()> {
        decoder.message(self.get_or_insert_default(), len)
    }
}

impl<T: Decode> Decode for Box<T> {
    fn field(&mut self, tag: u32) -> Option<&mut dyn Field> {
        T::field(self, tag)
    }

    fn finish(&mut self, budget: &mut Budget) -> Result<()> {
        budget.structure(size_of::<T>())?;
        T::finish(self, budget)
    }
}

/// Weights are read in one step, into a vector of the right size.
impl Field for Vec<f32> {
    fn merge(&mut self, len: usize, decoder: &mut Decoder) -> Result<()> {
        if len % 4 != 0 {
            return Err(decoder.damaged());
        }
        let start = self.len();
        let no_room = |_| {
            Error::new(
                ErrorKind::OutOfMemory,
                "the host has no room for the weights",
            )
        };
        self.try_reserve(len / 4).map_err(no_room)?;
        self.resize(start + len / 4, 0.0);
        let bytes = bytemuck::cast_slice_mut(&mut self[start..]);
        decoder.stream.fill(bytes);
        if cfg!(target_endian = "big") {
            bytes.chunks_mut(4).for_each(<[u8]>::reverse);
        }
        Ok(())
    }
}

pub(crate) struct Decoder<'a> {
    stream: Stream<'a>,
    len: u64,
    /// What the file should be, such as "an ONNX model".
    format: &'a str,
    budget: Budget,
    depth: usize,
}

impl Decoder<'_> {
    fn damaged(&self) -> Error {
        let (format, at) = (self.format, self.len - self.stream.remaining() as u64);
        Error::invalid(match self.stream.has_remaining() {
            true => format!("this is not {format}, or it is cut short or damaged near byte {at}"),
            false => format!("the file is cut short, or it is not {format}"),
        })
    }

    fn length(&mut self) -> Result<usize> {
        let len = decode_length_delimiter(&mut self.stream).map_err(|_| self.damaged())?;
        match len.checked_sub(self.stream.remaining()) {
            None | Some(0) => Ok(len),
            Some(_) if self.depth > 1 => Err(self.damaged()),
            Some(missing) => Err(Error::invalid(format!(
                "the file is cut short, or it is not {}: it has {} bytes, and needs at least {}",
                self.format,
                self.len,
                self.len.saturating_add(missing as u64)
            ))),
        }
    }

    fn message<T: Decode>(&mut self, message: &mut T, len: usize) -> Result<()> {
        // A subgraph lies three messages deeper than its graph.
        if self.depth > 3 * MAX_NESTING + 8 {
            return Err(too_deep());
        }
        self.budget.structure(size_of::<T>())?;
        self.depth += 1;
        let end = self.stream.remaining() - len;
        while self.stream.remaining() > end {
            let (tag, wire_type) = decode_key(&mut self.stream).map_err(|_| self.damaged())?;
            if wire_type == WireType::LengthDelimited {
                self.budget.structure(size_of::<String>())?;
                if let Some(field) = message.field(tag) {
                    let len = self.length()?;
                    field.merge(len, self)?;
                    continue;
                }
            }
            message
                .merge_field(tag, wire_type, &mut self.stream, DecodeContext::default())
                .map_err(|_| self.damaged())?;
        }
        if self.stream.remaining() != end {
            return Err(self.damaged());
        }
        self.depth -= 1;
        message.finish(&mut self.budget)
    }
}

/// Decodes a file of `len` bytes that should be `format`. Many files that are something else decode
/// without error, so the message must also pass `is_whole`.
pub(crate) fn decode<T: Decode>(
    reader: &mut dyn Read,
    len: u64,
    format: &str,
    is_whole: fn(&T) -> bool,
) -> Result<T> {
    let stream = Stream::new(reader, len)?;
    let head = Vec::from_iter(stream.chunk().iter().take(foreign::HEAD).copied());
    let mut decoder = Decoder {
        stream,
        len,
        format,
        budget: Budget::default(),
        depth: 0,
    };
    let mut message = T::default();
    let result = decoder.message(&mut message, len as usize);
    decoder.stream.check()?;
    match result {
        Ok(()) if is_whole(&message) => Ok(message),
        Ok(()) => Err(foreign::explain(&head, decoder.damaged())),
        Err(error) => Err(foreign::explain(&head, error)),
    }
}
