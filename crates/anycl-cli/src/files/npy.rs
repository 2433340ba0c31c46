//! NumPy's `.npy` format.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use anycl::{ElementType, bf16};
use anyhow::{Context, Result, bail, ensure};
use py_literal::Value;

use super::{CHUNK, Header, Scalar, read_header_text};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// Far above the header of any plain array, however it is padded.
const HEADER_LIMIT: u64 = 1 << 16;
/// The same without its spaces. The parser's time grows faster than the length.
const TEXT_LIMIT: usize = 2048;
/// As many as NumPy allows.
pub const DIMENSION_LIMIT: usize = 64;
const DATA_ALIGNMENT: usize = 64;

pub(super) fn read_header(file: &mut dyn Read, file_length: u64) -> Result<Header> {
    let mut start = Vec::new();
    file.take(8).read_to_end(&mut start)?;
    ensure!(
        !start.starts_with(b"PK"),
        "this is a zip archive; if NumPy saved it, give it the extension .npz"
    );
    let length_size = match start.strip_prefix(MAGIC) {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        Some([major, minor]) => bail!("unsupported .npy version {major}.{minor}"),
        None if !MAGIC.starts_with(&start) => bail!(
            "not a .npy file; other formats are known by their extensions, \
             which are .npz, .safetensors, .json, .csv, .tsv and .txt"
        ),
        _ => bail!("truncated inside the header"),
    };
    let mut length = [0; 8];
    file.read_exact(&mut length[..length_size])
        .context("truncated inside the header")?;
    let length = u64::from_le_bytes(length);
    let text_offset = (start.len() + length_size) as u64;
    let left = file_length.saturating_sub(text_offset);
    let text = read_header_text(file, length, left, HEADER_LIMIT)?;
    parse(String::from_utf8_lossy(&text).trim(), text_offset + length)
}

/// Whether another array starts at `offset`, as when `numpy.save` is called twice on an open file.
pub(super) fn starts_at(mut file: &File, offset: u64) -> bool {
    let mut start = [0; MAGIC.len()];
    let read = (file.seek(SeekFrom::Start(offset))).and_then(|_| file.read_exact(&mut start));
    read.is_ok() && start == MAGIC
}

fn parse(text: &str, offset: u64) -> Result<Header> {
    // A plain array has a dictionary, a tuple and perhaps a unit of time. The parser is slow on
    // deeper nesting.
    ensure!(
        text.matches(['{', '[', '(']).count() <= 3,
        "unsupported type: a structured array"
    );
    ensure!(
        text.split_whitespace().map(str::len).sum::<usize>() <= TEXT_LIMIT,
        "damaged header: it has over {TEXT_LIMIT} bytes that are not spaces"
    );
    let Ok(Value::Dict(entries)) = without_long_suffixes(text).parse() else {
        bail!("damaged header: not a Python dictionary");
    };
    let entry = |name: &str| {
        let is_named = |key: &Value| key.as_string().is_some_and(|key| key == name);
        let found = entries.iter().find(|(key, _)| is_named(key));
        found.map(|(_, value)| value)
    };
    let invalid = |name| format!("damaged header: '{name}' is missing or invalid");
    let sizes = |shape: &Value| -> Option<Vec<u64>> {
        let size = |size: &Value| u64::try_from(size.as_integer()?).ok();
        let sizes = shape.as_tuple().filter(|s| s.len() <= DIMENSION_LIMIT)?;
        sizes.iter().map(size).collect()
    };
    let descr = entry("descr").and_then(Value::as_string);
    let (scalar, big_endian) = parse_descr(descr.with_context(|| invalid("descr"))?)?;
    Ok(Header {
        scalar,
        big_endian,
        col_major: (entry("fortran_order").and_then(Value::as_boolean))
            .with_context(|| invalid("fortran_order"))?,
        shape: (entry("shape").and_then(sizes)).with_context(|| invalid("shape"))?,
        offset,
    })
}

