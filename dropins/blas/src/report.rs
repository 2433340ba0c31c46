//! Tells a program that has no other BLAS of a bad argument, as the reference BLAS would.

use std::ffi::{c_char, c_int, c_void};
use std::fmt;
use std::io::{Cursor, Write};
use std::mem::transmute;
use std::ptr::NonNull;

use crate::arguments::{Arguments, Fault};
use crate::linker::anywhere;

type Xerbla = unsafe extern "C-unwind" fn(*const u8, *const c_int, usize);
type CblasXerbla = unsafe extern "C-unwind" fn(c_int, *const u8, *const c_char, ...);

/// Fortran pads a routine's name to this length.
const NAME_LENGTH: usize = 6;

/// Text with NULs after it, cut short if it must be. It needs no lock and no destructor.
fn text<const N: usize>(message: fmt::Arguments<'_>) -> [u8; N] {
    let mut bytes = [0; N];
    let _ = Cursor::new(&mut bytes[..N - 1]).write_fmt(message);
    bytes
}

/// Writes a line to standard error, for what has no other way to be told.
pub fn complain(message: fmt::Arguments<'_>) {
    let line = text::<512>(format_args!("libanycl_blas.so: {message}\n"));
    let len = line.iter().take_while(|&&byte| byte != 0).count();
    // SAFETY: the line has that many bytes.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), len) };
}

#[cold]
pub fn bad_argument(arguments: &Arguments, fault: &Fault) {
    let (name, position) = (arguments.signature.name, fault.position);
    let cblas = arguments.order.and_then(|_| anywhere(c"cblas_xerbla"));
    if let Some(handler) = cblas {
        let name = text::<16>(format_args!("cblas_{name}"));
        // The reference's handler turns a transposed position back while this flag is set.
        let flag = anywhere(c"RowMajorStrg").map(NonNull::cast::<c_int>);
        let position = flag.map_or(position, |_| fault.transposed_position);
        // SAFETY: the symbols of these names have these types, and both texts end in a NUL.
        unsafe {
            flag.inspect(|flag| flag.write(arguments.is_row_major().into()));
            let handler = transmute::<NonNull<c_void>, CblasXerbla>(handler);
            handler(position, name.as_ptr(), c"".as_ptr());
            flag.inspect(|flag| flag.write(0));
        }
    } else if let Some(handler) = anywhere(c"xerbla_") {
        let mut name = text::<16>(format_args!("{name:NAME_LENGTH$}"));
        name.make_ascii_uppercase();
        // Fortran has no argument for the order.
        let position = position - c_int::from(arguments.order.is_some());
        // SAFETY: the symbol of this name has this type, and the name has that length.
        unsafe {
            let handler = transmute::<NonNull<c_void>, Xerbla>(handler);
            handler(name.as_ptr(), &position, NAME_LENGTH);
        }
    } else {
        let prefix = if arguments.order.is_some() {
            "cblas_"
        } else {
            ""
        };
        complain(format_args!(
            "argument {position} of {prefix}{name} is invalid"
        ));
    }
}
