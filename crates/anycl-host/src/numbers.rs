//! Computes on elements of any type through two wide ones: `f64` and `i128`.
//!
//! The results are exact. A sum, product, quotient or root of narrower floats rounds from `f64` as
//! it would have in their own type, and an integer wraps when it is stored.

use anycl_core::{ElementType, Result, bf16, f16};
use anycl_graph::Array;

use crate::shape::{self, Rows, product};
use crate::{copy, unsupported};

/// A way of combining many numbers into one.
#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    Add,
    Mul,
    Max,
    Min,
}

/// `f64` for floats, or `i128` for integers and truth values.
pub trait Wide: Copy + Default + PartialOrd + From<i8> + 'static {
    fn read(element: ElementType, bytes: &[u8], values: &mut [Self]);
    fn write(element: ElementType, values: &[Self], bytes: &mut [u8]);
    /// Combines two numbers. A NaN always wins.
    fn fold(self, how: Fold, other: Self) -> Self;
    /// The lowest and the highest value of a type.
    fn range(element: ElementType) -> [Self; 2];

    /// The result of combining no numbers.
    fn identity(how: Fold, element: ElementType) -> Self {
        match how {
            Fold::Add => 0.into(),
            Fold::Mul => 1.into(),
            Fold::Max => Self::range(element)[0],
            Fold::Min => Self::range(element)[1],
        }
    }
}

#[inline]
fn read<const N: usize, W>(bytes: &[u8], values: &mut [W], each: impl Fn([u8; N]) -> W) {
    for (value, bytes) in values.iter_mut().zip(bytes.as_chunks().0) {
        *value = each(*bytes);
    }
}

#[inline]
fn write<const N: usize, W: Copy>(values: &[W], bytes: &mut [u8], each: impl Fn(W) -> [u8; N]) {
    for (value, bytes) in values.iter().zip(bytes.as_chunks_mut().0) {
        *bytes = each(*value);
    }
}

macro_rules! conversions {
    () => {
        conversions!(F32 f32, F64 f64, I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64);
    };
    ($($variant:ident $type:ident),*) => {
        fn read(element: ElementType, bytes: &[u8], values: &mut [Self]) {
            match element {
                $(ElementType::$variant => read(bytes, values, |it| $type::from_ne_bytes(it) as _),)*
                ElementType::F16 => read(bytes, values, |it| f16::from_ne_bytes(it).to_f32() as _),
                ElementType::Bf16 => read(bytes, values, |it| bf16::from_ne_bytes(it).to_f32() as _),
                _ => read(bytes, values, |[truth]| truth.into()),
            }
        }

        fn write(element: ElementType, values: &[Self], bytes: &mut [u8]) {
            match element {
                $(ElementType::$variant => write(values, bytes, |it| (it as $type).to_ne_bytes()),)*
                ElementType::F16 => write(values, bytes, |it| f16::from_f32(it as _).to_ne_bytes()),
                ElementType::Bf16 => write(values, bytes, |it| bf16::from_f32(it as _).to_ne_bytes()),
                _ => write(values, bytes, |it| [u8::from(it != Self::default())]),
            }
        }
    };
}

impl Wide for f64 {
    conversions!();

    #[inline]
    fn fold(self, how: Fold, other: Self) -> Self {
        match how {
            Fold::Add => self + other,
            Fold::Mul => self * other,
            Fold::Max if self >= other || self.is_nan() => self,
            Fold::Min if self <= other || self.is_nan() => self,
            _ => other,
        }
    }

    fn range(_: ElementType) -> [Self; 2] {
        [f64::NEG_INFINITY, f64::INFINITY]
    }
}

impl Wide for i128 {
    conversions!();

    #[inline]
    fn fold(self, how: Fold, other: Self) -> Self {
        match how {
            Fold::Add => self.wrapping_add(other),
            Fold::Mul => self.wrapping_mul(other),
            Fold::Max => self.max(other),
            Fold::Min => self.min(other),
        }
    }

