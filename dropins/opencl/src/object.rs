//! The objects and libraries of an emulated compilation, and their binaries.

use anycl_driver::Status;

use crate::Result;

/// The start of an object's binary. NUL then ends each part: its kind, and each unit's options and
/// text.
const MAGIC: &str = "anycl object 1";

/// A compiled object or a library.
#[derive(Clone, PartialEq)]
pub struct Object {
    /// Which of the two, as a `cl_program_binary_type`.
    pub kind: u32,
    pub units: Vec<Unit>,
}

#[derive(Clone, PartialEq)]
pub struct Unit {
    pub options: String,
    pub text: String,
}

impl Object {
    pub fn encode(&self) -> Vec<u8> {
        let mut text = format!("{MAGIC}\0{} {}\0", self.kind, self.units.len());
        for unit in &self.units {
            text += &format!("{}\0{}\0", unit.options, unit.text);
        }
        text.into_bytes()
    }

    /// `None` if the binary is not one of ours.
    pub fn decode(binary: &[u8]) -> Option<Result<Self>> {
        let rest = binary.strip_prefix(MAGIC.as_bytes())?;
        let read = || {
            let text = std::str::from_utf8(rest)
                .ok()?
                .strip_prefix('\0')?
                .strip_suffix('\0')?;
            let parts: Vec<&str> = text.split('\0').collect();
            let (kind, count) = parts[0].split_once(' ')?;
            let unit = |pair: &[&str]| Unit {
                options: pair[0].to_owned(),
                text: pair[1].to_owned(),
            };
            let units: Vec<Unit> = parts[1..].chunks_exact(2).map(unit).collect();
            (count.parse() == Ok(units.len())).then_some(Self {
                kind: kind.parse().ok()?,
                units,
            })
        };
        Some(read().ok_or(Status::INVALID_BINARY))
    }
}
