//! Tests kernels against the host before their first use, and remembers the verdict on disk.

use std::sync::Arc;

use anycl_kernels::Generated;
use anycl_runtime::Queue;

use crate::kernel_cache::broken;
use crate::{Buffer, ElementType, Error, ErrorKind, Result, Stream};

/// Names the verdicts on disk. Change it with the tests.
const VERDICT: &str = "verdict 1";
/// Names the marks of kernels whose result once could not be read.
const SUSPECT: &str = "suspect";

/// Why a self-test's result is not right.
pub enum SelfTestFailure {
    /// It holds this.
    Wrong(String),
    /// The uploads worked, so the kernels may have broken the context.
    Unreadable(Error),
}

impl SelfTestFailure {
    /// What is wrong with a buffer of floats, called `name`, that should hold `expected`.
    pub fn find(
        (buffer, element): (&Buffer<u8>, ElementType),
        name: &dyn std::fmt::Display,
        expected: &[f64],
    ) -> Result<Option<Self>> {
        let found = match buffer.to_vec() {
            Err(error) if error.kind() == ErrorKind::Driver => {
                return Ok(Some(Self::Unreadable(error)));
            }
            bytes => element.decode(&bytes?),
        };
        let wrong = (0..expected.len()).find(|&at| found[at] != expected[at]);
        Ok(wrong.map(|at| {
            let (found, expected) = (found[at], expected[at]);
            Self::Wrong(format!(
                "element {at} of the buffer of {name} is {found}, not {expected}"
            ))
        }))
    }
}

impl Stream {
    /// Builds some kernels of this OpenCL stream, and runs `test` unless the disk has a verdict.
    ///
    /// The test gets a stream of its own, because this one may be waiting for the caller, or
    /// recording.
    pub fn self_test<K: Generated>(
        &self,
        specs: &[K],
        test: impl FnOnce(&Arc<Self>) -> Result<Option<SelfTestFailure>>,
    ) -> Result<()> {
        let executor = self.opencl();
        let (cache, disk) = (executor.kernels(), executor.kernels().disk());
        let key = cache.key(VERDICT, specs)?;
        let known = disk.get(&key);
        let wrong = |why: &str| broken(format!("it failed its self-check: {why}"));
        if let Some(why) = known.as_ref().filter(|why| !why.is_empty()) {
            return Err(wrong(&String::from_utf8_lossy(why)));
        }
        let kernels = specs.iter().map(|spec| cache.kernel(spec));
        let kernels = kernels.collect::<Result<Vec<_>>>()?;
        let _alone = executor.target().quirks.lock_first_calls();
        if known.is_none() {
            let why = match test(&self.beside(Queue::new(executor.queue().context())?))? {
                None => String::new(),
                Some(SelfTestFailure::Wrong(why)) => why,
                // Once may be chance. After a second time, later processes are spared.
                Some(SelfTestFailure::Unreadable(error)) => {
                    let mark = cache.key(SUSPECT, specs)?;
                    if disk.get(&mark).is_none() {
                        disk.put(&mark, &[]);
                        return Err(error);
                    }
                    error.to_string()
                }
            };
            disk.put(&key, why.as_bytes());
            if !why.is_empty() {
                return Err(wrong(&why));
            }
        }
        kernels.iter().for_each(|kernel| kernel.program.save());
        Ok(())
    }
}
