//! What happens to a product's sums on their way to memory.

use std::ops::Range;

use anycl_core::{Alarm, Arguments, Axis, Error, Result, TensorLayout, TensorRef, VectorRef};
use anycl_kernels::Curve;

/// The function that is applied last to each element.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activation {
    /// The element stays as it is.
    #[default]
    None,
    /// 0 takes the place of a negative number. NaN stays NaN.
    Relu,
    /// A curve with its parameters. It needs an OpenCL device, and sums of `f32`.
    Curve(Curve, [f32; 2]),
}

impl Activation {
    /// The curve that a kernel must have.
    pub fn curve(self) -> Option<Curve> {
        match self {
            Self::Curve(curve, _) => Some(curve),
            _ => None,
        }
    }

    /// Adds `activation`, `curve_p` and `curve_q`, which `activate` in `finish.cl` reads.
    pub fn push(self, list: &mut Arguments<'_>) {
        let (code, [p, q]) = match self {
            Self::None => (0, [0.0; 2]),
            Self::Relu => (1, [0.0; 2]),
            Self::Curve(_, parameters) => (2, parameters),
        };
        list.int(code).float(p).float(q);
    }

    #[inline]
    pub(crate) fn apply(self, value: f64) -> f64 {
        match self {
            Self::Relu if value < 0.0 => 0.0,
            Self::None | Self::Relu => value,
            Self::Curve(..) => unreachable!("only a device is given a curve"),
        }
    }
}

/// Numbers that are added to C, by item of the batch, row, image and column within the image. An
/// axis of size 1 is broadcast. Only a convolution has more than one image.
pub(crate) type Addend<'a> = TensorRef<'a, TensorLayout<[Axis; 4]>>;

/// What is added to each sum, and the activation that follows.
#[derive(Clone, Copy, Default)]
pub struct Epilogue<'a> {
    /// The row bias, the column bias and the residual.
    pub(crate) addends: [Option<Addend<'a>>; 3],
    pub(crate) activation: Activation,
    /// Whether the residual is added after the activation, which must then be a curve.
    pub late_residual: bool,
    /// Where a device reports a result that `f16` cannot hold.
    pub alarm: Option<Alarm<'a>>,
}

