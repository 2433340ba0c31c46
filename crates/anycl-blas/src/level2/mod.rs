//! BLAS level 2.
//!
//! Every routine is one of three jobs on a matrix seen as [`Lines`]: a product with a vector, a
//! triangular solve, or an update by outer products. This module checks the arguments, and the
//! jobs run in `device` or `native`.

mod device;
mod jobs;
mod native;
mod shares;

use num_complex::Complex64;

use crate::aliasing::refusal;
use crate::raw::{Raw, RawVector};
use crate::storage::{Lines, name};
use crate::{
    Backend, Diagonal, Error, Field, Result, Stored, StoredMut, Triangle, VectorView,
    VectorViewMut, widen,
};
pub use jobs::Symmetry;
use jobs::{Product, Structure, Terms, Update};

/// The most terms that one running total takes of a sum of `terms`. Rounding error grows with a
/// total's length, so a longer sum is cut into blocks, whose totals are then added. No sum has more
/// blocks than a block has terms.
fn block_len(terms: usize) -> usize {
    terms.isqrt().next_power_of_two().max(4096)
}

/// Refuses a matrix and a vector that overlap. One is an output, and `input` names the other.
fn check_apart(a: &Raw<'_, Lines>, vector: &RawVector<'_>, input: &str) -> Result<()> {
    match a.meets(vector) {
        true => Err(refusal(input)),
        false => Ok(()),
    }
}

impl Backend {
    /// Queues y = alpha·A·x + beta·y, where A may be given by one half.
    pub fn gemv<T: Field>(
        &self,
        half: Option<(Symmetry, Triangle)>,
        [alpha, beta]: [T::Factor; 2],
        a: impl Stored<T>,
        x: VectorView<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let factors = [widen(alpha), widen(beta)];
        // SAFETY: y is borrowed mutably, so it is not mapped and shares no element with A or x.
        unsafe { self.matrix_vector(half, factors, a.erase().0, x.raw, y.0.raw) }
    }

    /// Queues x = A·x for a triangular A.
    pub fn trmv<T: Field>(
        &self,
        triangle: Triangle,
        diagonal: Diagonal,
        a: impl Stored<T>,
        x: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let unit = diagonal == Diagonal::Unit;
        let Some(terms) = self.triangular(triangle, diagonal, unit, a.erase().0, x.0.raw)? else {
            return Ok(());
        };
        // SAFETY: the shapes agree, and x is borrowed mutably.
        unsafe { self.run_product(&Product::in_place(terms)) }
    }

    /// Queues x = A⁻¹·x for a triangular A.
    pub fn trsv<T: Field>(
        &self,
        triangle: Triangle,
        diagonal: Diagonal,
        a: impl Stored<T>,
        x: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let Some(terms) = self.triangular(triangle, diagonal, true, a.erase().0, x.0.raw)? else {
            return Ok(());
        };
        let backward = triangle == Triangle::Upper;
        // SAFETY: the shapes agree, and x is borrowed mutably.
        unsafe {
            match self.executor() {
                Some(executor) => device::solve(executor, &terms, backward),
                None => native::solve(&terms, backward),
            }
        }
    }

    /// Queues A += alpha·x·yᵀ. Where A is given by one half, y may be left out to stand for x, and
    /// is otherwise also added with x in its place.
    pub fn rank_update<T: Field>(
        &self,
        half: Option<(Symmetry, Triangle)>,
        alpha: Complex64,
        x: VectorView<'_, T>,
        y: Option<VectorView<'_, T>>,
        a: impl StoredMut<T>,
    ) -> Result<()> {
        // SAFETY: A is borrowed mutably, so it is not mapped and shares no element with x or y.
        unsafe { self.outer_products(half, alpha, x.raw, y.map(|y| y.raw), a.erase().0) }
    }

    /// # Safety
    /// y must be the caller's to write, with no element twice or in common with A or x.
    unsafe fn matrix_vector(
        &self,
        half: Option<(Symmetry, Triangle)>,
        [alpha, beta]: [Complex64; 2],
        a: Raw<'_, Lines>,
        x: RawVector<'_>,
        y: RawVector<'_>,
    ) -> Result<()> {
        let triangle = half.map(|(_, triangle)| triangle);
        let has_elements = self.check_level2(&a, triangle, ("y", &y), ("x", &x))?;
        if !has_elements || alpha == Complex64::ZERO && beta == Complex64::ONE {
            return Ok(());
        }
        check_apart(&a, &y, "A")?;
        y.footprint().check_apart([("x", x.footprint())])?;
        let (lines, structure) = match half {
            _ if alpha == Complex64::ZERO => (a.layout, Structure::Zero),
            Some((how, triangle)) => (a.layout.triangle(triangle, true), Structure::Mirrored(how)),
            None => (a.layout, Structure::General),
        };
        let a = a.with(lines);
        let product = Product {
            terms: Terms { a, structure, x },
            alpha,
            beta,
            y,
            in_place: false,
        };
        // SAFETY: the shapes agree, and the caller answers for y.
        unsafe { self.run_product(&product) }
    }

