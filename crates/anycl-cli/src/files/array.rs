//! An array in a file of any format, and the conversion of its elements.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anycl::{Element, ElementType, Field, Number, Primitive};
use anyhow::{Context, Result, bail, ensure};

use super::range::{self, Underflow};
use super::{CHUNK, Format, Header, Location, Scalar, csv, npy, npz, safetensors};
use crate::{console, progress};

/// An array in an open file, which is known to be long enough to hold it.
pub struct Array {
    /// The array as the user named it.
    pub name: String,
    pub shape: Vec<usize>,
    header: Header,
    data: Data,
}

enum Data {
    File(File),
    /// An archive, and the index of the member.
    Member(RefCell<npz::Archive>, usize),
    /// The numbers of a table, which has to be read whole to find its shape.
    Text(Vec<f64>),
}

impl Array {
    /// Reads the header of `FILE` or `FILE:NAME`. A file with an unknown extension is taken as `.npy`.
    pub fn open(whole: &Path) -> Result<Self> {
        progress::step(format_args!("reading {}", whole.display()));
        let Location { path, format, name } = Location::new(whole);
        let open = || -> Result<Self> {
            let (header, data) = find(path, format.unwrap_or(Format::Npy), name)?;
            let sizes = header.shape.iter().map(|&size| usize::try_from(size));
            Ok(Self {
                name: whole.display().to_string(),
                shape: (sizes.collect::<Result<_, _>>()).with_context(|| header.too_large())?,
                header,
                data,
            })
        };
        open().with_context(|| path.display().to_string())
    }

    pub fn scalar(&self) -> Scalar {
        self.header.scalar
    }

    /// Whether the file stores the first index fastest.
    pub fn is_col_major(&self) -> bool {
        self.header.col_major
    }

    /// Whether the numbers were text, and so have no type of their own. They are held as f64.
    pub fn is_text(&self) -> bool {
        matches!(self.data, Data::Text(_))
    }

    /// Reads all elements in the file's order, converting them to `T`. It is an error if one is
    /// too large or too small for `T`.
    pub fn read_into<T: Field>(&self, values: &mut [T]) -> Result<()> {
        let parts = size_of::<T>() / size_of::<T::Magnitude>();
        let (stored, part) = (self.scalar(), Scalar::Float(T::Magnitude::TYPE));
        if stored.part() == part && stored.size() == size_of::<T>() {
            return self.read_bits(values);
        }
        ensure!(
            parts == 2 || !stored.is_complex(),
            "{}: {part} cannot hold complex numbers",
            self.name
        );
        let values: &mut [T::Magnitude] = bytemuck::cast_slice_mut(values);
        (self.convert(values, parts)).with_context(|| self.name.clone())
    }

    /// The same, except that a complex element becomes two real numbers.
    pub fn read_floats<T: Element>(&self, values: &mut [T]) -> Result<()> {
        (self.convert(values, self.parts())).with_context(|| self.name.clone())
    }

    /// Reads all elements in the file's order, bit for bit.
    pub fn read_bits<T: Number>(&self, values: &mut [T]) -> Result<()> {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(values);
        let length = bytes.len();
        let read = self.with_reader(|reader| {
            for (index, chunk) in bytes.chunks_mut(16 * CHUNK).enumerate() {
                progress::fraction(index * 16 * CHUNK, length);
                self.read_chunk(reader, chunk)?;
            }
            Ok(())
        });
        read.with_context(|| self.name.clone())
    }

    /// Reads all elements in the file's order as whole numbers, which `T` must hold exactly.
    pub fn read_integers<T: Number + TryFrom<i64>>(&self, values: &mut [T]) -> Result<()> {
        let read = self.for_each_chunk(|start, numbers| {
            for (index, &number) in (start..).zip(numbers) {
                let place = || format!("element {:?}", self.position(index / self.parts()));
                values[index] = range::integer(number, T::NAME).with_context(place)?;
            }
            Ok(())
        });
        read.with_context(|| self.name.clone())
    }

