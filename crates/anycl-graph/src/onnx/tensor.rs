//! Turns ONNX's tensors into arrays.

use std::mem::take;

use anycl_core::{ElementType, Error, Number, Result, host_zeros};
use bytes::Bytes;

use super::external::Folder;
use super::narrow::Narrow;
use super::proto::{SparseTensorProto, TensorProto};
use super::types::element_type;
use crate::Array;
use crate::limits::{Budget, checked_shape};
use crate::message::ensure;

/// Changes elements between the host's byte order and ONNX's, which is little-endian.
pub fn little_endian(bytes: Bytes, element: ElementType) -> Bytes {
    if cfg!(target_endian = "little") {
        return bytes;
    }
    let parts = bytes.chunks(element.real().bytes());
    parts.flat_map(|part| part.iter().rev().copied()).collect()
}

/// Moves a tensor's elements from its typed field to `raw_data`. This is done as soon as a tensor
/// is decoded, because the typed fields take up to four times the room.
pub(super) fn pack(tensor: &mut TensorProto, _: &mut Budget) -> Result<()> {
    fn raw<T: Number>(values: impl Into<Vec<T>>) -> Result<Bytes> {
        let mut values = values.into();
        values.shrink_to_fit();
        let array = Array::new(&[values.len()], values)?;
        Ok(little_endian(array.into_bytes(), T::TYPE))
    }
    fn each<S, T: Number>(values: Vec<S>, narrow: fn(&S) -> T) -> Result<Bytes> {
        raw(Vec::from_iter(values.iter().map(narrow)))
    }
    if tensor.raw_data.as_ref().is_some_and(|raw| !raw.is_empty()) {
        return Ok(());
    }
    use ElementType::*;
    let ints = take(&mut tensor.int32_data);
    tensor.raw_data = Some(match element_type(tensor.data_type.into()) {
        Ok(F32 | Complex32) => raw(take(&mut tensor.float_data)),
        Ok(F64 | Complex64) => raw(take(&mut tensor.double_data)),
        Ok(I64) => raw(take(&mut tensor.int64_data)),
        Ok(U64) => raw(take(&mut tensor.uint64_data)),
        Ok(U32) => each(take(&mut tensor.uint64_data), |&it| it as u32),
        Ok(I32) => raw(ints),
        Ok(F16 | Bf16 | I16 | U16) => each(ints, |&it| it as u16),
        Ok(Bool) => each(ints, |&it| u8::from(it != 0)),
        _ => each(ints, |&it| it as u8),
    }?);
    Ok(())
}

/// The `bits` of each of a tensor's elements, as they are stored.
fn stored(
    tensor: &TensorProto,
    (len, bits): (usize, u32),
    folder: &mut Folder,
    budget: &mut Budget,
) -> Result<Bytes> {
    let wanted = (len as u64 * u64::from(bits)).div_ceil(8);
    if tensor.data_location == TensorProto::EXTERNAL {
        return folder.read(&tensor.external_data, wanted, budget);
    }
    let bytes = tensor.raw_data.clone().unwrap_or_default();
    ensure!(
        bytes.len() as u64 == wanted,
        "it holds {} bytes, and its type and shape {:?} need {wanted}",
        bytes.len(),
        tensor.dims
    );
    Ok(bytes)
}

/// The array that a tensor holds, which must have a type of anycl's.
pub fn dense(tensor: &TensorProto, folder: &mut Folder, budget: &mut Budget) -> Result<Array> {
    let element = element_type(tensor.data_type.into())?;
    let shape = checked_shape(&tensor.dims)?;
    let size = (shape.iter().product(), 8 * element.bytes() as u32);
    let bytes = stored(tensor, size, folder, budget)?;
    Array::from_bytes(element, &shape, little_endian(bytes, element))
}

/// The array of a wider type that has the same values as a tensor of a narrow one.
pub fn widened(
    tensor: &TensorProto,
    narrow: Narrow,
    folder: &mut Folder,
    budget: &mut Budget,
) -> Result<Array> {
    let shape = checked_shape(&tensor.dims)?;
    let len = shape.iter().product();
    let packed = stored(tensor, (len, narrow.bits()), folder, budget)?;
    narrow.widen(&shape, len, &packed)
}

/// The array that a sparse tensor stands for.
pub fn sparse(
    tensor: &SparseTensorProto,
    folder: &mut Folder,
    budget: &mut Budget,
) -> Result<Array> {
    let shape = checked_shape(&tensor.dims)?;
    let values = tensor.values.as_ref();
    let values = values.ok_or_else(|| Error::invalid("it is sparse, and has no values"))?;
    let values = dense(values, folder, budget)?;
    let indices = match &tensor.indices {
        Some(indices) if !values.is_empty() => dense(indices, folder, budget)?,
        _ => Array::new::<i64>(&[0], [])?,
    };
    let len: usize = shape.iter().product();
    // An index is either a position in the flattened array, or one number for each axis.
    let axes = match *indices.shape() {
        [count] if count == values.len() => &[len][..],
        [count, rank] if count == values.len() && rank == shape.len() && rank > 0 => &shape,
        _ => {
            return Err(Error::invalid(format!(
                "it is sparse, with {} values and indices of shape {:?}",
                values.len(),
                indices.shape()
            )));
        }
    };
    let size = values.element_type().bytes();
    budget.expand(len.saturating_mul(size))?;
    let mut bytes = host_zeros::<u8>(len * size)?;
    let indices = indices.integers()?;
    for (index, value) in indices.chunks(axes.len()).zip(values.bytes().chunks(size)) {
        let mut at = 0;
        for (&number, &axis) in index.iter().zip(axes) {
            ensure!(
                (0..axis as i64).contains(&number),
                "its index {index:?} is out of range for the shape {shape:?}"
            );
            at = at * axis + number as usize;
        }
        bytes[at * size..][..size].copy_from_slice(value);
    }
    Array::from_bytes(values.element_type(), &shape, bytes)
}
