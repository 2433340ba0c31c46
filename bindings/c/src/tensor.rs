//! Arrays in the host's memory, and tensors on a device.

use std::ffi::c_void;
use std::ptr;

use anycl::{ElementType, Error, Result, Tensor};

use crate::common::{element_type, type_number};
use crate::engine::anycl_engine;
use crate::pointers::{create, free, list, one, place, places};
use crate::status::{anycl_status, edge};

/// The type of an element: `ANYCL_F32` or another of the constants above.
pub type anycl_type = i32;

/// Describes elements in the host's memory, in row-major order with no gaps. It owns nothing.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anycl_array {
    r#type: anycl_type,
    /// The number of axes, which is 0 for a scalar and at most 64.
    rank: usize,
    /// The size of each axis.
    shape: *const usize,
    data: *const c_void,
    /// The size of `data` in bytes, which must agree with the type and the shape.
    size: usize,
}

impl anycl_array {
    pub fn new(element: ElementType, shape: &[usize], data: *const u8, size: usize) -> Self {
        Self {
            r#type: type_number(Some(element)),
            rank: shape.len(),
            shape: shape.as_ptr(),
            data: data.cast(),
            size,
        }
    }

    /// Its type, shape and bytes. Its pointers must be null, or as the header asks.
    pub unsafe fn parts(&self) -> Result<(ElementType, &[usize], &[u8])> {
        let (element, rank, size) = (element_type(self.r#type)?, self.rank, self.size);
        if rank > 64 {
            return Err(Error::invalid(format!(
                "`rank` is {rank}, and may be at most 64"
            )));
        }
        // SAFETY: as the caller promises.
        let shape = unsafe { list(self.shape, rank, "shape") }?;
        let wanted = (shape.iter()).try_fold(element.bytes(), |size, &axis| size.checked_mul(axis));
        if wanted != Some(size) {
            let wanted = wanted.map_or("too many".to_owned(), |wanted| wanted.to_string());
            return Err(Error::invalid(format!(
                "`size` is {size}, but an array of {element} with shape {shape:?} has {wanted} bytes"
            )));
        }
        // SAFETY: as the caller promises.
        Ok((element, shape, unsafe {
            list(self.data.cast(), size, "data")
        }?))
    }
}

/// An array on an engine's device. It never changes.
pub struct anycl_tensor {
    pub tensor: Tensor,
    shape: Vec<usize>,
}

impl anycl_tensor {
    pub fn new(tensor: Tensor) -> Self {
        let shape = tensor.shape();
        Self { tensor, shape }
    }

    fn size(&self) -> usize {
        (self.tensor.len()).saturating_mul(self.tensor.element_type().bytes())
    }
}

/// Copies an array to the engine's device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_tensor_new(
    engine: *const anycl_engine,
    array: *const anycl_array,
    result: *mut *mut anycl_tensor,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe {
        create(result, || {
            let engine = &one(engine, "engine")?.engine;
            let (element, shape, bytes) = one(array, "array")?.parts()?;
            engine
                .tensor_of_bytes(element, shape, bytes)
                .map(anycl_tensor::new)
        })
    })
}

/// Gives a tensor's type, shape and size in bytes. `data` is null, and `shape` lasts as long as
/// `tensor`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_tensor_describe(
    tensor: *const anycl_tensor,
    result: *mut anycl_array,
) -> anycl_status {
    edge(|| {
        // SAFETY: the pointers are as the header asks.
        let (it, result) = unsafe { (one(tensor, "tensor")?, place(result, "result")?) };
        result.write(anycl_array::new(
            it.tensor.element_type(),
            &it.shape,
            ptr::null(),
            it.size(),
        ));
        Ok(())
    })
}

/// Waits for a tensor, and copies it to `data` in row-major order. `size` must be its size in bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_tensor_read(
    tensor: *const anycl_tensor,
    data: *mut c_void,
    size: usize,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks, and both sides of the copy have `size` bytes.
    edge(|| unsafe {
        let it = one(tensor, "tensor")?;
        if size != it.size() {
            let wanted = it.size();
            return Err(Error::invalid(format!(
                "`size` is {size}, but the tensor has {wanted} bytes"
            )));
        }
        let data = places(data.cast::<u8>(), size, "data")?.as_mut_ptr();
        data.copy_from_nonoverlapping(it.tensor.bytes()?[..size].as_ptr().cast(), size);
        Ok(())
    })
}

/// Frees a tensor. Queued work that uses it still completes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_tensor_free(tensor: *mut anycl_tensor) {
    // SAFETY: the pointer is as the header asks.
    unsafe { free(tensor) }
}

/// Queues the product of two tensors of one floating-point type, by the rules of NumPy's `matmul`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_matmul(
    engine: *const anycl_engine,
    a: *const anycl_tensor,
    b: *const anycl_tensor,
    result: *mut *mut anycl_tensor,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe {
        create(result, || {
            let (engine, a, b) = (one(engine, "engine")?, one(a, "a")?, one(b, "b")?);
            engine
                .engine
                .matmul(&a.tensor, &b.tensor)
                .map(anycl_tensor::new)
        })
    })
}