    /// Rearranges elements that were read in the file's order, so that the last index is fastest.
    pub fn to_row_major<T: Number>(&self, values: &mut [T]) {
        if !self.header.col_major || values.is_empty() {
            return;
        }
        let stored = values.to_vec();
        let width = values.len() / self.shape.iter().product::<usize>();
        for (at, element) in values.chunks_mut(width).enumerate() {
            let step = |(rest, from), &size: &usize| (rest / size, from * size + rest % size);
            let from = self.shape.iter().rev().fold((at, 0), step).1;
            element.copy_from_slice(&stored[from * width..][..width]);
        }
    }

    /// Converts to elements of `parts` numbers each.
    fn convert<T: Element>(&self, values: &mut [T], parts: usize) -> Result<()> {
        let stored_parts = self.parts();
        let step = parts / stored_parts;
        if step > 1 {
            values.fill(T::from_f64(0.0));
        }
        let mut any_lost = false;
        self.for_each_chunk(|start, numbers| {
            let places = values[start * step..].iter_mut().step_by(step);
            for (value, &number) in places.zip(numbers) {
                *value = T::from_f64(number);
                any_lost |= range::is_lost(number, value.to_f64());
            }
            Ok(())
        })?;
        if !any_lost {
            return Ok(());
        }
        // This is rare, so the file is read again to find the element.
        let fastest = match self.header.col_major {
            true => self.shape.first(),
            false => self.shape.last(),
        };
        let underflow = Underflow::new(values, parts, fastest.copied().unwrap_or(1));
        self.for_each_chunk(|start, numbers| {
            for (at, &number) in (start..).zip(numbers) {
                let (index, rounded) = (at / stored_parts, values[at * step].to_f64());
                if range::is_lost(number, rounded)
                    && (rounded.is_infinite() || !underflow.allows(index, rounded))
                {
                    let text = match self.scalar().part().size() {
                        ..=4 => format!("{:?}", number as f32),
                        _ => format!("{number:?}"),
                    };
                    let reason = range::reason(text, number, T::TYPE);
                    bail!("element {:?}: {reason}", self.position(index));
                }
            }
            Ok(())
        })
    }

    /// The numbers in each stored element.
    fn parts(&self) -> usize {
        1 + usize::from(self.scalar().is_complex())
    }

    /// The indices of the element that the file stores at `index`.
    fn position(&self, mut index: usize) -> Vec<usize> {
        let mut position = self.shape.clone();
        let mut take = |size: &mut usize| (*size, index) = (index % *size, index / *size);
        match self.header.col_major {
            true => position.iter_mut().for_each(&mut take),
            false => position.iter_mut().rev().for_each(&mut take),
        }
        position
    }

    /// Passes all numbers as f64, a chunk at a time, after the index of the chunk's first. The parts
    /// of a complex element count as two numbers.
    fn for_each_chunk(&self, mut visit: impl FnMut(usize, &[f64]) -> Result<()>) -> Result<()> {
        let part = self.scalar().part();
        let count = usize::try_from(self.header.bytes().unwrap_or(0) / part.size() as u64)?;
        let most = CHUNK.min(count);
        let (mut bytes, mut numbers) = (vec![0; most * part.size()], vec![0.0; most]);
        self.with_reader(|reader| {
            for start in (0..count).step_by(CHUNK) {
                progress::fraction(start, count);
                let numbers = &mut numbers[..CHUNK.min(count - start)];
                let bytes = &mut bytes[..numbers.len() * part.size()];
                self.read_chunk(reader, bytes)?;
                part.decode(bytes, numbers);
                visit(start, numbers)?;
            }
            Ok(())
        })
    }

