//! Arguments as C passes them.

use std::ffi::{c_int, c_void};

use anycl_core::{Complex32, Complex64, Diagonal, Field, Side, Triangle, narrow};
use half::f16;

use crate::status::{Result, Status};

/// Any OpenCL object.
pub type Handle = *mut c_void;

#[derive(Clone, Copy, PartialEq)]
pub enum Library {
    Clblast,
    Clblas,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    RowMajor,
    ColMajor,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Transpose {
    No,
    Yes,
    Conjugate,
}

#[derive(Clone, Copy, PartialEq)]
pub enum KernelMode {
    CrossCorrelation,
    Convolution,
}

/// An enumeration, which each library numbers in its own way.
pub trait Decode: Sized {
    fn decode(library: Library, value: c_int) -> Result<Self>;
}

include!(concat!(env!("OUT_DIR"), "/constants.rs"));

/// Elements with no gaps. Here and below, `mem` is null or a live `cl_mem`.
#[derive(Clone, Copy)]
pub struct Place {
    pub mem: Handle,
    pub offset: usize,
}

#[derive(Clone, Copy)]
pub struct Vector {
    pub mem: Handle,
    pub offset: usize,
    /// CLBlast's `size_t`, or clBLAS's `int`.
    pub inc: i128,
}

#[derive(Clone, Copy)]
pub struct Matrix {
    pub mem: Handle,
    pub offset: usize,
    pub ld: usize,
}

#[derive(Clone, Copy)]
pub struct Vectors<'a> {
    pub mem: Handle,
    pub offsets: &'a [usize],
    pub inc: i128,
}

#[derive(Clone, Copy)]
pub struct Matrices<'a> {
    pub mem: Handle,
    pub offsets: &'a [usize],
    pub ld: usize,
}

#[derive(Clone, Copy)]
pub struct Strided {
    pub mem: Handle,
    pub offset: usize,
    pub ld: usize,
    pub stride: usize,
}

/// A convolution's channels, and then the height and width of each of its image, kernel, padding,
/// stride and dilation.
pub struct Window(pub KernelMode, pub [usize; 11]);

/// A number that is passed by value.
pub trait Widen: Copy {
    fn widen(self) -> Complex64;
}

macro_rules! widen {
    ($($type:ty: $it:ident => $value:expr;)*) => {$(
        impl Widen for $type {
            fn widen(self) -> Complex64 {
                let $it = self;
                anycl_core::widen($value)
            }
        }
    )*};
}

widen! {
    f32: it => it;
    f64: it => it;
    u16: it => f16::from_bits(it);
    Complex32: it => it;
    Complex64: it => it;
    Float2: it => Complex32::new(it.0.0[0], it.0.0[1]);
    Double2: it => Complex64::new(it.0.0[0], it.0.0[1]);
}

/// `cl_float2`. It is the member that is aligned, as in C, since Arm's conventions look at that.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Float2(Floats);

#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Floats([f32; 2]);

/// `cl_double2`, likewise.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Double2(Doubles);

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Doubles([f64; 2]);

fn check_batch<T>(start: *const T, count: usize) -> Result {
    // No array is longer, whatever it holds.
    if count == 0 || count > isize::MAX as usize / size_of::<Complex64>() {
        return Err(Status::InvalidBatchCount);
    }
    match start.is_null() {
        true => Err(Status::InvalidValue.because("an array of the batch is null")),
        false => Ok(()),
    }
}

/// The offsets of a batch.
///
/// # Safety
/// `start` must be null, or point to `count` values that outlast the result.
pub unsafe fn offsets<'a>(start: *const usize, count: usize) -> Result<&'a [usize]> {
    check_batch(start, count)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(start, count) })
}

/// The factors of a batch.
///
/// # Safety
/// `start` must be null, or point to `count` values.
pub unsafe fn numbers<T: Widen, F: Field>(start: *const T, count: usize) -> Result<Vec<F>> {
    check_batch(start, count)?;
    let mut numbers = Vec::new();
    (numbers.try_reserve_exact(count)).map_err(|_| Status::OpenCLOutOfHostMemory)?;
    // SAFETY: the caller's promise. Bindings pass arrays of pairs that lack `cl_float2`'s alignment.
    let given = (0..count).map(|at| unsafe { start.add(at).read_unaligned() });
    numbers.extend(given.map(|number| narrow::<F>(number.widen())));
    Ok(numbers)
}
