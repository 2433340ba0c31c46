//! NumPy's arrays and the names of its types.

use anycl::{Array, ElementType};
use bytes::Bytes;
use numpy::{PyArray1, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::call::exception;

/// Gives a macro each type that a buffer holds, with NumPy's name for it.
macro_rules! with_numbers {
    ($each:ident) => {
        $each! {
            F16 anycl::f16 = "float16", Bf16 anycl::bf16 = "bfloat16",
            F32 f32 = "float32", F64 f64 = "float64",
            Complex32 anycl::Complex<f32> = "complex64", Complex64 anycl::Complex<f64> = "complex128",
            I8 i8 = "int8", I16 i16 = "int16", I32 i32 = "int32", I64 i64 = "int64",
            U8 u8 = "uint8", U16 u16 = "uint16", U32 u32 = "uint32", U64 u64 = "uint64",
        }
    };
}
pub(crate) use with_numbers;

macro_rules! names {
    ($($variant:ident $type:ty = $name:literal,)*) => {
        &[$((ElementType::$variant, $name),)* (ElementType::Bool, "bool")]
    };
}
const NAMES: &[(ElementType, &str)] = with_numbers!(names);

/// NumPy's name for a type.
pub fn name_of(element: ElementType) -> &'static str {
    let row = NAMES.iter().find(|row| row.0 == element);
    row.expect("every type has a name").1
}

/// The type that NumPy calls by this name.
pub fn named(name: &str) -> PyResult<ElementType> {
    let row = NAMES.iter().find(|row| row.1 == name);
    Ok(row
        .ok_or_else(|| PyTypeError::new_err(format!("anycl has no type {name}")))?
        .0)
}

/// The memory of a NumPy array, which this keeps alive.
struct Lent {
    _array: Py<PyUntypedArray>,
    start: *const u8,
    len: usize,
}

// SAFETY: any thread may read an array's memory, and PyO3 defers a release until it has the GIL.
unsafe impl Send for Lent {}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the array is alive and has these bytes. As with NumPy's own functions, its user
        // must not change it during a call.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }
}

/// Takes a type's name and a row-major array in the host's byte order.
///
/// An [`Array`] must never change, and a model may keep one that decides its shapes. So only large
/// arrays of floats are borrowed, and others are copied.
pub fn import(pair: &Bound<'_, PyAny>) -> PyResult<Array> {
    const LARGEST_COPY: usize = 4096;
    let (name, array): (Bound<'_, PyAny>, Bound<'_, PyUntypedArray>) = pair.extract()?;
    let element = named(name.extract()?)?;
    if !array.is_c_contiguous() || array.dtype().itemsize() != element.bytes() {
        return Err(PyValueError::new_err("the array is not as its name says"));
    }
    let lent = Lent {
        // SAFETY: the array is alive.
        start: unsafe { (*array.as_array_ptr()).data.cast() },
        len: array.len() * element.bytes(),
        _array: array.clone().unbind(),
    };
    let bytes = match lent.len {
        0 => Bytes::new(),
        len if len > LARGEST_COPY && element.is_float() => Bytes::from_owner(lent),
        _ => Bytes::copy_from_slice(lent.as_ref()),
    };
    Array::from_bytes(element, array.shape(), bytes).map_err(exception)
}

/// A type's name, a shape, and the elements' bytes.
pub type Exported<'py> = (&'static str, Vec<usize>, Bound<'py, PyArray1<u8>>);

/// Gives NumPy the array's memory, or a copy if anything else shares it.
pub fn export(py: Python<'_>, array: Array) -> Exported<'_> {
    let (name, shape) = (name_of(array.element_type()), array.shape().to_vec());
    let bytes = Vec::from(array.into_bytes());
    (name, shape, PyArray1::from_vec(py, bytes))
}