    fn range(element: ElementType) -> [Self; 2] {
        use ElementType::*;
        let half = 1 << (element.bytes() * 8 - 1);
        match element {
            Bool => [0, 1],
            I8 | I16 | I32 | I64 => [-half, half - 1],
            _ => [0, 2 * half - 1],
        }
    }
}

/// Evaluates `$body` with `$wide` as the wide type that holds `$element`.
macro_rules! widened {
    ($element:expr, $wide:ident => $body:expr) => {
        if $element.is_float() {
            type $wide = f64;
            $body
        } else {
            type $wide = i128;
            $body
        }
    };
}
pub(crate) use widened;

fn real(element: ElementType) -> Result<ElementType> {
    match element.is_complex() {
        true => Err(unsupported("arithmetic on complex numbers")),
        false => Ok(element),
    }
}

/// The elements of `x`.
pub fn load<W: Wide>(x: &Array) -> Result<Vec<W>> {
    let mut values = shape::filled(x.shape(), W::default())?;
    W::read(real(x.element_type())?, x.bytes(), &mut values);
    Ok(values)
}

/// An array of this type and shape. Floats saturate when they become integers.
pub fn store<W: Wide>(element: ElementType, shape: &[usize], values: &[W]) -> Result<Array> {
    let mut bytes = copy::zeros(real(element)?, shape)?;
    W::write(element, values, &mut bytes);
    Array::from_bytes(element, shape, bytes)
}

pub fn scalar(element: ElementType, value: f64) -> Result<Array> {
    store(element, &[], &[value])
}

/// An array whose elements are a function of their offsets.
pub fn tabulate<W: Wide>(
    element: ElementType,
    shape: &[usize],
    each: &mut dyn FnMut(usize) -> W,
) -> Result<Array> {
    let mut offsets = 0..;
    map_chunks(element, shape, &[], &mut |_, values: &mut [W]| {
        for (value, at) in values.iter_mut().zip(&mut offsets) {
            *value = each(at);
        }
    })
}

/// Reads an array as if it were broadcast, a chunk at a time.
struct Reader<'a> {
    array: &'a Array,
    rows: Rows,
    offset: usize,
    /// The elements of the current row that have not been read.
    left: usize,
}

impl Reader<'_> {
    fn read<W: Wide>(&mut self, mut values: &mut [W]) {
        let element = self.array.element_type();
        while !values.is_empty() {
            if self.left == 0 {
                (self.offset, self.left) = (self.rows.next().unwrap_or(0), self.rows.len);
            }
            let (now, later) = values.split_at_mut(self.left.min(values.len()));
            let bytes = &self.array.bytes()[self.offset * element.bytes()..];
            if self.rows.stride == 0 {
                W::read(element, bytes, &mut now[..1]);
                now.fill(now[0]);
            } else {
                W::read(element, bytes, now);
                self.offset += now.len();
            }
            self.left -= now.len();
            values = later;
        }
    }
}

/// Computes a chunk of an output from the same chunk of each input.
type ChunkMap<'a, W> = &'a mut dyn FnMut(&[Vec<W>], &mut [W]);

fn map_chunks<W: Wide>(
    element: ElementType,
    shape: &[usize],
    inputs: &[&Array],
    each: ChunkMap<W>,
) -> Result<Array> {
    let mut bytes = copy::zeros(real(element)?, shape)?;
    let mut readers = Vec::new();
    for &array in inputs {
        real(array.element_type())?;
        let strides = shape::broadcast_strides(array.shape(), shape.len());
        readers.push(Reader {
            array,
            rows: Rows::new(shape, &strides, 0),
            offset: 0,
            left: 0,
        });
    }
    let mut results = vec![W::default(); product(shape).clamp(1, 512)];
    let mut chunks = vec![results.clone(); inputs.len()];
    for bytes in bytes.chunks_mut(results.len() * element.bytes()) {
        let len = bytes.len() / element.bytes();
        for (reader, chunk) in readers.iter_mut().zip(&mut chunks) {
            reader.read(&mut chunk[..len]);
        }
        each(&chunks, &mut results[..len]);
        W::write(element, &results[..len], bytes);
    }
    Array::from_bytes(element, shape, bytes)
}

