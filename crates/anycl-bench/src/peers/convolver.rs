//! Convolution with CLBlast, in each way that a user might choose.

use std::ffi::c_int;
use std::ptr::null_mut;

use anycl::{ElementType, f16};
use anycl_runtime::Buffer;

use super::Code;
use super::clblast::{Clblast, Handle};
use super::shared_library::{ROW_MAJOR, transpose_code};
use crate::contestant::{Contestant, RawOperands};
use crate::conv::Layer;
use crate::error::Result;
use crate::{Arithmetic, Error, Shape, Transposes};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Way {
    Convgemm,
    /// im2col and GEMM for each image in turn, with memory that is allocated once.
    EachImage,
    /// One im2col that takes the images as further channels, and one batched GEMM.
    WholeBatch,
}

pub(crate) struct Convolver<'a> {
    library: &'a Clblast,
    way: Way,
    layer: Layer,
    batch: usize,
    element: ElementType,
    weights: Buffer<u8>,
    images: Buffer<u8>,
    output: Buffer<u8>,
    columns: Buffer<u8>,
    /// The memory in which GEMM pads and transposes.
    temporary: Buffer<u8>,
}

/// Calls the function of this name for the convolver's type, with each argument as the type that it
/// has here.
macro_rules! call {
    ($self:ident, $name:literal, $($argument:expr),*) => {{
        let (library, element) = ($self.library, $self.element);
        let function: unsafe extern "C" fn($(call!(@ $argument)),*) -> c_int =
            library.typed(element, false, concat!("?", $name))?;
        Clblast::check(concat!("CLBlast's ", $name), element, function($($argument),*))?
    }};
    (@ $argument:expr) => { _ };
}

impl<'a> Convolver<'a> {
    /// A is the weights, and B the images.
    pub fn new(
        library: &'a Clblast,
        way: Way,
        layer: Layer,
        batch: usize,
        operands: RawOperands<'_>,
    ) -> Result<Self> {
        let Shape { m, n, k } = layer.shape(1);
        let unfolded = match way {
            Way::Convgemm => 0,
            Way::EachImage => 1,
            Way::WholeBatch => batch,
        };
        let room = |bytes| Buffer::new(library.queue.context(), bytes);
        let mut this = Self {
            library,
            way,
            layer,
            batch,
            element: operands.element,
            weights: library.upload(operands.a)?,
            images: library.upload(operands.b)?,
            output: room(operands.c_size)?,
            columns: room(unfolded * k * n * (operands.a.len() / (m * k)))?,
            temporary: room(1)?,
        };
        if way == Way::EachImage {
            // An output at an offset needs the most.
            let (no, last, mut bytes) = (transpose_code(false), (batch - 1) * m * n, 0usize);
            let mut queue = library.queue.raw();
            // SAFETY: the types are those of clblast_c.h, and the queue is alive.
            unsafe {
                call!(
                    this,
                    "GemmTempBufferSize",
                    ROW_MAJOR,
                    no,
                    no,
                    m,
                    n,
                    k,
                    0usize,
                    k,
                    0usize,
                    n,
                    last,
                    n,
                    &raw mut queue,
                    &raw mut bytes
                );
            }
            this.temporary = room(bytes.max(1))?;
        }
        Ok(this)
    }

    fn enqueue<T: Copy + Default>(&self, one: T) -> Result<()> {
        let Self { layer, batch, .. } = *self;
        let Layer {
            channels,
            side,
            kernel,
            stride,
            ..
        } = layer;
        let (Shape { m, n, k }, pad, no) = (layer.shape(1), layer.padding(), transpose_code(false));
        let [weights, images, output, columns, temporary] = [
            &self.weights,
            &self.images,
            &self.output,
            &self.columns,
            &self.temporary,
        ]
        .map(|x| x.mem().raw());
        let mut queue = self.library.queue.raw();
        let (queue, event) = (&raw mut queue, null_mut::<Handle>());
        let (zero, start, undilated) = (T::default(), 0usize, 1usize);
        // SAFETY: the types are those of clblast_c.h. The buffers and the queue are alive in one
        // context, each buffer has room for what the sizes say, and the event is optional.
        unsafe {
            let im2col = |channels: usize, first: usize| -> Result<()> {
                call!(
                    self,
                    "im2col",
                    Code::CROSS_CORRELATION,
                    channels,
                    side,
                    side,
                    kernel,
                    kernel,
                    pad,
                    pad,
                    stride,
                    stride,
                    undilated,
                    undilated,
                    images,
                    first,
                    columns,
                    start,
                    queue,
                    event
                );
                Ok(())
            };
            match self.way {
                Way::Convgemm => {
                    call!(
                        self,
                        "convgemm",
                        Code::CROSS_CORRELATION,
                        channels,
                        side,
                        side,
                        kernel,
                        kernel,
                        pad,
                        pad,
                        stride,
                        stride,
                        undilated,
                        undilated,
                        m,
                        batch,
                        images,
                        start,
                        weights,
                        start,
                        output,
                        start,
                        queue,
                        event
                    );
                }
                Way::EachImage => {
                    for item in 0..batch {
                        im2col(channels, item * layer.image_len())?;
                        call!(
                            self,
                            "gemmWithTempBuffer",
                            ROW_MAJOR,
                            no,
                            no,
                            m,
                            n,
                            k,
                            one,
                            weights,
                            start,
                            k,
                            columns,
                            start,
                            n,
                            zero,
                            output,
                            item * m * n,
                            n,
                            queue,
                            event,
                            temporary
                        );
                    }
                }
                Way::WholeBatch => {
                    im2col(batch * channels, 0)?;
                    call!(
                        self,
                        "gemmStridedBatched",
                        ROW_MAJOR,
                        no,
                        no,
                        m,
                        n,
                        k,
                        one,
                        weights,
                        start,
                        k,
                        0usize,
                        columns,
                        start,
                        n,
                        k * n,
                        zero,
                        output,
                        start,
                        n,
                        m * n,
                        batch,
                        queue,
                        event
                    );
                }
            }
        }
        Ok(())
    }
}

impl Contestant for Convolver<'_> {
    fn multiply(&mut self, _: Transposes) -> Result<()> {
        match self.element {
            ElementType::F16 => self.enqueue(f16::ONE.to_bits()),
            ElementType::F32 => self.enqueue(1f32),
            ElementType::F64 => self.enqueue(1f64),
            other => Err(Error::Unsupported(other)),
        }?;
        Ok(self.library.queue.finish()?)
    }

    fn write_c(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.library.queue.write(&self.output, 0, bytes)?)
    }

    fn read_c(&mut self, bytes: &mut [u8]) -> Result<()> {
        let images = self.library.queue.map(&self.output)?;
        self.layer.gather(self.batch, &images, bytes);
        Ok(())
    }

    fn arithmetic(&self, element: ElementType) -> Arithmetic {
        Arithmetic::throughout(element)
    }
}
