//! Runs every case of a GEMM benchmark.

use std::time::Duration;

use anycl::{Element, ElementType, Engine, F32Mode, Output, bf16, f16};

use crate::contestant::{Contestant, Operands};
use crate::error::Result;
use crate::ours::Ours;
use crate::peers::Library;
use crate::race::{Pace, race};
use crate::{
    Case, Data, Error, Peer, PeerOutcome, Results, Shape, Skip, Timing, Transposes, opencl_device,
};

/// What to measure: every type with every shape and every transpose.
#[derive(Clone, Debug)]
pub struct Suite {
    /// The types of A, B and C, each named once.
    pub types: Vec<ElementType>,
    /// The shapes. No size may be zero.
    pub shapes: Vec<Shape>,
    /// The transposes.
    pub transposes: Vec<Transposes>,
    /// The libraries to compare with.
    pub peers: Vec<Peer>,
    /// How anycl multiplies f32. Peers always use true f32.
    pub f32_mode: F32Mode,
    /// The distribution of the operands.
    pub data: Data,
    /// The time to spend in timed calls for each case. Slow libraries overrun it.
    pub time: Duration,
}

/// News from a running suite.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// A peer was passed over.
    Skipped(&'a Skip),
    /// A case was measured. Tuned CLBlast has a pass of its own, so a case may come twice.
    Measured(&'a Case),
}

impl Suite {
    /// Measures every case. A library that fails in one is recorded there, and the run goes on;
    /// the run itself fails only if operands cannot be allocated.
    pub fn run(&self, engine: &Engine, progress: &mut dyn FnMut(Progress<'_>)) -> Result<Results> {
        // CLBlast cannot go back to its stock parameters, so the tuned ones come last.
        let (tuned, stock): (Vec<Peer>, Vec<Peer>) =
            (self.peers.iter()).partition(|&&peer| peer == Peer::ClblastTuned);
        let mut results = Pass::new(self, engine, &stock, 0, progress).run(&self.types)?;
        if tuned.is_empty() {
            return Ok(results);
        }
        let pass = Pass::new(self, engine, &tuned, 1, progress);
        let mut types = self.types.clone();
        types.retain(|&element| {
            matches!(element, ElementType::F32 | ElementType::F64) && !pass.libraries.is_empty()
        });
        let again = pass.run(&types)?;
        let repeated = (results.cases.iter_mut()).filter(|case| types.contains(&case.element));
        for (case, again) in repeated.zip(again.cases) {
            case.absorb(again);
        }
        results.skipped.extend(again.skipped);
        Ok(results)
    }
}

/// anycl beside a set of peers that can be loaded together.
struct Pass<'a> {
    suite: &'a Suite,
    engine: &'a Engine,
    libraries: Vec<(Peer, Box<dyn Library>)>,
    /// Differs between passes, so that no answer left in recycled memory is right.
    seed: u64,
    log: Log<'a>,
}

struct Log<'a> {
    results: Results,
    progress: &'a mut dyn FnMut(Progress<'_>),
}

impl<'a> Pass<'a> {
    fn new(
        suite: &'a Suite,
        engine: &'a Engine,
        peers: &[Peer],
        seed: u64,
        progress: &'a mut dyn FnMut(Progress<'_>),
    ) -> Self {
        let results = Results::default();
        let mut log = Log { results, progress };
        let mut libraries = Vec::new();
        for &peer in peers {
            match peer.open(opencl_device(engine)) {
                Ok(library) => libraries.push((peer, library)),
                Err(reason) => log.skip(Skip { peer, reason }),
            }
        }
        Self {
            suite,
            engine,
            libraries,
            seed,
            log,
        }
    }

    fn run(mut self, types: &[ElementType]) -> Result<Results> {
        for element in types {
            for &shape in &self.suite.shapes {
                match element {
                    ElementType::F16 => self.measure::<f16>(shape),
                    ElementType::Bf16 => self.measure::<bf16>(shape),
                    ElementType::F32 => self.measure::<f32>(shape),
                    ElementType::F64 => self.measure::<f64>(shape),
                    &other => Err(Error::Unsupported(other)),
                }?;
            }
        }
        Ok(self.log.results)
    }

    /// Measures every transpose of one shape.
    fn measure<T: Element + Output<T>>(&mut self, shape: Shape) -> Result<()> {
        let operands = Operands::<T>::random(shape, self.suite.data, self.seed)?;
        let mut host_c = operands.blank_c()?;
        let mut ours = Ours::new(self.engine, self.suite.f32_mode, &operands)?;
        let mut entrants = Vec::new();
        for (peer, library) in &self.libraries {
            if !self.log.has_refused(*peer, T::TYPE) {
                match library.enter(operands.raw()) {
                    Ok(entrant) => entrants.push((*peer, entrant)),
                    Err(error) => self.log.skip(Skip {
                        peer: *peer,
                        reason: Error::Unavailable(format!("at {shape}, {error}")),
                    }),
                }
            }
        }
        for &transposes in &self.suite.transposes {
            entrants.retain(|(peer, _)| !self.log.has_refused(*peer, T::TYPE));
            let pace = Pace {
                time: self.suite.time,
                rival_threads: entrants.iter().any(|(peer, _)| *peer == Peer::OpenBlas),
                patience: Duration::MAX,
            };
            let mut contestants: Vec<&mut dyn Contestant> = vec![&mut ours];
            for (_, entrant) in &mut entrants {
                contestants.push(&mut **entrant);
            }
            let reference = operands.reference(transposes);
            let mut timings = race(contestants, transposes, &reference, &mut host_c, pace);
            let case = Case {
                element: T::TYPE,
                shape,
                transposes,
                kernel: ours.kernel(transposes).ok(),
                ours: timings.remove(0),
                peers: Vec::new(),
            };
            let peers = entrants.iter().map(|(peer, _)| *peer);
            self.log.record(case, peers.zip(timings));
        }
        Ok(())
    }
}

impl Log<'_> {
    fn skip(&mut self, skip: Skip) {
        (self.progress)(Progress::Skipped(&skip));
        self.results.skipped.push(skip);
    }

    fn has_refused(&self, peer: Peer, element: ElementType) -> bool {
        self.results.skipped.iter().any(|skip| {
            skip.peer == peer && matches!(skip.reason, Error::Unsupported(e) if e == element)
        })
    }

    fn record(&mut self, mut case: Case, peers: impl Iterator<Item = (Peer, Result<Timing>)>) {
        for (peer, timing) in peers {
            let ratio = match (&case.ours, &timing) {
                (Ok(ours), Ok(theirs)) => Some(theirs.seconds / ours.seconds),
                _ => None,
            };
            match timing {
                Err(reason @ Error::Unsupported(_)) => self.skip(Skip { peer, reason }),
                timing => case.peers.push(PeerOutcome {
                    peer,
                    timing,
                    ratio,
                }),
            }
        }
        (self.progress)(Progress::Measured(&case));
        self.results.cases.push(case);
    }
}
