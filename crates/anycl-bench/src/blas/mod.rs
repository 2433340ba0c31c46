//! Every BLAS routine beside CLBlast, and beside the device's ceilings: the bandwidth of a copy, and
//! the rate of anycl's GEMM.

#[macro_use]
mod table;

mod ceilings;
mod check;
mod half;
mod level1;
mod level2;
mod level3;
mod operand;
mod trial;

use std::time::Duration;

use anycl::{Complex, Element, ElementType, Engine, Field, Primitive, bf16, f16};

use crate::error::Result;
use crate::peers::Clblast;
use crate::{Error, Peer, Skip, Timing, opencl_device};
use ceilings::Ceiling;
use table::{Kind, Routine};
use trial::{Outcome, Trial};

/// The type of a routine's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// That of an element, or of each of its parts.
    pub real: ElementType,
    /// Whether an element has two parts. They must then be `f32` or `f64`.
    pub complex: bool,
}

/// The size of a case: the length of its vectors, or the side of its matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// One at which the cost of a call counts most.
    Small,
    /// One that no cache holds, or that keeps the device busy.
    Large,
    /// This one, which is not 0.
    Of(usize),
}

/// What to measure: every routine in every type at every size.
#[derive(Clone, Debug)]
pub struct Suite {
    /// Some of the [`routines`].
    pub routines: Vec<&'static str>,
    /// The types. A routine that lacks one is left out.
    pub types: Vec<Type>,
    /// The sizes.
    pub sizes: Vec<Size>,
    /// Whether to compare with CLBlast.
    pub clblast: bool,
    /// The time to spend in timed calls for each case. Slow libraries overrun it.
    pub time: Duration,
}

/// What one call has to do.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// To read and write this many bytes.
    Bytes(f64),
    /// This many real operations.
    Flops(f64),
}

/// One routine in one type at one size.
#[derive(Debug)]
pub struct Case {
    /// The routine.
    pub routine: &'static str,
    /// The type.
    pub element: Type,
    /// The size.
    pub size: usize,
    /// The work of one call.
    pub work: Work,
    /// anycl's outcome.
    pub ours: Result<Timing>,
    /// CLBlast's, if it offers the routine in this type.
    pub clblast: Option<Result<Timing>>,
    /// The rate of a copy or of GEMM, in the unit of the work, unless the case is small.
    pub ceiling: Option<f64>,
}

/// All that a run found.
#[derive(Debug, Default)]
pub struct Results {
    /// The cases, by type, then routine, then size.
    pub cases: Vec<Case>,
    /// Why CLBlast was passed over, if it was.
    pub skipped: Option<Skip>,
}

impl Work {
    /// GB/s or GFLOP/s, for a call that took `seconds`.
    pub fn rate(self, seconds: f64) -> f64 {
        let (Self::Bytes(amount) | Self::Flops(amount)) = self;
        amount / (seconds * 1e9).max(1.0)
    }
}

impl Case {
    /// anycl's speed over CLBlast's.
    pub fn ratio(&self) -> Option<f64> {
        Some(self.clblast.as_ref()?.as_ref().ok()?.seconds / self.ours.as_ref().ok()?.seconds)
    }

    /// anycl's rate over the ceiling.
    pub fn share(&self) -> Option<f64> {
        Some(self.work.rate(self.ours.as_ref().ok()?.seconds) / self.ceiling?)
    }
}

/// The routines of each level that every type may have.
fn tables<T: Field>() -> Vec<Vec<Routine<T>>> {
    vec![level1::routines(), level2::routines(), level3::routines()]
}

/// The same, with those that only real types have.
fn real_tables<T: Element>() -> Vec<Vec<Routine<T>>> {
    let mut tables = tables();
    tables[0].extend(level1::real_routines());
    tables
}

/// The names of the routines of level 1, 2 and 3.
pub fn routines() -> Vec<Vec<&'static str>> {
    let names = |table: Vec<Routine<f32>>| table.iter().map(|routine| routine.name).collect();
    real_tables().into_iter().map(names).collect()
}

