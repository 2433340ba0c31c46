//! Routines on a device for matrices that are in the host's memory.
//!
//! Such a matrix is a view that belongs to native threads. A [`Product`] of any size goes to the
//! device in panels, and [`on_copies`] serves any other routine whose operands fit.

mod copies;
mod panels;
mod product;
mod room;
mod runs;

use crate::raw::{Place, Raw};
use crate::{Backend, Field, Layout, Result, View, ViewMut, overlap};
pub use copies::on_copies;
pub use product::Product;
pub(crate) use room::Room;

static NATIVE: Backend = Backend::native();

/// A matrix in a slice, to read.
pub fn view<T: Field>(values: &[T], layout: Layout) -> Result<View<'_, T>> {
    layout.check(values.len())?;
    // SAFETY: the layout lies in the slice, which stays borrowed.
    Ok(unsafe { view_at(values.as_ptr(), layout) })
}

/// A matrix in a slice, to write.
pub fn view_mut<T: Field>(values: &mut [T], layout: Layout) -> Result<ViewMut<'_, T>> {
    layout.check(values.len())?;
    overlap::check_output(&layout)?;
    // SAFETY: the layout lies in the slice, which stays borrowed, and has no element twice.
    Ok(unsafe { view_mut_at(values.as_mut_ptr(), layout) })
}

/// A matrix in memory that other code owns, to read.
///
/// # Safety
/// The layout's lines must not overlap. Those of its elements that a routine reads must be valid
/// and unchanged for `'a`.
pub unsafe fn view_at<'a, T: Field>(start: *const T, layout: Layout) -> View<'a, T> {
    let place = Place::Host(start.cast_mut().cast());
    View::new(Raw::new(&NATIVE, place, T::DOMAIN, layout))
}

/// A matrix in memory that other code owns, to write.
///
/// # Safety
/// The layout must have no element twice. Those that a routine writes must be valid, and used by
/// nothing else, for `'a`.
pub unsafe fn view_mut_at<'a, T: Field>(start: *mut T, layout: Layout) -> ViewMut<'a, T> {
    // SAFETY: the caller promises more than that needs.
    ViewMut(unsafe { view_at(start, layout) })
}
