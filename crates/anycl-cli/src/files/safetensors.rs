//! Finding one tensor in a `.safetensors` file.

use std::fs::File;
use std::io::Read;

use anycl::ElementType;
use anyhow::{Context, Result, bail, ensure};
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::npy::DIMENSION_LIMIT;
use super::{Header, Scalar, read_header_text};

/// The limit that the format's own reader applies.
const HEADER_LIMIT: u64 = 100_000_000;
/// The parser takes about 100 bytes for each value, and a tensor has about six.
const COMMA_LIMIT: usize = 1 << 21;
const SUGGESTIONS: usize = 5;

/// A file with only one tensor needs no `name`.
pub(super) fn read_header(file: &mut File, file_length: u64, name: Option<&str>) -> Result<Header> {
    let mut length = [0; 8];
    file.read_exact(&mut length)
        .context("truncated inside the header")?;
    let length = u64::from_le_bytes(length);
    let left = file_length.saturating_sub(8);
    let text = read_header_text(file, length, left, HEADER_LIMIT)?;
    ensure!(
        text.split(|&byte| byte == b',')
            .nth(COMMA_LIMIT + 1)
            .is_none(),
        "the header has more than {COMMA_LIMIT} commas"
    );
    let metadata: Metadata = serde_json::from_slice(&text).with_context(|| {
        // The parser counts each tensor's bits, and every offset, in a `usize`.
        match left > (usize::MAX / 8) as u64 {
            true => format!(
                "damaged header, or tensors too large for a {}-bit program",
                usize::BITS
            ),
            false => "damaged header".into(),
        }
    })?;
    let (needed, held) = (metadata.data_len() as u64, left - length);
    ensure!(
        needed <= held,
        "truncated: the header lists {needed} bytes of tensors, but the file holds {held}"
    );

    let names = metadata.offset_keys();
    let name = match (name, names.as_slice()) {
        (_, []) => bail!("the file holds no tensors"),
        (Some(name), _) => name,
        (None, [only]) => only,
        (None, _) => bail!(
            "name one of its {} tensors after a colon, such as:{}",
            names.len(),
            list(&names)
        ),
    };
    let Some(tensor) = metadata.info(name) else {
        let near = list(&nearest_first(&names, name));
        bail!("no tensor is named {name:?}; the nearest names are:{near}");
    };
    ensure!(
        tensor.shape.len() <= DIMENSION_LIMIT,
        "tensor {name:?} has more than {DIMENSION_LIMIT} dimensions"
    );
    Ok(Header {
        scalar: scalar(tensor.dtype).with_context(|| {
            format!("tensor {name:?} has the unsupported type {}", tensor.dtype)
        })?,
        big_endian: false,
        col_major: false,
        shape: tensor.shape.iter().map(|&size| size as u64).collect(),
        offset: 8 + length + tensor.data_offsets.0 as u64,
    })
}

fn scalar(dtype: Dtype) -> Option<Scalar> {
    let size = dtype.bitsize() / 8;
    Some(match dtype {
        Dtype::BOOL => Scalar::Bool,
        Dtype::I8 | Dtype::I16 | Dtype::I32 | Dtype::I64 => Scalar::Signed(size),
        Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => Scalar::Unsigned(size),
        Dtype::F16 => Scalar::Float(ElementType::F16),
        Dtype::BF16 => Scalar::Float(ElementType::Bf16),
        Dtype::F32 => Scalar::Float(ElementType::F32),
        Dtype::F64 => Scalar::Float(ElementType::F64),
        _ => return None,
    })
}

/// Names that contain `wanted` come first, since a prefix or suffix is often left out.
fn nearest_first(names: &[String], wanted: &str) -> Vec<String> {
    let mut names = names.to_vec();
    names.sort_by_cached_key(|name| (!name.contains(wanted), strsim::levenshtein(name, wanted)));
    names
}

fn list(names: &[String]) -> String {
    let lines = names.iter().take(SUGGESTIONS);
    lines.fold(String::new(), |text, name| text + "\n  " + name)
}