impl Suite {
    /// Measures every case, and shows each to `progress`. A library that fails in one is recorded
    /// there, and the run goes on.
    pub fn run(&self, engine: &Engine, progress: &mut dyn FnMut(&Case)) -> Result<Results> {
        let mut results = Results::default();
        let opened = self.clblast.then(|| match opencl_device(engine) {
            Some(device) => Clblast::open(device),
            None => Err(Error::Unavailable(
                "it is compared only on an OpenCL device".into(),
            )),
        });
        let clblast = opened.transpose().unwrap_or_else(|reason| {
            let peer = Peer::Clblast;
            results.skipped = Some(Skip { peer, reason });
            None
        });
        let mut pass = Pass {
            suite: self,
            engine,
            clblast: clblast.as_ref(),
            results,
            ceilings: (None, Vec::new()),
            progress,
        };
        for &element in &self.types {
            match (element.real, element.complex) {
                (ElementType::F16, false) => pass.run(element, real_tables::<f16>()),
                (ElementType::Bf16, false) => pass.run(element, real_tables::<bf16>()),
                (ElementType::F32, false) => pass.run(element, real_tables::<f32>()),
                (ElementType::F64, false) => pass.run(element, real_tables::<f64>()),
                (ElementType::F32, true) => pass.run(element, tables::<Complex<f32>>()),
                (ElementType::F64, true) => pass.run(element, tables::<Complex<f64>>()),
                (other, _) => return Err(Error::Unsupported(other)),
            }
        }
        Ok(pass.results)
    }
}

struct Pass<'a> {
    suite: &'a Suite,
    engine: &'a Engine,
    clblast: Option<&'a Clblast>,
    results: Results,
    /// The ceilings of the last case that had any, and for GEMM its type and side.
    ceilings: (Option<(ElementType, usize)>, Vec<Ceiling<'a>>),
    progress: &'a mut dyn FnMut(&Case),
}

impl Pass<'_> {
    fn run<T: Field>(&mut self, element: Type, tables: Vec<Vec<Routine<T>>>) {
        let Self { suite, engine, .. } = *self;
        let wanted = |routine: &&Routine<T>| {
            suite.routines.contains(&routine.name) && routine.types.has(element)
        };
        for routine in tables.iter().flatten().filter(wanted) {
            let sizes = if routine.kind == Kind::Scalar {
                &[Size::Small]
            } else {
                &suite.sizes[..]
            };
            for &wanted in sizes {
                let size = routine.kind.size(wanted, engine, size_of::<T>());
                let (ours, clblast, ceiling) = match self.race(*routine, size, wanted) {
                    Ok(outcome) => (Ok(outcome.ours), outcome.clblast, outcome.ceiling),
                    Err(error) => (Err(error), None, None),
                };
                let case = Case {
                    routine: routine.name,
                    element,
                    size,
                    work: routine.work_at(size),
                    ours,
                    clblast,
                    ceiling,
                };
                (self.progress)(&case);
                self.results.cases.push(case);
            }
        }
    }

    fn race<T: Field>(
        &mut self,
        routine: Routine<T>,
        size: usize,
        wanted: Size,
    ) -> Result<Outcome> {
        let trial = Trial::new(self.engine, routine, size)?;
        if wanted == Size::Small {
            return trial.race(self.clblast, &mut [], self.suite.time);
        }
        let product = (routine.kind == Kind::Product).then_some((T::Magnitude::TYPE, size));
        let (of, ceilings) = &mut self.ceilings;
        if std::mem::replace(of, product) != product || ceilings.is_empty() {
            ceilings.clear();
            *ceilings = match product {
                Some(_) => vec![ceilings::gemm::<T::Magnitude>(self.engine, size)?],
                None => ceilings::copies(self.engine)?,
            };
        }
        trial.race(self.clblast, ceilings, self.suite.time)
    }
}
