//! An array in the host's memory.

use std::fmt;

use anycl_core::{ElementType, Error, Primitive, Result, bf16, f16, host_zeros};
use bytes::Bytes;

/// An array of any rank and [element type](ElementType) in the host's memory, in row-major order.
///
/// It never changes, so clones share their elements.
#[derive(Clone)]
pub struct Array {
    element: ElementType,
    shape: Vec<usize>,
    /// They are aligned for the type, and those of a `bool` are 0 or 1.
    bytes: Bytes,
}

/// Lends a vector's elements as bytes.
struct Owner<T>(Vec<T>);

impl<T: Primitive> AsRef<[u8]> for Owner<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Array {
    /// An array of this shape that holds `values`.
    pub fn new<T: Primitive>(shape: &[usize], values: impl Into<Vec<T>>) -> Result<Self> {
        Self::from_bytes(T::TYPE, shape, Bytes::from_owner(Owner(values.into())))
    }

    /// An array of this type and shape, from its elements' bytes in the host's byte order.
    pub fn from_bytes(
        element: ElementType,
        shape: &[usize],
        bytes: impl Into<Bytes>,
    ) -> Result<Self> {
        let (mut bytes, size) = (bytes.into(), element.bytes());
        let wanted = Self::count(shape).and_then(|len| len.checked_mul(size));
        if wanted != Some(bytes.len()) {
            let given = bytes.len() as f64 / size as f64;
            return Err(Error::invalid(format!(
                "{given} values of {element} do not make an array of shape {shape:?}"
            )));
        }
        if element == ElementType::Bool && bytes.iter().any(|&byte| byte > 1) {
            bytes = bytes.iter().map(|&byte| byte.min(1)).collect();
        }
        if bytes.as_ptr().addr() % element.real().bytes() != 0 && !bytes.is_empty() {
            let mut words = host_zeros::<u64>(bytes.len().div_ceil(8))?;
            bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(&bytes);
            bytes = Bytes::from_owner(Owner(words)).slice(..bytes.len());
        }
        let shape = shape.to_vec();
        Ok(Self {
            element,
            shape,
            bytes,
        })
    }

    /// The elements in an array of this shape. `None` if its axes, leaving out those of size 0, are
    /// too many to count in an `isize`.
    #[doc(hidden)]
    pub fn count(shape: &[usize]) -> Option<usize> {
        let mut sizes = shape.iter().map(|&size| isize::try_from(size.max(1)).ok());
        let len = sizes.try_fold(1isize, |len, size| len.checked_mul(size?))?;
        Some(if shape.contains(&0) { 0 } else { len as usize })
    }

    /// The type of its elements.
    pub fn element_type(&self) -> ElementType {
        self.element
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.element.bytes()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The elements' bytes, which clones of the array still share.
    #[doc(hidden)]
    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }

    /// The elements. `T` must be their type.
    pub fn values<T: Primitive>(&self) -> Result<&[T]> {
        match (T::TYPE == self.element, self.is_empty()) {
            (false, _) => Err(Error::invalid(format!(
                "the array holds {}, not {}",
                self.element,
                T::NAME
            ))),
            (true, true) => Ok(&[]),
            (true, false) => Ok(bytemuck::checked::cast_slice(&self.bytes)),
        }
    }

    /// The same elements in another shape. Nothing is copied.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        Self::from_bytes(self.element, shape, self.bytes.clone())
    }

    /// The elements of an array of integers. It fails for any other type, and for a `u64` that is
    /// too large.
    #[doc(hidden)]
    pub fn integers(&self) -> Result<Vec<i64>> {
        fn all<T: Primitive + TryInto<i64>>(array: &Array) -> Result<Vec<i64>> {
            let too_large = |value| Error::invalid(format!("{value:?} is too large"));
            let each = |&value: &T| value.try_into().map_err(|_| too_large(value));
            array.values::<T>()?.iter().map(each).collect()
        }
        match self.element {
            ElementType::I8 => all::<i8>(self),
            ElementType::U8 => all::<u8>(self),
            ElementType::I16 => all::<i16>(self),
            ElementType::U16 => all::<u16>(self),
            ElementType::I32 => all::<i32>(self),
            ElementType::U32 => all::<u32>(self),
            ElementType::U64 => all::<u64>(self),
            _ => all::<i64>(self),
        }
    }

    /// The nearest `f64` to each element. It fails for complex numbers.
    pub fn to_f64(&self) -> Result<Vec<f64>> {
        fn all<T: Primitive>(array: &Array, widen: fn(T) -> f64) -> Result<Vec<f64>> {
            Ok(array.values()?.iter().copied().map(widen).collect())
        }
        match self.element {
            ElementType::F16 => all(self, f16::to_f64),
            ElementType::Bf16 => all(self, bf16::to_f64),
            ElementType::F32 => all::<f32>(self, f64::from),
            ElementType::Bool => all::<bool>(self, f64::from),
            ElementType::U64 => all(self, |value: u64| value as f64),
            element if element.is_float() => all::<f64>(self, f64::from),
            _ => Ok(self
                .integers()?
                .into_iter()
                .map(|value| value as f64)
                .collect()),
        }
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array<{}>({:?})", self.element, self.shape)
    }
}

/// Arrays are equal if they have the same type, shape and bits.
impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        self.element == other.element && self.shape == other.shape && self.bytes == other.bytes
    }
}
