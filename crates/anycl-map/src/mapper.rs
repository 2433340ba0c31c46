//! Turns a call into work: checks it, lays its operands out, and cuts its domain into spans.

use std::ops::Range;
use std::sync::Arc;

use anycl_core::{Buffer, Error, ErrorKind, Number, Result, Stream, VectorLayout, cut, refusal};
use anycl_runtime::{Needs, Request};

use crate::call::{Call, Data};
use crate::device::Style;
use crate::domain::Domain;
use crate::input::{Strided, of_vector};
use crate::operands::{self, Operand, Slice};
use crate::output::KernelOutputs;
use crate::reduction::{self, Reduction, SCATTER_SPAN, SPAN, block_len, total_type};
use crate::sites::Sites;
use crate::types::word;
use crate::work::{Bytes, Mode, Work};

/// Runs kernels for one stream, on its own device if it can.
pub struct Mapper(Arc<Sites>);

impl Mapper {
    /// Kernels that `stream` cannot run go to whatever `order` would have chosen after it.
    pub fn new(stream: Arc<Stream>, order: Option<(Request, Needs)>) -> Self {
        Self(Sites::new(stream, order).into())
    }

    /// Uses this style and no other device, so that a test can run the style under a simulator.
    pub fn with_style(stream: Arc<Stream>, style: Style) -> Self {
        let mut sites = Sites::new(stream, None);
        sites.style = Some(style);
        Self(sites.into())
    }

    /// Each kernel that has run elsewhere than on the stream, where, and why.
    pub fn fallbacks(&self) -> Vec<String> {
        self.0.fallbacks()
    }

    /// A new buffer of the elements of a domain. It waits for them.
    pub fn map<T: Number>(&self, domain: Domain, call: Call<'_, T>) -> Result<Buffer<T>> {
        let mut out = self.0.stream.unwritten(domain.range.len())?;
        let all = VectorLayout::new(out.len());
        // SAFETY: the output is new.
        unsafe {
            self.store(
                Mode::Map,
                &domain,
                &call,
                vec![of_vector(out.whole_mut().with(all))],
                true,
            )
        }?;
        Ok(out)
    }

    /// Sets each element of `out` whose index is in the domain, and waits for them.
    pub fn map_into<T: Number>(
        &self,
        domain: Domain,
        call: Call<'_, T>,
        out: &mut Buffer<T>,
    ) -> Result<()> {
        let (name, range, len) = (call.function.name, &domain.range, out.len());
        if range.end > len {
            return Err(Error::invalid(format!(
                "kernel `{name}` cannot write the range {range:?} of an output of {len} elements"
            )));
        }
        let part = VectorLayout::new(range.len()).offset(range.start.min(len));
        // SAFETY: the output is borrowed mutably.
        unsafe {
            self.store(
                Mode::Map,
                &domain,
                &call,
                vec![of_vector(out.whole_mut().with(part))],
                true,
            )
        }
    }