    /// # Safety
    /// The shapes must agree, with no size zero, and y must be the caller's to write.
    unsafe fn run_product(&self, product: &Product<'_>) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            match self.executor() {
                Some(executor) => device::product(executor, product),
                None => native::product(product),
            }
        }
    }

    /// Checks a triangular matrix and its vector, and gives them if there is anything to do. With
    /// `strict`, the lines leave out the diagonal.
    fn triangular<'a>(
        &self,
        triangle: Triangle,
        diagonal: Diagonal,
        strict: bool,
        a: Raw<'a, Lines>,
        x: RawVector<'a>,
    ) -> Result<Option<Terms<'a>>> {
        let has_elements = self.check_level2(&a, Some(triangle), ("x", &x), ("x", &x))?;
        if has_elements {
            check_apart(&a, &x, "A")?;
        }
        let structure = match diagonal {
            Diagonal::NonUnit => Structure::General,
            Diagonal::Unit => Structure::Unit,
        };
        let a = a.with(a.layout.triangle(triangle, strict));
        Ok(has_elements.then_some(Terms { a, structure, x }))
    }

    /// # Safety
    /// A must be the caller's to write, with no element twice or in common with x or y.
    unsafe fn outer_products(
        &self,
        half: Option<(Symmetry, Triangle)>,
        alpha: Complex64,
        x: RawVector<'_>,
        y: Option<RawVector<'_>>,
        a: Raw<'_, Lines>,
    ) -> Result<()> {
        let triangle = half.map(|(_, triangle)| triangle);
        let second = y.as_ref().map_or(("x", &x), |y| ("y", y));
        if !self.check_level2(&a, triangle, ("x", &x), second)? || alpha == Complex64::ZERO {
            return Ok(());
        }
        check_apart(&a, &x, "x")?;
        check_apart(&a, second.1, second.0)?;
        let update = Update {
            a: a.with(triangle.map_or(a.layout, |half| a.layout.triangle(half, false))),
            alpha,
            x,
            y: y.unwrap_or(x),
            hermitian: a.domain.complex && matches!(half, Some((Symmetry::Hermitian, _))),
            twice: half.is_some() && y.is_some(),
        };
        // SAFETY: the shapes agree, and the caller answers for A.
        unsafe {
            match self.executor() {
                Some(executor) => device::update(executor, &update.by_rows()),
                None => native::update(&update.by_rows()),
            }
        }
    }

    /// Checks a matrix with a vector as long as its columns and one as long as its rows, and says
    /// whether it has any elements.
    fn check_level2(
        &self,
        a: &Raw<'_, Lines>,
        triangle: Option<Triangle>,
        down: (&str, &RawVector<'_>),
        across: (&str, &RawVector<'_>),
    ) -> Result<bool> {
        let [first, second] = [down, across].map(|(name, vector)| (name, vector.backend));
        self.check_owns(&[("A", a.backend), first, second])?;
        let lines = a.layout;
        let (rows, cols) = lines.shape();
        let refuse = |why: String| Err(Error::invalid(format!("A is {rows}x{cols}, {why}")));
        if lines.batch != 1 {
            return refuse(format!("in a batch of {}, not one matrix", lines.batch));
        }
        if triangle.is_some() && rows != cols {
            return refuse("but must be square".into());
        }
        let is_missing = |half| lines.curve != 0 && lines.starts_hold(half) != (lines.curve > 0);
        if let Some(half) = triangle.filter(|&half| is_missing(half)) {
            let (packed, wanted) = (name(half.t()), name(half));
            return refuse(format!(
                "with its {packed} triangle packed, not its {wanted}"
            ));
        }
        for ((name, vector), len) in [(across, cols), (down, rows)] {
            if vector.layout.len != len {
                let found = vector.layout.len;
                return refuse(format!("so {name} needs {len} elements, not {found}"));
            }
        }
        Ok(rows != 0 && cols != 0)
    }
}
