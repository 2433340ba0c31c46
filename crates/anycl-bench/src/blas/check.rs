//! Verifies a call by equations between what its operands were and are, in `f64`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::{Add, Mul, Neg, Range};

use anycl::{Complex, Element, ElementType, Field};
use anycl_core::{narrow, widen};

use super::operand::{Operand, PERIOD};
use crate::Error;
use crate::error::Result;

/// The equations that are tried at each end, and again at random.
const SAMPLES: usize = 48;
/// The elements that are read from the device at once.
pub const PAGE: usize = 1024;

type Wide = Complex<f64>;

/// Two numbers that must be equal, but for rounding.
pub type Equation = [Number; 2];

/// A value, with what its rounding errors are proportional to.
#[derive(Clone, Copy, Default)]
pub struct Number {
    value: Wide,
    /// The sum of its terms' absolute values.
    magnitude: f64,
    terms: f64,
}

/// alpha and beta. With these, results neither overflow nor fade when a call is repeated.
pub fn factors<T: Field>() -> [Wide; 2] {
    let complex = size_of::<T>() > size_of::<T::Magnitude>();
    let alpha = if complex {
        Wide::new(0.6, -0.8)
    } else {
        -Wide::ONE
    };
    [alpha, Wide::new(0.5, 0.25)].map(rounded::<T>)
}

pub fn rounded<T: Field>(value: Wide) -> Wide {
    widen(narrow::<T>(value))
}

impl From<Wide> for Number {
    fn from(value: Wide) -> Self {
        let (magnitude, terms) = (value.l1_norm(), 1.0);
        Self {
            value,
            magnitude,
            terms,
        }
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Wide::from(value).into()
    }
}

impl Number {
    pub fn conj(self) -> Self {
        let value = self.value.conj();
        Self { value, ..self }
    }

    /// The real part.
    pub fn re(self) -> f64 {
        self.value.re
    }

    /// |re| + |im|.
    pub fn abs(self) -> f64 {
        self.value.l1_norm()
    }
}

impl Add for Number {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            magnitude: self.magnitude + other.magnitude,
            terms: self.terms + other.terms,
        }
    }
}

impl<T: Into<Self>> Mul<T> for Number {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        Self {
            value: self.value * other.value,
            magnitude: self.magnitude * other.magnitude,
            terms: self.terms.max(other.terms),
        }
    }
}

impl Neg for Number {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

/// The sum of `term` over a range.
pub fn total(range: Range<usize>, term: impl Fn(usize) -> Number) -> Number {
    range.map(term).fold(Number::default(), Add::add)
}

/// The same from 0 to `len`, for terms that repeat as the elements of operands do.
pub fn long_total(len: usize, term: impl Fn(usize) -> Number) -> Number {
    let periods = total(0..if len < PERIOD { 0 } else { PERIOD }, &term) * (len / PERIOD) as f64;
    let terms = len as f64;
    Number {
        terms,
        ..periods + total(0..len % PERIOD, &term)
    }
}

/// One operand, before and after a call.
pub struct Reading<'a> {
    operand: &'a Operand,
    position: usize,
    round: fn(Wide) -> Wide,
    /// Gives the page that starts at an element.
    read: Box<dyn Fn(usize) -> Result<Vec<Wide>> + 'a>,
    pages: RefCell<HashMap<usize, Result<Vec<Wide>>>>,
}

impl<'a> Reading<'a> {
    pub fn new<T: Field>(
        operand: &'a Operand,
        position: usize,
        buffer: &'a anycl::Buffer<T>,
    ) -> Self {
        let read = Box::new(|start: usize| {
            let mut page = vec![T::zeroed(); PAGE.min(buffer.len() - start)];
            buffer.read(start, &mut page)?;
            Ok(page.into_iter().map(widen).collect())
        });
        Self {
            operand,
            position,
            round: rounded::<T>,
            read,
            pages: RefCell::default(),
        }
    }

    /// An element before the call.
    pub fn at(&self, at: usize) -> Number {
        (self.round)(self.operand.value(self.position, at)).into()
    }

    /// An element after it.
    pub fn now(&self, at: usize) -> Number {
        let mut pages = self.pages.borrow_mut();
        let page = pages
            .entry(at / PAGE)
            .or_insert_with(|| (self.read)(at - at % PAGE));
        page.as_ref()
            .map_or(f64::NAN.into(), |page| page[at % PAGE].into())
    }
}

/// All that an equation may use.
pub struct Readings<'a> {
    pub operands: Vec<Reading<'a>>,
    pub factors: [Number; 2],
    pub real: Number,
    pub index: usize,
}

impl Readings<'_> {
    /// Tries a sample of `count` equations, and gives the largest error relative to its terms.
    pub fn verify<T: Element>(
        self,
        count: usize,
        equation: &dyn Fn(&Self, usize) -> Equation,
    ) -> Result<f64> {
        // The spacing of sums, and of stored numbers near 1 and near 0.
        let [summed, stored, least] = match T::TYPE {
            ElementType::F16 => [-23, -10, -24],
            ElementType::Bf16 => [-23, -7, -133],
            ElementType::F32 => [-23, -23, -149],
            _ => [-52, -52, -1074],
        }
        .map(|exponent| f64::from(exponent).exp2());
        let mut rng = fastrand::Rng::with_seed(1);
        let ends = (0..count.min(SAMPLES)).chain(count.saturating_sub(SAMPLES).max(SAMPLES)..count);
        let mut outcome = Ok(0f64);
        for at in ends.chain((0..SAMPLES.min(count / 2)).map(|_| rng.usize(..count))) {
            let [left, right] = equation(&self, at);
            let (error, both) = ((left.value - right.value).norm(), left + right);
            // Errors add up as a random walk does, and long sums are made as trees.
            let steps = 4.0 + both.terms.min(1e5).sqrt();
            let bound = (steps * summed + 2.0 * stored) * both.magnitude + least;
            if !(error <= bound && error.is_finite()) {
                outcome = Err(Error::Unmet(format!(
                    "in check {at}, {:e} should be {:e} within {bound:.1e}",
                    left.value, right.value
                )));
                break;
            }
            outcome = outcome.map(|worst| worst.max(error / left.magnitude.max(right.magnitude)));
        }
        let pages = self
            .operands
            .into_iter()
            .flat_map(|operand| operand.pages.into_inner());
        pages
            .map(|(_, page)| page)
            .find_map(Result::err)
            .map_or(outcome, Err)
    }
}
