//! Finding one tensor in a `.safetensors` file, or in a model that is split into several.
//!
//! The `safetensors` crate refuses a whole file for one type that it does not know, or for a number
//! in the metadata, so the header is read here.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use anycl::ElementType;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use super::npy::DIMENSION_LIMIT;
use super::{Header, Scalar, names, read_header_text, read_text};

/// The limit that the format's own reader applies.
const HEADER_LIMIT: u64 = 100_000_000;
/// This bounds the memory that a header takes once it is parsed. A matrix has five commas.
const COMMA_LIMIT: usize = 1 << 21;

#[derive(Deserialize)]
struct Tensor {
    dtype: String,
    shape: Vec<u64>,
    data_offsets: (u64, u64),
}

/// Reads the tensors of a header, and skips its metadata.
struct Tensors;

impl<'de> Visitor<'de> for Tensors {
    type Value = Vec<(String, Tensor)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut tensors = Vec::new();
        while let Some(name) = map.next_key::<String>()? {
            if name == "__metadata__" {
                map.next_value::<IgnoredAny>()?;
            } else {
                tensors.push((name, map.next_value()?));
            }
        }
        Ok(tensors)
    }
}

pub(super) fn read_header(file: &mut File, file_length: u64, name: Option<&str>) -> Result<Header> {
    let mut length = [0; 8];
    file.read_exact(&mut length)
        .context("truncated inside the header")?;
    let length = u64::from_le_bytes(length);
    let left = file_length.saturating_sub(8);
    let text = read_header_text(file, length, left, HEADER_LIMIT)?;
    check_commas(&text)?;
    let mut parser = serde_json::Deserializer::from_slice(&text);
    let mut tensors = parser.deserialize_map(Tensors).context("damaged header")?;
    parser.end().context("damaged header")?;

    tensors.sort_by_key(|(_, tensor)| tensor.data_offsets);
    let mut needed = 0;
    for (name, tensor) in &tensors {
        let (start, end) = tensor.data_offsets;
        ensure!(
            start == needed && start <= end,
            "damaged header: tensor {name:?} does not start where the one before it ends"
        );
        needed = end;
    }
    let held = left - length;
    ensure!(
        needed <= held,
        "truncated: the header lists {needed} bytes of tensors, but the file holds {held}"
    );

    let listed = Vec::from_iter(tensors.iter().map(|(name, _)| name.as_str()));
    let (name, tensor) = &tensors[names::choose(&listed, name, "tensor")?];
    ensure!(
        tensor.shape.len() <= DIMENSION_LIMIT,
        "tensor {name:?} has more than {DIMENSION_LIMIT} dimensions"
    );
    let scalar = scalar(&tensor.dtype)
        .with_context(|| format!("tensor {name:?} has the unsupported type {}", tensor.dtype))?;
    let (start, end) = tensor.data_offsets;
    let header = Header {
        scalar,
        big_endian: false,
        col_major: false,
        shape: tensor.shape.clone(),
        offset: 8 + length + start,
    };
    ensure!(
        header.bytes() == Some(end - start),
        "damaged header: the shape of tensor {name:?} does not fit its {} bytes",
        end - start
    );
    Ok(header)
}

/// Reads the index at `path`, and gives the file that holds a tensor and that tensor's name.
pub(super) fn find_shard(
    (file, length): (File, u64),
    path: &Path,
    name: Option<&str>,
) -> Result<(PathBuf, String)> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, PathBuf>,
    }
    ensure!(
        length <= HEADER_LIMIT,
        "the index has {length} bytes, above the limit of {HEADER_LIMIT}"
    );
    let text = read_text(file)?;
    check_commas(text.as_bytes())?;
    let Index { weight_map } =
        serde_json::from_str(&text).context("not an index of safetensors files")?;
    let listed = Vec::from_iter(weight_map.keys().map(String::as_str));
    let name = listed[names::choose(&listed, name, "tensor")?];
    let shard = &weight_map[name];
    let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    ensure!(
        shard.components().all(stays_inside),
        "it puts tensor {name:?} in {shard:?}, which is outside its folder"
    );
    Ok((path.with_file_name(shard), name.to_owned()))
}

fn check_commas(text: &[u8]) -> Result<()> {
    let commas = text.iter().filter(|&&byte| byte == b',');
    ensure!(
        commas.take(COMMA_LIMIT + 1).count() <= COMMA_LIMIT,
        "its list of tensors has more than {COMMA_LIMIT} commas"
    );
    Ok(())
}

fn scalar(dtype: &str) -> Option<Scalar> {
    Some(match dtype {
        "BOOL" => Scalar::Bool,
        "I8" => Scalar::Signed(1),
        "I16" => Scalar::Signed(2),
        "I32" => Scalar::Signed(4),
        "I64" => Scalar::Signed(8),
        "U8" => Scalar::Unsigned(1),
        "U16" => Scalar::Unsigned(2),
        "U32" => Scalar::Unsigned(4),
        "U64" => Scalar::Unsigned(8),
        "F16" => Scalar::Float(ElementType::F16),
        "BF16" => Scalar::Float(ElementType::Bf16),
        "F32" => Scalar::Float(ElementType::F32),
        "F64" => Scalar::Float(ElementType::F64),
        "C64" => Scalar::Complex(ElementType::F32),
        _ => return None,
    })
}