    /// Fills `bytes` with whole numbers, in the host's byte order.
    fn read_chunk(&self, reader: &mut dyn Read, bytes: &mut [u8]) -> Result<()> {
        reader.read_exact(bytes).context("cannot read its data")?;
        if self.header.big_endian != cfg!(target_endian = "big") {
            let numbers = bytes.chunks_mut(self.scalar().part().size());
            numbers.for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    /// Calls `read` with a reader that stands at the first element.
    fn with_reader(&self, read: impl FnOnce(&mut dyn Read) -> Result<()>) -> Result<()> {
        progress::step(format_args!("reading {}", self.name));
        match &self.data {
            Data::File(file) => {
                let mut file = file;
                file.seek(SeekFrom::Start(self.header.offset))?;
                read(&mut file)
            }
            Data::Member(archive, index) => {
                let mut archive = archive.borrow_mut();
                let mut member = archive.by_index(*index)?;
                io::copy(&mut (&mut member).take(self.header.offset), &mut io::sink())?;
                read(&mut member)?;
                // The checksum is compared when a read reaches the end.
                io::copy(&mut member, &mut io::sink()).context("cannot read its data")?;
                Ok(())
            }
            Data::Text(numbers) => read(&mut bytemuck::cast_slice::<f64, u8>(numbers)),
        }
    }
}

fn find(path: &Path, format: Format, name: Option<&str>) -> Result<(Header, Data)> {
    match format {
        Format::Npy => {
            let (mut file, length) = super::open(path, format)?;
            let header = npy::read_header(&mut file, length)?;
            header.check_length(length, |end| npy::starts_at(&file, end))?;
            Ok((header, Data::File(file)))
        }
        Format::Npz => {
            let mut archive = npz::open(path)?;
            let index = npz::find(&archive, name)?;
            let mut member = archive.by_index(index)?;
            let length = member.size();
            let header = npy::read_header(&mut member, length)?;
            header.check_length(length, |_| false)?;
            drop(member);
            Ok((header, Data::Member(RefCell::new(archive), index)))
        }
        Format::Safetensors => {
            let (mut file, length) = super::open(path, format)?;
            let header = safetensors::read_header(&mut file, length, name)?;
            Ok((header, Data::File(file)))
        }
        Format::Index => {
            let (shard, name) = safetensors::find_shard(super::open(path, format)?, path, name)?;
            find(&shard, Format::Safetensors, Some(&name))
                .with_context(|| format!("its shard {}", shard.display()))
        }
        Format::Text(_) => {
            let table = csv::parse(&super::read_text(super::open(path, format)?.0)?)?;
            if let Some(line) = table.last_heading {
                console::note(format_args!(
                    "{}: the text down to line {line} is taken as headings",
                    path.display()
                ));
            }
            let header = Header {
                scalar: match table.is_complex {
                    true => Scalar::Complex(ElementType::F64),
                    false => Scalar::Float(ElementType::F64),
                },
                big_endian: cfg!(target_endian = "big"),
                col_major: false,
                shape: vec![table.rows as u64, table.cols as u64],
                offset: 0,
            };
            Ok((header, Data::Text(table.numbers)))
        }
    }
}

impl Header {
    /// The size of the elements, unless that overflows.
    pub(super) fn bytes(&self) -> Option<u64> {
        (self.shape.iter()).try_fold(self.scalar.size() as u64, |bytes, &n| bytes.checked_mul(n))
    }

    fn too_large(&self) -> String {
        let shape = npy::tuple(&self.shape);
        format!("the header's shape {shape} is too large to address")
    }

    /// Checks that the elements end with the file, or where `may_end_at` allows.
    fn check_length(&self, file_length: u64, may_end_at: impl Fn(u64) -> bool) -> Result<()> {
        let needed = self.bytes().with_context(|| self.too_large())?;
        let (shape, held) = (
            npy::tuple(&self.shape),
            file_length.saturating_sub(self.offset),
        );
        ensure!(
            needed <= held,
            "truncated: the header's shape {shape} needs {needed} bytes of data, \
             but the file holds {held}"
        );
        ensure!(
            needed == held || may_end_at(self.offset + needed),
            "damaged: the header's shape {shape} leaves {} bytes of data unused",
            held - needed
        );
        Ok(())
    }
}
