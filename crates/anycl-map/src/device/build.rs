//! Builds a traced program, unless the device would run it wrongly.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use anycl_core::{Error, ErrorKind, Kernel, ProgramSource, Result, Stream};
use anycl_runtime::Version;

use super::probe::{self, cannot_build};
use super::source::{ENTRY, Source, Style};
use crate::reduction::LANES;
use crate::trace::Origin;
use crate::types::Kind;

/// Makes `/` and `sqrt` of `f32` agree with the host. A driver that cannot do so refuses it.
const EXACT: &str = "-w -cl-fp32-correctly-rounded-divide-sqrt";
/// The levels of nesting that are left for the entry point and the built-in functions.
const SPARE_LEVELS: u32 = 16;

pub(super) struct Built {
    pub kernel: Kernel,
    /// What the function takes after its index.
    pub parameters: Vec<Kind>,
    /// The width of the rows into which it divides its index.
    pub width: Option<Origin>,
    /// The statements in its text, and whether any of them is a loop.
    pub statements: usize,
    pub loops: bool,
    /// The bits of an `f32`: the time of its last run, as a share of the estimate.
    pub share: AtomicU32,
}

impl Built {
    /// The error completes "the device ...".
    pub fn new(stream: &Arc<Stream>, name: &str, source: Source, style: Style) -> Result<Self> {
        let executor = stream.executor().expect("a build is for a device");
        let (target, text) = (executor.target(), &source.program.text);
        let (profile, quirks) = (&target.profile, target.quirks);
        let refuse = |why| Err(Error::new(ErrorKind::Unsupported, why));
        if source.program.fp64 && !profile.fp64 {
            return refuse("has no f64");
        }
        if source.program.int64 && !profile.int64 {
            return refuse("has no 64-bit integers");
        }
        // The driver's compiler has been seen to make two levels of each.
        if (quirks.nesting_limit).is_some_and(|limit| 2 * source.depth + SPARE_LEVELS > limit) {
            return refuse("cannot nest so many conditions, loops and early returns");
        }
        probe::check(stream, &source.program.operations)?;
        let choices: &[&str] = match profile.c_version >= Version::new(1, 2) {
            _ if quirks.misreads_optimised_code => &[ProgramSource::UNOPTIMISED],
            true => &[EXACT, ProgramSource::QUIET],
            false => &[ProgramSource::QUIET],
        };
        let build = |options| -> Result<_> {
            tracing::debug!("kernel `{name}` has the options {options:?} and this text:\n{text}");
            let source = ProgramSource::new(text, options);
            Ok((executor.kernels()).build(source, &name, |program| program.kernel(ENTRY))?)
        };
        let (program, handle) = (choices[1..].iter())
            .fold(build(choices[0]), |built, next| match built {
                // A shortage is no reason for less exact options.
                Err(why) if !why.is_shortage() => build(next),
                built => built,
            })
            .map_err(cannot_build)?;
        program.save();
        let items = match style {
            Style::Parallel => {
                1 << (handle.max_work_group().min(target.max_items()))
                    .clamp(1, LANES)
                    .ilog2()
            }
            Style::Serial => 1,
        };
        Ok(Self {
            kernel: Kernel::new(program, handle, items),
            parameters: source.parameters,
            width: source.program.width,
            statements: source.statements,
            loops: source.loops,
            share: AtomicU32::new(1f32.to_bits()),
        })
    }
}
