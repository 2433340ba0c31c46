//! ONNX's numbers for the types of elements.

use anycl_core::ElementType::{self, *};
use anycl_core::{Error, Result};

use crate::message::unsupported;

/// Each type's name in ONNX and ours for it, in the order of their numbers, which start at 1.
const TYPES: [(&str, Option<ElementType>); 28] = [
    ("float", Some(F32)),
    ("uint8", Some(U8)),
    ("int8", Some(I8)),
    ("uint16", Some(U16)),
    ("int16", Some(I16)),
    ("int32", Some(I32)),
    ("int64", Some(I64)),
    ("string", None),
    ("bool", Some(Bool)),
    ("float16", Some(F16)),
    ("double", Some(F64)),
    ("uint32", Some(U32)),
    ("uint64", Some(U64)),
    ("complex64", Some(Complex32)),
    ("complex128", Some(Complex64)),
    ("bfloat16", Some(Bf16)),
    ("float8e4m3fn", None),
    ("float8e4m3fnuz", None),
    ("float8e5m2", None),
    ("float8e5m2fnuz", None),
    ("uint4", None),
    ("int4", None),
    ("float4e2m1", None),
    ("float8e8m0", None),
    ("uint2", None),
    ("int2", None),
    ("float6e2m3", None),
    ("float6e3m2", None),
];

pub(super) const STRING: i32 = 8;

fn entry(data_type: i64) -> Option<&'static (&'static str, Option<ElementType>)> {
    TYPES.get(usize::try_from(data_type).ok()?.checked_sub(1)?)
}

/// ONNX's name for the type with this number, if it has one.
pub(super) fn name(data_type: i32) -> Option<&'static str> {
    entry(data_type.into()).map(|(name, _)| *name)
}

/// The type that has this number in ONNX, as in the attribute `to` of `Cast`. The error names a
/// type that anycl lacks.
pub fn element_type(data_type: i64) -> Result<ElementType> {
    match entry(data_type) {
        Some((_, Some(element))) => Ok(*element),
        Some((name, None)) => Err(unsupported(format!("the type {name} is not supported"))),
        None => Err(Error::invalid(format!(
            "no type has the number {data_type}"
        ))),
    }
}

/// ONNX's number for a type.
pub fn data_type(element: ElementType) -> i32 {
    let at = TYPES.iter().position(|(_, it)| *it == Some(element));
    at.expect("ONNX has every type") as i32 + 1
}