fn map_broadcast<W: Wide>(
    element: ElementType,
    inputs: &[&Array],
    f: ChunkMap<W>,
) -> Result<Array> {
    let widen = |shape: Vec<_>, input: &&Array| shape::broadcast(&shape, input.shape());
    map_chunks(element, &inputs.iter().try_fold(vec![], widen)?, inputs, f)
}

/// Applies a function to each element of arrays that broadcast together, and gives this type.
pub fn map<W: Wide, const N: usize>(
    element: ElementType,
    inputs: [&Array; N],
    each: impl Fn([W; N]) -> W,
) -> Result<Array> {
    map_broadcast(element, &inputs, &mut |chunks, results| {
        let chunks: [&[W]; N] = std::array::from_fn(|input| &chunks[input][..results.len()]);
        for (at, result) in results.iter_mut().enumerate() {
            *result = each(std::array::from_fn(|input| chunks[input][at]));
        }
    })
}

/// Converts `x` to another type, as ONNX's `Cast` does.
pub fn cast(x: &Array, to: ElementType) -> Result<Array> {
    match x.element_type() {
        from if from == to => Ok(x.clone()),
        from if from.is_float() || to.is_float() && from.bytes() < 8 => {
            map(to, [x], |[x]| -> f64 { x })
        }
        _ => map(to, [x], |[x]| -> i128 { x }),
    }
}

/// An array whose chosen axes have been moved to the end, so that each lane along them is a slice.
pub struct Lanes {
    pub array: Array,
    /// The number of elements in each lane.
    pub len: usize,
    /// The number of lanes.
    pub count: usize,
    order: Vec<usize>,
}

impl Lanes {
    pub fn new(x: &Array, axes: &[usize]) -> Result<Self> {
        let mut order = Vec::from_iter(0..x.shape().len());
        order.sort_by_key(|axis| axes.contains(axis));
        let array = copy::transpose(x, &order)?;
        let (outer, inner) = array.shape().split_at(order.len() - axes.len());
        Ok(Self {
            len: product(inner),
            count: product(outer),
            array,
            order,
        })
    }

    /// Moves the axes of an array that is laid out like the lanes back to where they were.
    pub fn restore(&self, y: &Array) -> Result<Array> {
        let mut inverse = Vec::from_iter(0..self.order.len());
        inverse.sort_by_key(|&axis| self.order[axis]);
        copy::transpose(y, &inverse)
    }
}

/// Rewrites each lane along these axes.
pub fn along<W: Wide>(x: &Array, axes: &[usize], each: &dyn Fn(&mut [W])) -> Result<Array> {
    let lanes = Lanes::new(x, axes)?;
    let mut values = load(&lanes.array)?;
    values.chunks_mut(lanes.len.max(1)).for_each(each);
    lanes.restore(&store(x.element_type(), lanes.array.shape(), &values)?)
}

/// Turns each lane along these axes into one element of this type. The axes stay, with size 1.
pub fn reduce<W: Wide>(
    element: ElementType,
    x: &Array,
    axes: &[usize],
    each: &dyn Fn(&[W]) -> W,
) -> Result<Array> {
    let (lanes, from) = (Lanes::new(x, axes)?, real(x.element_type())?);
    let mut lane = shape::filled(&[lanes.len], W::default())?;
    let mut shape = x.shape().to_vec();
    axes.iter().for_each(|&axis| shape[axis] = 1);
    tabulate(element, &shape, &mut |at| {
        let bytes = &lanes.array.bytes()[at * lanes.len * from.bytes()..];
        W::read(from, bytes, &mut lane);
        each(&lane)
    })
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The largest value, or NaN if there is one.
pub fn largest(values: &[f64]) -> f64 {
    let larger = |a: f64, &b| a.fold(Fold::Max, b);
    values.iter().fold(f64::NEG_INFINITY, larger)
}