/// Under Python 2, NumPy wrote shapes such as `(3L, 4L)`.
fn without_long_suffixes(text: &str) -> String {
    text.replace("L,", ",").replace("L)", ")")
}

/// The element type, and whether it is big-endian.
fn parse_descr(descr: &str) -> Result<(Scalar, bool)> {
    let code = descr.trim_start_matches(['<', '>', '|', '=']);
    let scalar = match *code.as_bytes() {
        [b'b', b'1'] => Scalar::Bool,
        [b'i', size @ (b'1' | b'2' | b'4' | b'8')] => Scalar::Signed((size - b'0').into()),
        [b'u', size @ (b'1' | b'2' | b'4' | b'8')] => Scalar::Unsigned((size - b'0').into()),
        [b'f', b'2'] => Scalar::Float(ElementType::F16),
        [b'f', b'4'] => Scalar::Float(ElementType::F32),
        [b'f', b'8'] => Scalar::Float(ElementType::F64),
        [b'c', b'8'] => Scalar::Complex(ElementType::F32),
        [b'c', b'1', b'6'] => Scalar::Complex(ElementType::F64),
        _ => {
            let kind = match code.chars().next() {
                Some('f' | 'c') => "extended precision",
                Some('O') => "Python objects",
                Some('S' | 'U') => "strings",
                Some('M' | 'm') => "dates or times",
                _ => "not numbers",
            };
            bail!("unsupported type {descr:?} ({kind}); use float16, float32 or float64");
        }
    };
    let host_order = !descr.starts_with('<') && cfg!(target_endian = "big");
    Ok((scalar, descr.starts_with('>') || host_order))
}

/// A shape as Python prints it.
pub fn tuple(shape: &[impl Display]) -> String {
    let sizes: Vec<String> = shape.iter().map(ToString::to_string).collect();
    let comma = if sizes.len() == 1 { "," } else { "" };
    format!("({}{comma})", sizes.join(", "))
}

/// Starts a row-major array in the host's byte order. NumPy has no bf16, so that becomes f32.
fn write_header(out: &mut dyn Write, scalar: Scalar, shape: &[usize]) -> io::Result<()> {
    let order = if cfg!(target_endian = "big") {
        '>'
    } else {
        '<'
    };
    let (kind, size) = match scalar {
        Scalar::Bool => ('b', 1),
        Scalar::Signed(size) => ('i', size),
        Scalar::Unsigned(size) => ('u', size),
        Scalar::Float(ElementType::Bf16) => ('f', 4),
        Scalar::Float(_) => ('f', scalar.size()),
        Scalar::Complex(_) => ('c', scalar.size()),
    };
    let (descr, shape) = (format!("{order}{kind}{size}"), tuple(shape));
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}");
    let prefix = MAGIC.len() + 4;
    let length = (prefix + text.len() + 1).next_multiple_of(DATA_ALIGNMENT) - prefix;
    let length_field = u16::try_from(length).map_err(io::Error::other)?;
    let text = format!("{text:0$}\n", length - 1);
    out.write_all(&[MAGIC, &[1, 0], &length_field.to_le_bytes(), text.as_bytes()].concat())
}

/// Writes a row-major array, whose elements are `bytes` in the host's byte order.
pub(super) fn write(
    out: &mut dyn Write,
    scalar: Scalar,
    shape: &[usize],
    bytes: &[u8],
) -> io::Result<()> {
    write_header(out, scalar, shape)?;
    if scalar != Scalar::Float(ElementType::Bf16) {
        return out.write_all(bytes);
    }
    bytes.chunks(2 * CHUNK).try_for_each(|chunk| {
        let widen = |bytes| bytemuck::pod_read_unaligned::<bf16>(bytes).to_f32();
        let wide: Vec<f32> = chunk.chunks_exact(2).map(widen).collect();
        out.write_all(bytemuck::cast_slice(&wide))
    })
}
