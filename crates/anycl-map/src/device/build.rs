//! Builds a traced program, unless the device would run it wrongly.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use anycl_core::{Error, ErrorKind, Kernel, ProgramSource, Result, Stream};
use anycl_runtime::{Program, Version};

use super::probe::{self, cannot_build};
use super::source::{Source, Style, Variant};
use crate::reduction::LANES;
use crate::work::Mode;

/// Makes `/` and `sqrt` of `f32` agree with the host. A driver that cannot do so refuses it.
const EXACT: &str = "-w -cl-fp32-correctly-rounded-divide-sqrt";
/// The levels of nesting that are left for the entry point and the built-in functions.
const SPARE_LEVELS: u32 = 16;
/// The most work-items in a work-group, where each takes a whole chunk.
const MAX_CHUNK_ITEMS: usize = 32;

pub(super) struct Built {
    pub kernel: Kernel,
    /// Those of `sums.cl` that follow it, in the order of that file.
    pub passes: Vec<Kernel>,
    /// The bits of an `f32`: the time of its last run, as a share of the estimate. It is 0 until then.
    pub share: AtomicU32,
}

impl Built {
    /// The error completes "the device ...".
    pub fn new(
        stream: &Arc<Stream>,
        name: &str,
        source: &Source,
        variant: &Variant,
    ) -> Result<Self> {
        let executor = stream.executor().expect("a build is for a device");
        let (target, text) = (executor.target(), &source.text(variant));
        let (profile, quirks) = (&target.profile, target.quirks);
        let refuse = |why| Err(Error::new(ErrorKind::Unsupported, why));
        if let Some(why) = source.program.refusal {
            return refuse(why);
        }
        if source.program.fp64 && !profile.fp64 {
            return refuse("has no f64");
        }
        if source.program.int64 && !profile.int64 {
            return refuse("has no 64-bit integers");
        }
        // The driver's compiler has been seen to make two levels of each. Clover also makes one of
        // each condition in an arm or after a jump, even where they only follow each other.
        let levels = (2 * source.depth).max(source.program.longest_chain);
        if (quirks.nesting_limit).is_some_and(|limit| levels + SPARE_LEVELS > limit) {
            return refuse("cannot nest so many conditions, loops and early returns");
        }
        probe::check(stream, &source.program.operations)?;
        let choices: &[&str] = match profile.c_version >= Version::new(1, 2) {
            _ if quirks.misreads_optimised_code => &[ProgramSource::UNOPTIMISED],
            true => &[EXACT, ProgramSource::QUIET],
            false => &[ProgramSource::QUIET],
        };
        let names: &[&str] = match source.key.mode {
            Mode::Scatter if source.key.has_chunks() => &["anycl_kernel", "anycl_merge"],
            Mode::Scan => &["anycl_kernel", "anycl_scan", "anycl_carry"],
            _ => &["anycl_kernel"],
        };
        let open = |program: &Program| -> anycl_runtime::Result<Vec<_>> {
            names.iter().map(|name| program.kernel(name)).collect()
        };
        let build = |options| -> Result<_> {
            tracing::debug!("kernel `{name}` has the options {options:?} and this text:\n{text}");
            let source = ProgramSource::new(text, options);
            Ok((executor.kernels()).build(source, &name, open)?)
        };
        let (program, handles) = (choices[1..].iter())
            .fold(build(choices[0]), |built, next| match built {
                // A shortage is no reason for less exact options.
                Err(why) if !why.is_shortage() => build(next),
                built => built,
            })
            .map_err(cannot_build)?;
        program.save();
        let mut kernels = handles.into_iter().zip(names).map(|(handle, &name)| {
            let most = match source.key.style {
                Style::Serial => 1,
                Style::Parallel if source.key.has_chunks() && name != "anycl_carry" => {
                    MAX_CHUNK_ITEMS
                }
                Style::Parallel => LANES,
            };
            let items = (handle.max_work_group().min(target.max_items())).clamp(1, most);
            Kernel::new(Arc::clone(&program), handle, 1 << items.ilog2())
        });
        Ok(Self {
            kernel: kernels.next().expect("there is an entry point"),
            passes: kernels.collect(),
            share: AtomicU32::new(0),
        })
    }
}
