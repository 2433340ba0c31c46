//! Running functions marked `#[kernel]`.

use anycl_map::{Mode, Reduction};

use crate::{Buffer, Call, Domain, Engine, KernelOutputs, Number, Result};

/// Functions marked [`#[kernel]`](crate::kernel), in calls that wait.
///
/// Each of these calls follows the work that is queued, and waits for its own, since it reports the
/// [fault](crate::ErrorKind::Fault) of the first element that has one. The first call of its kind
/// builds a program, which may take a second. A map can also be [recorded](Self::record), and then
/// waits for nothing.
impl Engine {
    /// A new buffer with one element for each index in `domain`.
    pub fn map<T: Number>(
        &self,
        domain: impl Into<Domain>,
        call: Call<'_, T>,
    ) -> Result<Buffer<T>> {
        self.mapper.map(domain.into(), call)
    }

    /// Sets `out[i]` for each `i` in `domain`, and leaves the rest of `out` as it is.
    pub fn map_into<T: Number>(
        &self,
        domain: impl Into<Domain>,
        call: Call<'_, T>,
        out: &mut Buffer<T>,
    ) -> Result<()> {
        self.mapper.map_into(domain.into(), call, out)
    }

    /// The sum of the elements in `domain`. Integers wrap, and 16-bit floats are summed in `f32`.
    ///
    /// The order of the additions depends only on their number, so the same elements
    /// give the same bits in every run and on every device.
    pub fn sum<T: Number>(&self, domain: impl Into<Domain>, call: Call<'_, T>) -> Result<T> {
        let sum = self.mapper.reduce(Reduction::Sum, domain.into(), call)?;
        Ok(sum.unwrap_or_else(T::zeroed))
    }

    /// The least element in `domain`, or `None` if it is empty. It is NaN only if all are.
    pub fn min<T: Number>(
        &self,
        domain: impl Into<Domain>,
        call: Call<'_, T>,
    ) -> Result<Option<T>> {
        self.mapper.reduce(Reduction::Min, domain.into(), call)
    }

    /// The greatest element in `domain`, or `None` if it is empty. It is NaN only if all are.
    pub fn max<T: Number>(
        &self,
        domain: impl Into<Domain>,
        call: Call<'_, T>,
    ) -> Result<Option<T>> {
        self.mapper.reduce(Reduction::Max, domain.into(), call)
    }

    /// In plain words, each kernel that has run elsewhere than on the engine's device, and why.
    ///
    /// When a device lacks a kernel's types or cannot build it, the next one in the engine's
    /// [order of preference](crate::EngineBuilder::device) is used, and data is copied as needed.
    pub fn fallbacks(&self) -> Vec<String> {
        self.mapper.fallbacks()
    }
}

/// Functions marked [`#[kernel]`](crate::kernel), in calls that are queued.
///
/// These can be [recorded](Self::record). They wait only if an argument is a slice in the host's
/// memory, or to time the first run of a kernel that may be long. On a device, a
/// [fault](crate::ErrorKind::Fault) is reported by the next call that waits, and the outputs may
/// then hold anything. Native threads do the work at once, and report it at once.
impl Engine {
    /// Queues the setting of `outputs` to the elements of `domain`, in row-major order.
    ///
    /// Each field of a tuple or struct goes to an output of its own. An array of `N` fills `N`
    /// elements of one.
    ///
    /// ```
    /// #[anycl::kernel]
    /// fn ramp((row, col): (usize, usize), step: f32) -> (f32, u8) {
    ///     (col as f32 * step, row as u8)
    /// }
    ///
    /// let engine = anycl::Engine::best()?;
    /// let (mut x, mut y) = (engine.zeros::<f32>(2, 2)?, engine.buffer::<u8>(4)?);
    /// engine.compute([2, 2], ramp::with(0.5), (&mut x, &mut y))?;
    /// assert_eq!((x.to_vec()?, y.to_vec()?), (vec![0.0, 0.5, 0.0, 0.5], vec![0, 0, 1, 1]));
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn compute<'a, T>(
        &self,
        domain: impl Into<Domain>,
        call: Call<'_, T>,
        outputs: impl KernelOutputs<'a>,
    ) -> Result<()> {
        self.mapper.queue(Mode::Map, domain.into(), call, outputs)
    }

    /// Queues a change in place of each element of `outputs`, which are laid out as for
    /// [`compute`](Self::compute). The kernel takes its element as a `&mut T` after its index.
    pub fn update<'a, T>(
        &self,
        domain: impl Into<Domain>,
        call: Call<'_, T>,
        outputs: impl KernelOutputs<'a>,
    ) -> Result<()> {
        self.mapper
            .queue(Mode::Update, domain.into(), call, outputs)
    }

    /// Queues `bins[bin] += value` for the `(bin, value)` of each element of `domain`.
    ///
    /// `T` is an integer, `f32` or `f64`. The order of the additions depends only on the numbers of
    /// elements and of bins, so every run gives the same bits. A bin that does not exist is a fault.
    pub fn scatter_add<'a, T: Number>(
        &self,
        domain: impl Into<Domain>,
        call: Call<'_, (usize, T)>,
        bins: impl KernelOutputs<'a>,
    ) -> Result<()> {
        self.mapper.queue(Mode::Scatter, domain.into(), call, bins)
    }

    /// Queues the setting of each element of `output` to the sum of the elements of `domain` up to
    /// and including its own.
    ///
    /// `T` is an integer, `f32` or `f64`. Every run gives the same bits.
    pub fn scan<'a, T: Number>(
        &self,
        domain: impl Into<Domain>,
        call: Call<'_, T>,
        output: impl KernelOutputs<'a>,
    ) -> Result<()> {
        self.mapper.queue(Mode::Scan, domain.into(), call, output)
    }
}
