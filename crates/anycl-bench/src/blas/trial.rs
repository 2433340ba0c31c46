//! Verifies and times one routine at one size. Both libraries use the same queue and buffers.

use std::time::Duration;

use anycl::{Buffer, Engine, Field};
use anycl_core::{narrow, widen};

use super::ceilings::Ceiling;
use super::check::{Number, Reading, Readings, factors};
use super::operand::Operand;
use super::table::Routine;
use crate::error::Result;
use crate::peers::{Call, Clblast};
use crate::race::{Pace, alternate};
use crate::{Error, Timing, median};

/// The buffers of a case.
pub struct Memory<T: Field> {
    pub operands: Vec<Buffer<T>>,
    /// A real result, and room for the imaginary part that CLBlast expects beside it.
    pub real: Buffer<T::Magnitude>,
    pub index: Buffer<u32>,
}

pub struct Trial<'a, T: Field> {
    engine: &'a Engine,
    routine: Routine<T>,
    size: usize,
    operands: Vec<Operand>,
    memory: Memory<T>,
}

/// What a race found, if anycl's routine worked.
pub struct Outcome {
    pub ours: Timing,
    /// CLBlast's, if it offers the routine.
    pub clblast: Option<Result<Timing>>,
    /// The rate of the fastest ceiling.
    pub ceiling: Option<f64>,
}

impl<'a, T: Field> Trial<'a, T> {
    pub fn race(
        mut self,
        clblast: Option<&Clblast>,
        ceilings: &mut [Ceiling<'_>],
        time: Duration,
    ) -> Result<Outcome> {
        let peer = clblast.zip(self.routine.clblast);
        let peer =
            peer.and_then(|(library, (symbol, _))| Call::find::<T>(library, symbol, self.engine));
        // The first call builds kernels, and is the one that is verified: later ones change their inputs.
        let our_error = self.verify(None)?;
        let their_error = peer.as_ref().map(|call| self.verify(Some(call)));
        let their_error = their_error.filter(|error| !matches!(error, Err(Error::Unsupported(_))));
        let calls = match their_error {
            Some(Ok(_)) => vec![None, peer.as_ref()],
            _ => vec![None],
        };
        let mut lanes = Vec::from_iter((0..calls.len() + ceilings.len()).map(|_| Ok(Vec::new())));
        let mut call = |lane: usize| match calls.get(lane) {
            Some(&call) => self.call(call),
            None => (ceilings[lane - calls.len()].call)(),
        };
        let pace = Pace {
            time,
            rival_threads: false,
            patience: 4 * time,
        };
        alternate(&mut lanes, &mut call, pace);
        let mut lanes = lanes.into_iter();
        let mut seconds = || Ok(median(&mut lanes.next().expect("each has a lane")?));
        let mut timing = |relative_error| {
            seconds().map(|seconds| Timing {
                seconds,
                relative_error,
            })
        };
        let (ours, clblast) = (
            timing(our_error)?,
            their_error.map(|error| error.and_then(timing)),
        );
        let rates = ceilings
            .iter()
            .map(|ceiling| Ok(ceiling.work.rate(seconds()?)));
        let ceiling = rates
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .reduce(f64::max);
        Ok(Outcome {
            ours,
            clblast,
            ceiling,
        })
    }

    pub fn into_ceiling(mut self) -> Result<Ceiling<'a>> {
        self.verify(None)?;
        let work = self.routine.work_at(self.size);
        let call = Box::new(move || self.call(None));
        Ok(Ceiling { work, call })
    }

    pub fn new(engine: &'a Engine, routine: Routine<T>, size: usize) -> Result<Self> {
        let largest = routine.kind.largest();
        if size > largest {
            return Err(Error::Unavailable(format!(
                "the size may be at most {largest}"
            )));
        }
        let operands = (routine.operands)(size);
        let buffers = operands.iter().map(|operand| engine.buffer(operand.len));
        let memory = Memory {
            operands: buffers.collect::<anycl::Result<_>>()?,
            real: engine.buffer(2)?,
            index: engine.buffer(4)?,
        };
        Ok(Self {
            engine,
            routine,
            size,
            operands,
            memory,
        })
    }

    /// One whole call of anycl, or else of CLBlast. This is what gets timed.
    fn call(&mut self, peer: Option<&Call>) -> Result<()> {
        match peer.zip(self.routine.clblast) {
            Some((call, (_, theirs))) => theirs(call, self.size, &self.memory)?,
            None => (self.routine.ours)(self.engine, self.size, &mut self.memory)?,
        }
        Ok(self.engine.finish()?)
    }

    /// Makes a call on fresh operands, and gives its relative error.
    fn verify(&mut self, peer: Option<&Call>) -> Result<f64> {
        for (position, operand) in self.operands.iter().enumerate() {
            operand.write(position, &mut self.memory.operands[position])?;
        }
        self.memory.real.write(0, &[narrow(f64::NAN.into())])?;
        self.memory.index.write(0, &[u32::MAX])?;
        self.call(peer)?;
        let pairs = self.operands.iter().zip(&self.memory.operands).enumerate();
        let readings = Readings {
            operands: pairs
                .map(|(at, (operand, buffer))| Reading::new(operand, at, buffer))
                .collect(),
            factors: factors::<T>().map(Number::from),
            real: widen(self.memory.real.to_vec()?[0]).into(),
            index: self.memory.index.to_vec()?[0] as usize,
        };
        let Routine {
            equations,
            equation,
            ..
        } = self.routine;
        readings.verify::<T::Magnitude>(equations(self.size), &|readings, at| {
            equation(self.size, readings, at)
        })
    }
}
