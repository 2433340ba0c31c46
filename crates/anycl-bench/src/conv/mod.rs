//! Times convolutions beside CLBlast's. Each result is verified as the product that it amounts to.

mod layer;
mod ours;

use std::time::Duration;

use anycl::{Element, ElementType, Engine, bf16, f16};

use crate::contestant::{Contestant, Operands, RawOperands, zeros};
use crate::error::Result;
use crate::peers::{Clblast, Convolver, Way};
use crate::race::{Pace, race};
use crate::{Data, Error, Timing, Transposes, opencl_device};
pub use layer::Layer;
use ours::Ours;

/// A way to convolve with CLBlast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// Its convgemm.
    Convgemm,
    /// Its im2col and then its GEMM: image by image or for the whole batch, whichever is faster.
    Im2col,
}

/// What to measure: every type with every batch size and every layer.
#[derive(Clone, Debug)]
pub struct Suite {
    /// The types of the weights, the input and the output.
    pub types: Vec<ElementType>,
    /// The batch sizes. None may be zero.
    pub batches: Vec<usize>,
    /// The layers.
    pub layers: Vec<Layer>,
    /// What to compare with.
    pub peers: Vec<Peer>,
    /// The time to spend in timed calls for each case. A contestant that has used as much alone is
    /// called no more.
    pub time: Duration,
}

/// One layer, measured in every way.
#[derive(Debug)]
pub struct Case {
    /// The type.
    pub element: ElementType,
    /// The batch size.
    pub batch: usize,
    /// The layer.
    pub layer: Layer,
    /// anycl's outcome.
    pub ours: Result<Timing>,
    /// The outcome of each peer that offers the type.
    pub peers: Vec<(Peer, Result<Timing>)>,
}

/// News from a running suite.
#[derive(Debug)]
pub enum Progress {
    /// CLBlast was passed over, altogether or for one type.
    Skipped(Error),
    /// A case was measured. They come by type, then batch size, then layer.
    Measured(Case),
}

impl Suite {
    /// Measures every case. A library that fails in one is recorded there, and the run goes on;
    /// the run itself fails only if operands cannot be allocated.
    pub fn run(&self, engine: &Engine, progress: &mut dyn FnMut(Progress)) -> Result<()> {
        let open = || match opencl_device(engine) {
            Some(device) => Clblast::open(device),
            None => Err(Error::Unavailable(
                "it is compared only on an OpenCL device".into(),
            )),
        };
        let clblast = (!self.peers.is_empty()).then(open).transpose();
        let clblast = clblast.unwrap_or_else(|reason| {
            progress(Progress::Skipped(reason));
            None
        });
        for &element in &self.types {
            let measure = match element {
                ElementType::F16 => Self::measure::<f16>,
                ElementType::Bf16 => Self::measure::<bf16>,
                ElementType::F32 => Self::measure::<f32>,
                ElementType::F64 => Self::measure::<f64>,
                other => return Err(Error::Unsupported(other)),
            };
            let mut clblast = clblast.as_ref();
            for &batch in &self.batches {
                for &layer in &self.layers {
                    let mut case = measure(self, engine, clblast, layer, batch)?;
                    let refused = |(_, timing): &(_, Result<Timing>)| {
                        matches!(timing, Err(Error::Unsupported(_)))
                    };
                    if case.peers.iter().any(refused) {
                        progress(Progress::Skipped(Error::Unsupported(element)));
                        (clblast, case.peers) = (None, Vec::new());
                    }
                    progress(Progress::Measured(case));
                }
            }
        }
        Ok(())
    }

    fn measure<T: Element>(
        &self,
        engine: &Engine,
        clblast: Option<&Clblast>,
        layer: Layer,
        batch: usize,
    ) -> Result<Case> {
        let shape = layer.shape(batch);
        let [a_len, b_len, c_len] =
            (shape.lengths(size_of::<T>())).ok_or(Error::TooLarge(shape))?;
        let (mut a, mut b) = (zeros::<T>(a_len, shape)?, zeros(b_len, shape)?);
        let mut images = zeros(layer.image_len().saturating_mul(batch), shape)?;
        Data::Uniform.fill(&mut a, 0);
        Data::Uniform.fill(&mut images, 1);
        let mut ours = Ours::new(engine, layer, &a, &images)?;
        layer.unfold(&images, &mut b);
        let product = Operands { shape, a, b, c_len };

        let operands = RawOperands {
            b: bytemuck::cast_slice(&images),
            ..product.raw()
        };
        let (mut entrants, mut outcomes) = (Vec::new(), Vec::new());
        for (&peer, clblast) in self.peers.iter().zip(clblast.iter().cycle()) {
            let ways: &[Way] = match peer {
                Peer::Convgemm => &[Way::Convgemm],
                Peer::Im2col if batch == 1 => &[Way::EachImage],
                Peer::Im2col => &[Way::EachImage, Way::WholeBatch],
            };
            for &way in ways {
                match Convolver::new(clblast, way, layer, batch, operands) {
                    Ok(entrant) => entrants.push((peer, entrant)),
                    Err(error) => outcomes.push((peer, Err(error))),
                }
            }
        }
        let mut contestants: Vec<&mut dyn Contestant> = vec![&mut ours];
        contestants.extend(entrants.iter_mut().map(|(_, x)| x as &mut dyn Contestant));
        let pace = Pace {
            time: self.time,
            rival_threads: false,
            patience: self.time,
        };
        let (nn, mut host_c) = (Transposes::default(), product.blank_c()?);
        let mut timings = race(contestants, nn, &product.reference(nn), &mut host_c, pace);
        let ours = timings.remove(0);
        outcomes.extend(entrants.iter().map(|&(peer, _)| peer).zip(timings));

        // Each peer keeps its fastest way that gave the right result.
        let seconds = |timing: &Result<Timing>| timing.as_ref().map_or(f64::MAX, |x| x.seconds);
        let place = |peer| self.peers.iter().position(|&other| other == peer);
        outcomes.sort_by(|x, y| {
            (place(x.0).cmp(&place(y.0))).then(seconds(&x.1).total_cmp(&seconds(&y.1)))
        });
        outcomes.dedup_by_key(|&mut (peer, _)| peer);
        Ok(Case {
            element: T::TYPE,
            batch,
            layer,
            ours,
            peers: outcomes,
        })
    }
}
