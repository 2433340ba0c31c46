//! Writing an array in the format that its file's name says.

use std::io::{self, Write};
use std::path::{self, Path};

use anyhow::{Context, Result};

use super::{Destination, Format, Location, Scalar, csv, npy, npz};
use crate::values::usage_error;

/// The name that `numpy.savez` gives to its first array.
const DEFAULT_NAME: &str = "arr_0";

/// A place that was found fit for an array of one shape, before any work was spent on it.
pub struct ArrayOutput {
    destination: Destination,
    format: Format,
    /// The array's name in an archive, whose other arrays then stay.
    name: Option<String>,
    shape: Vec<usize>,
}

impl ArrayOutput {
    /// A name with no extension, such as `/dev/stdout`, gets `.npy`.
    pub fn new(whole: &Path, shape: &[usize]) -> Result<Self> {
        let Location { path, format, name } = Location::new(whole);
        let refuse = |why: &str| Err(usage_error(format!("{}: {why}", whole.display())));
        let format = match (format, path.extension()) {
            (None, None) => Format::Npy,
            (Some(Format::Text(_)), _) if shape.len() > 2 => {
                let shape = npy::tuple(shape);
                return refuse(&format!("a table cannot hold the shape {shape}; use .npy"));
            }
            (Some(format @ (Format::Npy | Format::Npz | Format::Text(_))), _) => format,
            (_, extension) => {
                return refuse(&format!(
                    "arrays are written as .npy, .npz, .csv, .tsv or .txt, not as {}",
                    extension.unwrap_or_default().display()
                ));
            }
        };
        if name == Some("") {
            return refuse("the array's name after the colon is empty");
        }
        let output = Self {
            destination: Destination::new(path)?,
            format,
            name: name.map(str::to_owned),
            shape: shape.to_vec(),
        };
        (output.earlier(path)).with_context(|| output.destination.failure())?;
        Ok(output)
    }

    /// Whether writing one of the two would undo the other.
    pub fn collides_with(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|output| output.destination.path());
        let names_differ = self.name.is_some() && other.name.is_some() && self.name != other.name;
        path::absolute(ours).ok() == path::absolute(theirs).ok()
            && !names_differ
            && (ours.is_file() || !ours.exists())
    }

    /// Writes the row-major elements, which are `bytes` in the host's byte order.
    pub fn write(&self, scalar: Scalar, bytes: &[u8]) -> Result<()> {
        Self::write_all(&[(self, scalar, bytes)])
    }

    /// The same for several arrays. If one cannot be written, no file changes.
    pub fn write_all(arrays: &[(&Self, Scalar, &[u8])]) -> Result<()> {
        let destinations = Vec::from_iter(arrays.iter().map(|(output, ..)| &output.destination));
        Destination::write_all(&destinations, |index, so_far, out| {
            let (output, scalar, bytes) = arrays[index];
            let as_npy = |out: &mut dyn Write| npy::write(out, scalar, &output.shape, bytes);
            match output.format {
                Format::Text(delimiter) => csv::write(out, delimiter, scalar, &output.shape, bytes),
                Format::Npz => {
                    let earlier = output.earlier(so_far).map_err(io::Error::other)?;
                    let name = output.name.as_deref().unwrap_or(DEFAULT_NAME);
                    npz::write(out, earlier, name, as_npy)
                }
                _ => as_npy(out),
            }
        })
    }

    /// The archive at `path`, if there is one that the array is to join.
    fn earlier(&self, path: &Path) -> Result<Option<npz::Archive>> {
        let joins = self.name.is_some() && path.metadata().is_ok_and(|file| file.len() > 0);
        joins.then(|| npz::open(path)).transpose()
    }
}