impl<'a> Epilogue<'a> {
    /// Checks a row bias, a column bias and a residual against the output that they are added to.
    pub fn new(
        to: &TensorRef<'_>,
        [row_bias, col_bias]: [Option<VectorRef<'a>>; 2],
        residual: Option<TensorRef<'a>>,
        activation: Activation,
    ) -> Result<Self> {
        let output = &to.layout;
        let bias = |name, bias: VectorRef<'a>, len, axis: usize| {
            to.check_inputs(&[(name, bias.places())])?;
            if bias.layout.len != len {
                let why = format!("{name} has {} elements, and the output is", bias.layout.len);
                return Err(Error::invalid(format!("{why} {output}")));
            }
            let (offset, mut axes) = (bias.layout.first(), [Axis::ONE; 4]);
            axes[axis] = Axis::new(len, bias.layout.step);
            Ok(bias.with(TensorLayout { offset, axes }))
        };
        let matrices = |residual: TensorRef<'a>| {
            to.check_inputs(&[("the residual", residual)])?;
            let layout = residual.layout;
            if residual.shape() != to.shape() || ![1, output.count].contains(&layout.count) {
                let why = format!("the residual is {layout}, and the output is {output}");
                return Err(Error::invalid(why));
            }
            let three @ TensorLayout {
                axes: [items, rows, cols],
                ..
            } = layout.into();
            Ok(residual.with(three.with([items, rows, Axis::ONE, cols])))
        };
        let addends = [
            row_bias
                .map(|x| bias("the row bias", x, output.rows(), 1))
                .transpose()?,
            col_bias
                .map(|x| bias("the column bias", x, output.cols(), 3))
                .transpose()?,
            residual.map(matrices).transpose()?,
        ];
        Ok(Self {
            addends,
            activation,
            ..Self::default()
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.addends.iter().all(Option::is_none)
            && self.activation == Activation::None
            && self.alarm.is_none()
    }

    /// Panics unless it was made for an output like this one.
    pub fn assert_suits(&self, to: &TensorRef<'_>) {
        let sizes = [to.layout.count, to.layout.rows(), 1, to.layout.cols()];
        for addend in self.addends.iter().flatten() {
            let mut pairs = addend.layout.axes.iter().zip(sizes);
            assert!(pairs.all(|(axis, size)| axis.size == size || axis.size == 1));
            assert!(addend.element == to.element && std::ptr::eq(addend.stream, to.stream));
        }
    }

    fn map(self, change: impl Fn(TensorLayout<[Axis; 4]>) -> TensorLayout<[Axis; 4]>) -> Self {
        let addends = self
            .addends
            .map(|addend| addend.map(|x| x.with(change(x.layout))));
        Self { addends, ..self }
    }

    /// The epilogue of these items of the batch, along axis 0, or of these rows, along axis 1.
    #[must_use]
    pub fn narrow(self, axis: usize, range: Range<usize>) -> Self {
        self.map(|layout| match layout.axes[axis].size {
            1 => layout,
            _ => layout.narrow(axis, range.clone()),
        })
    }

    /// The epilogue of a convolution as a product: the items become images, and the rows are cut
    /// into `groups`, which become the batch.
    #[must_use]
    pub fn grouped(self, groups: usize) -> Self {
        self.map(|layout| {
            let [images, Axis { size, stride }, _, cols] = layout.axes;
            let rows = size.div_ceil(groups);
            let groups = Axis::new(size / rows, stride * rows as isize);
            layout.with([groups, Axis::new(rows, stride), images, cols])
        })
    }

    /// The epilogue of one matrix whose columns are cut into `groups`, which become the batch.
    #[must_use]
    pub fn in_column_groups(self, groups: usize) -> Self {
        self.map(|layout| {
            let [_, rows, images, Axis { size, stride }] = layout.axes;
            let cols = size.div_ceil(groups);
            let groups = Axis::new(size / cols, stride * cols as isize);
            layout.with([groups, rows, images, Axis::new(cols, stride)])
        })
    }

    /// The epilogue of the transposed product.
    pub(crate) fn t(self) -> Self {
        let mut turned = self.map(|mut layout| {
            layout.axes.swap(1, 3);
            layout
        });
        turned.addends.swap(0, 1);
        turned
    }

    /// Adds the `EPILOGUE_ARGUMENTS` of `epilogue.cl`. A row of `c` is cut in images of `pixels`
    /// columns, which start `step` apart.
    pub(crate) fn push(
        &self,
        list: &mut Arguments<'a>,
        c: &TensorRef<'a>,
        [pixels, step]: [usize; 2],
    ) {
        const STRIDED: usize = 16;
        let strides = |addend: &Addend<'_>| addend.layout.axes.map(|axis| axis.stride);
        let mut ragged = (pixels | step | usize::from(!c.has_aligned_buffer())) % STRIDED;
        for addend in self.addends[1..].iter().flatten() {
            let [item, down, image, across] = strides(addend);
            ragged |= (addend.layout.offset | (item | down | image) as usize) % STRIDED;
            ragged |= usize::from(!addend.has_aligned_buffer());
            ragged |= if across == 1 { 0 } else { STRIDED | 1 };
        }
        let bits = [1, 2, if self.late_residual { 16 } else { 4 }];
        let named = (0..3).map(|at| usize::from(self.addends[at].is_some()) * bits[at]);
        list.ints(&[named.sum(), ragged, pixels]).indices(&[step]);
        for (addend, axes) in self
            .addends
            .iter()
            .zip([&[1, 0][..], &[3, 0], &[1, 3, 2, 0]])
        {
            // An addend that is missing is never read, but it has to name some buffer.
            match addend {
                Some(addend) => list.place(addend, addend.layout.offset),
                None => list.place(c, 0),
            };
            let strides = addend.as_ref().map_or([0; 4], strides);
            for &axis in axes {
                list.index(strides[axis] as u64);
            }
        }
        self.activation.push(list);
        list.alarm(self.alarm, c);
    }
}
