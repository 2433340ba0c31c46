//! Internal to anycl, with no stable API: what every operation stands on. Use the `anycl` crate.
//!
//! An operation takes [`TensorRef`]s, checks them, and gives its work to a [`Stream`]: as
//! [`Launch`]es on an OpenCL device, or as a job for the host's threads. The stream does the work
//! at once, or keeps it in a [`Recording`]. Each module uses only those before it in this order:
//!
//! ```text
//! error, element with value, field, layout, memory, target, kernel_cache, capture, executor, stream,
//! tensor_ref, arguments, aliasing, scratch_image, workspace, staging, display, buffer, transfer,
//! view, strided_copy, tensor, self_test, recording
//! ```

mod aliasing;
mod arguments;
mod buffer;
mod capture;
mod display;
mod element;
mod error;
mod executor;
mod field;
mod kernel_cache;
pub mod layout;
mod memory;
mod recording;
mod scratch_image;
mod self_test;
mod staging;
mod stream;
mod strided_copy;
mod target;
mod tensor;
mod tensor_ref;
mod transfer;
mod value;
mod view;
mod workspace;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use aliasing::refusal;
pub use arguments::{Alarm, Arguments, flag};
pub use buffer::{Buffer, Mapped, MappedMut};
pub use capture::FaultCheck;
pub use element::{ElementType, Number, Primitive};
pub use error::{Error, ErrorKind, Result};
pub use executor::{Executor, Launch};
pub use field::{Element, Field, Holds, Output, divide, narrow, scale, widen};
pub use half::{bf16, f16};
pub use kernel_cache::{Kernel, KernelCache, Program, ProgramSource};
pub use layout::{
    Axis, BandLayout, Diagonal, Layout, Lines, PackedLayout, Side, TensorLayout, Triangle,
    VectorLayout,
};
pub use memory::{Access, Mapping, host_zeros};
pub use num_complex::{Complex, Complex32, Complex64};
pub use recording::Recording;
pub use scratch_image::ScratchImage;
pub use self_test::SelfTestFailure;
pub use staging::StagingBuffers;
pub use stream::{Stream, claimed};
pub use strided_copy::copy as strided_copy;
pub use target::{MAX_SIZE, Style, Target};
pub use tensor::Tensor;
pub use tensor_ref::{TensorMut, TensorRef, VectorMut, VectorRef};
pub use value::{KernelValue, Structure};
pub use view::{
    BandView, DeviceFactor, PackedView, PackedViewMut, ScalarMut, Stored, StoredMut, VectorView,
    VectorViewMut, View, ViewMut,
};
pub use workspace::Workspace;

/// Locks a mutex. No panic leaves the values behind ours half changed, so poisoning is ignored.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Cuts a range into pieces of `size`, of which the last may be shorter.
pub fn cut(all: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let end = all.end;
    all.step_by(size).map(move |at| at..at + size.min(end - at))
}
