//! The arguments of one launch of a generated kernel.

use anycl_runtime::Arg;
use num_complex::Complex64;

use crate::{ElementType, Executor, Kernel, Result, TensorRef, VectorRef};

/// Where a kernel reports a fault: it leaves `tag` or a little more in the first `u32` of `status`,
/// if that is still 0.
#[derive(Clone, Copy)]
pub struct Alarm<'a> {
    /// An output.
    pub status: TensorRef<'a>,
    /// It is not 0.
    pub tag: u32,
}

/// Up to `N` arguments on the stack, in the types of `types.cl` and `field.cl`.
pub struct Arguments<'a, const N: usize = 72> {
    executor: &'a Executor,
    list: [Arg<'a>; N],
    len: usize,
    wide: bool,
    element: ElementType,
}

/// `bits` if they are `wanted`, and else 0.
pub fn flag(wanted: bool, bits: i32) -> i32 {
    if wanted { bits } else { 0 }
}

impl<'a> Arguments<'a> {
    /// Starts the arguments of a kernel that computes in this type, after those of `grid.cl`.
    pub fn new(executor: &'a Executor, element: ElementType) -> Self {
        Self::with_capacity(executor, element)
    }
}

impl<'a, const N: usize> Arguments<'a, N> {
    /// As [`new`](Arguments::new), for any number of arguments.
    pub fn with_capacity(executor: &'a Executor, element: ElementType) -> Self {
        Self {
            executor,
            list: [Arg::I32(0); N],
            len: 2,
            wide: executor.target().wide(),
            element,
        }
    }

    /// Any argument.
    pub fn push(&mut self, argument: Arg<'a>) -> &mut Self {
        self.list[self.len] = argument;
        self.len += 1;
        self
    }

    /// An `int`.
    pub fn int(&mut self, value: i32) -> &mut Self {
        self.push(Arg::I32(value))
    }

    /// An `int` for each of these sizes, which must fit one.
    pub fn ints(&mut self, sizes: &[usize]) -> &mut Self {
        sizes.iter().fold(self, |list, &size| list.int(size as i32))
    }

    /// An `index_t`. Without wide offsets, a stride that does not fit is one that is never stepped.
    pub fn index(&mut self, value: u64) -> &mut Self {
        self.push(match self.wide {
            true => Arg::U64(value),
            false => Arg::U32(value as u32),
        })
    }

    /// An `index_t` for each of these.
    pub fn indices(&mut self, values: &[usize]) -> &mut Self {
        values.iter().fold(self, |list, &x| list.index(x as u64))
    }

    /// A `float`.
    pub fn float(&mut self, value: f32) -> &mut Self {
        self.push(Arg::F32(value))
    }

    /// The `ALARM_ARGUMENTS` of `curves.cl`. Without an alarm they name `any` tensor, and leave it alone.
    pub fn alarm<L>(&mut self, alarm: Option<Alarm<'a>>, any: &TensorRef<'a, L>) -> &mut Self {
        match alarm {
            Some(Alarm { status, tag }) => self.matrix(&status).int(tag as i32),
            None => self.place(any, 0).int(0),
        }
    }

    /// A `sum1`.
    pub fn real(&mut self, value: f64) -> &mut Self {
        self.push(match self.element.real() {
            ElementType::F64 => Arg::F64(value),
            _ => Arg::F32(value as f32),
        })
    }

    /// A `FACTOR_ARGUMENT`.
    pub fn factor(&mut self, value: Complex64) -> &mut Self {
        match self.element.is_complex() {
            true => self.real(value.re).real(value.im),
            false => self.real(value.re),
        }
    }

    /// A pointer to a tensor's buffer, and an offset as an `index_t`.
    pub fn place<L>(&mut self, tensor: &TensorRef<'a, L>, offset: usize) -> &mut Self {
        self.push(Arg::Mem(tensor.mem())).index(offset as u64)
    }

    /// The [`place`](Self::place) of a matrix's first element. Its strides are for the caller.
    pub fn matrix(&mut self, matrix: &TensorRef<'a>) -> &mut Self {
        self.place(matrix, matrix.layout.offset)
    }

    /// A `VECTOR_ARGUMENT`.
    pub fn vector(&mut self, vector: &VectorRef<'a>) -> &mut Self {
        (self.place(vector, vector.layout.first())).index(vector.layout.step as u64)
    }

    /// Queues or records a kernel whose plain loops touch about this many `elements` in all.
    ///
    /// # Safety
    /// The arguments must be those that the kernel declares, and must keep it inside the tensors
    /// among them. What it writes must be the caller's to write.
    pub unsafe fn launch(&mut self, kernel: &Kernel, groups: usize, elements: f64) -> Result<()> {
        let seconds = (self.executor.target()).seconds_to_move(elements, self.element);
        // SAFETY: as the caller promises.
        unsafe { self.launch_for(kernel, groups, seconds) }
    }

    /// As [`launch`](Self::launch), with the caller's own estimate of the time in seconds.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_for(&mut self, kernel: &Kernel, groups: usize, time: f64) -> Result<()> {
        // SAFETY: as the caller promises. Only this queue uses the stream's memory.
        unsafe { (self.executor).launch(kernel, groups, time, &mut self.list[..self.len]) }
    }
}
