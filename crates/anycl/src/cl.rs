//! Your own OpenCL C, and OpenCL objects that are shared with other code.
//!
//! ```
//! let engine = anycl::Engine::best()?;
//! let source = "__kernel void scale(__global T *x, T by) { x[get_global_id(0)] *= by; }";
//! let program = engine.program().source("scale.cl", source).for_type::<f32>().build()?;
//! let (scale, x) = (program.kernel("scale")?, engine.matrix(1, 3, &[1.0f32, 2.0, 3.0])?);
//! // SAFETY: there is one element for each work-item.
//! unsafe { scale.launch(&[3]).buffer(x.buffer()).value(2.0f32).run() }?;
//! assert_eq!(x.to_vec()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), anycl::Error>(())
//! ```

pub use anycl_program::{
    Channels, Event, Handles, Image, Kernel, Launch, Program, ProgramBuilder, SharedBuffer,
    SharedQueue,
};

use crate::{Buffer, Engine, Number, Result};

/// [OpenCL C](self). Native threads cannot run it, and give an
/// [`Unsupported`](crate::ErrorKind::Unsupported) error.
impl Engine {
    /// Starts to describe a program for this device.
    pub fn program(&self) -> ProgramBuilder {
        anycl_program::program(&self.planner)
    }

    /// An image of zeros.
    pub fn image<T: Number>(
        &self,
        width: usize,
        height: usize,
        channels: Channels,
    ) -> Result<Image<T>> {
        anycl_program::image(&self.planner, [width, height], channels)
    }

    /// An event that completes with everything that is queued so far.
    pub fn marker(&self) -> Result<Event> {
        anycl_program::marker(&self.planner)
    }

    /// Holds this engine's later work until `events`, from any engines, are complete. It returns at
    /// once if they are of its own OpenCL context, and otherwise waits for them itself.
    pub fn wait_for(&self, events: &[&Event]) -> Result<()> {
        anycl_program::wait_for(&self.planner, events)
    }

    /// The engine's OpenCL objects; `None` on native threads. See also [`Buffer::raw`].
    pub fn raw(&self) -> Option<Handles> {
        anycl_program::handles(&self.planner)
    }

    /// A buffer over memory that other code made in this engine's context. Nothing is copied.
    pub fn share<T: Number>(&self, buffer: SharedBuffer) -> Result<Buffer<T>> {
        anycl_program::share_buffer(&self.planner, buffer)
    }
}
