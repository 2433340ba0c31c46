//! Any of CLBlast's routines, on an engine's own queue and buffers.

use std::ffi::{c_int, c_void};

use anycl::{ElementType, Engine, Field, Primitive};

use super::Clblast;
use super::shared_library::{ROW_MAJOR, transpose_code};
use crate::error::Result;

/// One of CLBlast's functions in one type, and the queue for it.
pub(crate) struct Call {
    address: unsafe extern "C" fn(),
    element: ElementType,
    pub queue: *mut c_void,
}

impl Call {
    /// The function that [`Clblast::typed`] finds by this name, if there is one.
    pub fn find<T: Field>(library: &Clblast, name: &str, engine: &Engine) -> Option<Self> {
        let element = T::Magnitude::TYPE;
        let complex = size_of::<T>() > size_of::<T::Magnitude>();
        // SAFETY: the address is called only through `function`, as its own type.
        let address = unsafe { library.typed(element, complex, name) }.ok()?;
        let queue = engine.raw()?.queue;
        Some(Self {
            address,
            element,
            queue,
        })
    }

    /// # Safety
    /// `F` must be the function's pointer type.
    pub unsafe fn function<F>(&self) -> F {
        // SAFETY: as the caller promises.
        unsafe { std::mem::transmute_copy(&self.address) }
    }

    pub fn check(&self, status: c_int) -> Result<()> {
        Clblast::check("CLBlast", self.element, status)
    }
}

/// A value of one of CLBlast's enums, which are CBLAS's.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Code(pub c_int);

impl Code {
    pub const ROW_MAJOR: Self = Self(ROW_MAJOR);
    /// An operand is not transposed.
    pub const NO: Self = Self(transpose_code(false));
    /// It is.
    pub const YES: Self = Self(transpose_code(true));
    pub const LOWER: Self = Self(122);
    /// A diagonal is read.
    pub const STORED: Self = Self(131);
    pub const LEFT: Self = Self(141);
    pub const RIGHT: Self = Self(142);
    pub const CROSS_CORRELATION: Self = Self(151);
}

/// A number as C takes it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct ByValue<T: Field>(pub T);

/// What a function of CLBlast's takes. The only integer is `usize`, so that a literal is one.
pub(crate) trait Plain {}

impl Plain for usize {}
impl Plain for Code {}
impl Plain for *mut c_void {}
impl<T: Field> Plain for ByValue<T> {}
impl<T: Plain, const N: usize> Plain for &[T; N] {}

pub(crate) fn plain<T: Plain>(argument: T) -> T {
    argument
}