    /// Queues a call whose results go to outputs.
    pub fn queue<'a, T>(
        &self,
        mode: Mode,
        domain: Domain,
        call: Call<'_, T>,
        outputs: impl KernelOutputs<'a>,
    ) -> Result<()> {
        assert!(
            !matches!(mode, Mode::Reduce(_)),
            "a reduction has no outputs"
        );
        let outputs = outputs.destinations()?.into_iter().map(|it| it.0);
        // SAFETY: a destination is its holder's alone to write.
        unsafe { self.store(mode, &domain, &call, outputs.collect(), false) }
    }

    /// # Safety
    /// The outputs must be the caller's to write, with no element twice.
    unsafe fn store<T>(
        &self,
        mode: Mode,
        domain: &Domain,
        call: &Call<'_, T>,
        outputs: Vec<Strided<'_>>,
        waits: bool,
    ) -> Result<()> {
        let (stream, function, all) = (&self.0.stream, &call.function, domain.range.clone());
        operands::check_call(function, mode, domain)?;
        operands::check_outputs(function, mode, domain, &outputs)?;
        if mode == Mode::Scan && all.len() > SPAN {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "a scan takes at most 2^30 elements",
            ));
        }
        let output = |tensor| Operand::new(stream, "the output", tensor, mode.is_in_place());
        let outputs: Vec<_> = outputs.into_iter().map(output).collect::<Result<_>>()?;
        let arguments = operands::arguments(stream, function, &call.arguments)?;
        check_overlaps(&arguments, &outputs)?;

        for span in cut(
            all.clone(),
            if mode == Mode::Scatter {
                SCATTER_SPAN
            } else {
                SPAN
            },
        ) {
            let part = |output| {
                let bytes = Operand::bytes(output, true);
                let each = bytes.layout.cols() / all.len();
                let [start, end] = [span.start, span.end].map(|at| (at - all.start) * each);
                if mode == Mode::Scatter {
                    bytes
                } else {
                    bytes.block(0..1, start..end)
                }
            };
            let parts = outputs.iter().map(part).collect();
            let work = work(call, mode, (domain, span), &arguments, parts);
            // SAFETY: the caller answers for the outputs, and the rest has been checked.
            unsafe { self.0.submit(&work, waits) }?;
        }
        // SAFETY: as the caller promises.
        let back = |output: &Operand<'_>| unsafe { output.transfer(true) };
        outputs.iter().try_for_each(back)
    }

    /// The elements of a domain combined, or `None` if it is empty.
    pub fn reduce<T: Number>(
        &self,
        by: Reduction,
        domain: Domain,
        call: Call<'_, T>,
    ) -> Result<Option<T>> {
        let (stream, function, mode) = (&self.0.stream, &call.function, Mode::Reduce(by));
        stream.forbid_recording()?;
        operands::check_call(function, mode, &domain)?;
        let arguments = operands::arguments(stream, function, &call.arguments)?;
        let (ty, mut totals) = (function.signature.result.widest(), Vec::new());
        for span in cut(domain.range.clone(), SPAN) {
            let (size, count) = (
                total_type(ty).bytes(),
                span.len().div_ceil(block_len(span.len())),
            );
            let mut blocks = stream.unwritten::<u8>(size * count)?;
            let work = work(
                &call,
                mode,
                (&domain, span),
                &arguments,
                vec![*blocks.whole_mut()],
            );
            // SAFETY: the output is new, and the inputs have been checked.
            unsafe { self.0.submit(&work, true) }?;
            let blocks = Vec::from_iter(blocks.to_vec()?.chunks(size).map(word));
            totals.extend(by.totals(ty, &blocks));
        }
        Ok(by.totals(ty, &totals).map(reduction::element))
    }
}

fn work<'a, T>(
    call: &Call<'_, T>,
    mode: Mode,
    (domain, range): (&Domain, Range<usize>),
    arguments: &'a [Data<Slice<'_>>],
    outputs: Vec<Bytes<'a>>,
) -> Work<'a> {
    let arguments = arguments.iter().map(|argument| match argument {
        Data::Value(bits) => Data::Value(bits.clone()),
        Data::Slice(slice, decode) => Data::Slice(slice.bytes(), *decode),
    });
    Work {
        function: Arc::clone(&call.function),
        mode,
        domain: Domain {
            range,
            ..domain.clone()
        },
        arguments: arguments.collect(),
        outputs,
    }
}

/// Rust's borrows keep operands apart, unless other code has put two buffers over the same memory.
fn check_overlaps(arguments: &[Data<Slice<'_>>], outputs: &[Operand<'_>]) -> Result<()> {
    for (at, output) in outputs.iter().map(Operand::extent).enumerate() {
        let meets =
            |it: &Data<Slice<'_>>| matches!(it, Data::Slice(x, _) if output.meets(&x.bytes()));
        if arguments.iter().any(meets) {
            return Err(refusal("an input"));
        }
        if outputs[..at]
            .iter()
            .any(|other| output.meets(&other.extent()))
        {
            return Err(refusal("another output"));
        }
    }
    Ok(())
}
