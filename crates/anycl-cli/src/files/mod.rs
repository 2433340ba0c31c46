//! Reading operands from files, and writing results.

mod destination;
#[cfg(all(test, target_os = "linux"))]
mod fuzz;
pub mod npy;
mod safetensors;
mod scalar;

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anycl::{Element, Number};
use anyhow::{Context, Result, ensure};

pub use destination::Destination;
pub use scalar::Scalar;

/// Elements converted at a time, so that no second copy of a matrix is ever held.
const CHUNK: usize = 1 << 16;

/// What a file says about one array.
struct Header {
    scalar: Scalar,
    big_endian: bool,
    col_major: bool,
    shape: Vec<u64>,
    /// Where the elements start in the file.
    offset: u64,
}

/// An array in an open file, which is known to be long enough to hold it.
pub struct Array {
    /// The operand as the user wrote it.
    pub name: String,
    pub shape: Vec<usize>,
    header: Header,
    file: File,
}

impl Array {
    /// Reads the header of `FILE.npy` or `FILE.safetensors:TENSOR`.
    pub fn open(operand: &Path) -> Result<Self> {
        let (path, tensor) = split_operand(operand);
        let open = || {
            // Opening a pipe could block, and its length could not be checked.
            ensure!(fs::metadata(path)?.is_file(), "not a regular file");
            let mut file = File::open(path)?;
            let length = file.metadata()?.len();
            let header = match is_safetensors(path) {
                true => safetensors::read_header(&mut file, length, tensor)?,
                false => npy::read_header(&mut file, length)?,
            };
            let (shape, end) = header.extent(length)?;
            ensure!(
                end == length || is_safetensors(path) || npy::starts_at(&file, end),
                "damaged: the header's shape {} leaves {} bytes of data unused",
                npy::tuple(&shape),
                length - end
            );
            Ok(Self {
                name: operand.display().to_string(),
                shape,
                header,
                file,
            })
        };
        open().with_context(|| path.display().to_string())
    }

    pub fn scalar(&self) -> Scalar {
        self.header.scalar
    }

    pub fn is_col_major(&self) -> bool {
        self.header.col_major
    }

    /// Reads all elements in the file's order, converting them to `T`.
    pub fn read_into<T: Element>(&self, values: &mut [T]) -> Result<()> {
        let scalar = self.header.scalar;
        let mut file = &self.file;
        let mut read = || {
            file.seek(SeekFrom::Start(self.header.offset))?;
            if scalar == Scalar::Float(T::TYPE)
                && self.header.big_endian == cfg!(target_endian = "big")
            {
                return file.read_exact(bytemuck::cast_slice_mut(values));
            }
            let mut bytes = vec![0; CHUNK * scalar.size()];
            for chunk in values.chunks_mut(CHUNK) {
                let bytes = &mut bytes[..chunk.len() * scalar.size()];
                file.read_exact(bytes)?;
                if self.header.big_endian {
                    bytes.chunks_mut(scalar.size()).for_each(<[u8]>::reverse);
                }
                scalar.decode(bytes, chunk);
            }
            Ok(())
        };
        read().with_context(|| self.name.clone())
    }

    /// Reads all elements, which have the size of `T`, bit for bit and row after row.
    pub fn read_row_major<T: Number>(&self, values: &mut [T]) -> Result<()> {
        let (mut file, bytes) = (&self.file, bytemuck::cast_slice_mut(values));
        let read = file.seek(SeekFrom::Start(self.header.offset));
        (read.and_then(|_| file.read_exact(bytes))).with_context(|| self.name.clone())?;
        if self.header.big_endian != cfg!(target_endian = "big") {
            bytes.chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse);
        }
        if self.header.col_major {
            let stored = values.to_vec();
            for (at, value) in values.iter_mut().enumerate() {
                let step = |(rest, from), &size: &usize| (rest / size, from * size + rest % size);
                *value = stored[self.shape.iter().rev().fold((at, 0), step).1];
            }
        }
        Ok(())
    }
}

impl Header {
    /// The shape, and where the elements end in the file.
    fn extent(&self, file_length: u64) -> Result<(Vec<usize>, u64)> {
        let shape = npy::tuple(&self.shape);
        let too_large = || format!("the header's shape {shape} is too large to address");
        let needed = (self.shape.iter())
            .try_fold(self.scalar.size() as u64, |bytes, &n| bytes.checked_mul(n))
            .with_context(too_large)?;
        let held = file_length.saturating_sub(self.offset);
        ensure!(
            needed <= held,
            "truncated: the header's shape {shape} needs {needed} bytes of data, \
             but the file holds {held}"
        );
        let sizes = self.shape.iter().map(|&size| usize::try_from(size));
        let sizes = sizes.collect::<Result<_, _>>().with_context(too_large)?;
        Ok((sizes, self.offset + needed))
    }
}

/// Reads a header's text, whose length comes from the file and so may be anything.
fn read_header_text(file: &mut File, length: u64, left: u64, limit: u64) -> Result<Vec<u8>> {
    ensure!(
        length <= left,
        "truncated or damaged: the header claims {length} bytes, but only {left} follow"
    );
    ensure!(
        length <= limit,
        "the header claims {length} bytes, above the limit of {limit}"
    );
    let mut text = Vec::new();
    file.take(length).read_to_end(&mut text)?;
    Ok(text)
}

fn is_safetensors(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "safetensors")
}

/// Whether `operand` names a safetensors file, or a tensor in one.
pub fn names_safetensors(operand: &Path) -> bool {
    is_safetensors(split_operand(operand).0)
}

/// Splits at the colon after `.safetensors`. Paths and tensor names may hold other colons.
fn split_operand(operand: &Path) -> (&Path, Option<&str>) {
    const MARK: &str = ".safetensors:";
    let split = operand.to_str().and_then(|text| {
        let name = text.find(MARK)? + MARK.len();
        Some((Path::new(&text[..name - 1]), Some(&text[name..])))
    });
    split.unwrap_or((operand, None))
}
