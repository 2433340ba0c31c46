//! Builds a kernel, or loads it from the cache on disk.

use anycl_blas::{Error, ErrorKind, error};
use anycl_runtime::{Cache, Kernel, Key, Program, Queue, Quirks, Status, Version};

use super::probe;
use super::source::{ENTRY, Source};
use crate::trace::Origin;
use crate::types::Kind;

/// Warnings about generated code help nobody, and some drivers print them.
const QUIET: &str = "-w";
/// Makes `/` and `sqrt` of `f32` agree with the host. A driver that cannot do so refuses it.
const EXACT: &str = "-w -cl-fp32-correctly-rounded-divide-sqrt";
const UNOPTIMISED: &str = "-w -cl-opt-disable";
/// The levels of nesting that are left for the entry point and the built-in functions.
const SPARE_LEVELS: u32 = 16;

pub(super) struct Built {
    pub kernel: Kernel,
    /// What the function takes after its index.
    pub parameters: Vec<Kind>,
    /// The width of the rows into which it divides its index.
    pub width: Option<Origin>,
    /// Whether it has yet to be launched.
    pub fresh: bool,
    /// A program that the cache does not have yet.
    unsaved: Option<(Key, Program)>,
}

impl Built {
    /// The error completes "the device ...".
    pub fn new(queue: &Queue, cache: &Cache, source: Source) -> Result<Self, Error> {
        let context = queue.context();
        let profile = context.device().profile();
        let lacks = |what| Err(error(ErrorKind::Unsupported, format!("has no {what}")));
        if source.program.fp64 && !profile.fp64 {
            return lacks("f64");
        }
        if source.program.int64 && !profile.int64 {
            return lacks("64-bit integers");
        }
        let quirks = Quirks::of(profile);
        // The driver's compiler has been seen to make two levels of each.
        if (quirks.nesting_limit).is_some_and(|limit| 2 * source.depth + SPARE_LEVELS > limit) {
            let why = "cannot nest so many conditions, loops and early returns";
            return Err(error(ErrorKind::Unsupported, why));
        }
        probe::check(queue, cache, &source.program.operations)?;
        let choices: &[&str] = match profile.c_version >= Version::new(1, 2) {
            _ if quirks.misreads_optimised_code => &[UNOPTIMISED],
            true => &[EXACT, QUIET],
            false => &[QUIET],
        };
        let text = &source.program.text;
        let key = |options| Key::new(profile, &["binary", options, text]);
        let load = |options: &&'static str| {
            let program = Program::kept(context, cache, &key(*options), options)?;
            program.kernel(ENTRY).ok()
        };
        let build = |options: &'static str| {
            tracing::debug!("building with {options:?}:\n{text}");
            let program = Program::build(context, text, options)?;
            let worthwhile = cache.folder().is_some() && !quirks.slow_binaries;
            Ok((
                program.kernel(ENTRY)?,
                worthwhile.then(|| (key(options), program)),
            ))
        };
        let (kernel, unsaved) = match choices.iter().find_map(load) {
            Some(kernel) => (kernel, None),
            None => (choices[1..].iter())
                .fold(build(choices[0]), |built, next| match built {
                    // A shortage is no reason for less exact options, which would then be cached.
                    Err(why) if !is_shortage(&why) => build(next),
                    built => built,
                })
                .map_err(cannot_build)?,
        };
        Ok(Self {
            kernel,
            parameters: source.parameters,
            width: source.program.width,
            fresh: true,
            unsaved,
        })
    }

    /// Notes a launch, and caches the binary.
    pub fn launched(&mut self, cache: &Cache) {
        self.fresh = false;
        if let Some((key, program)) = self.unsaved.take() {
            program.keep(cache, &key);
        }
    }
}

/// The error completes "the device ...".
pub(super) fn cannot_build(why: anycl_runtime::Error) -> Error {
    let kind = match is_shortage(&why) {
        true => ErrorKind::OutOfMemory,
        false => ErrorKind::Driver,
    };
    error(kind, format!("cannot build it: {why}"))
}

fn is_shortage(error: &anycl_runtime::Error) -> bool {
    error.status().is_some_and(Status::is_shortage)
}
