//! Built programs.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use anycl_blas::{Backend, Error, ErrorKind, Result, error, recast};
use anycl_runtime::{self as runtime, Key, Quirks, Status};
use anycl_source::Prepared;

use crate::{Kernel, invalid, opencl};

/// OpenCL C that is built for an engine's device. Clones are cheap.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub backend: Backend,
    pub prepared: Prepared,
    built: runtime::Program,
    log: String,
    /// The keys of the binary and the log, until the cache has them.
    unsaved: Mutex<Option<[Key; 2]>>,
}

impl Program {
    pub(crate) fn build(backend: &Backend, prepared: Prepared) -> Result<Self> {
        let (queue, cache) = opencl(backend)?;
        let (context, profile) = (queue.context(), queue.context().device().profile());
        let (text, options, quirks) = (&prepared.text, &prepared.options, Quirks::of(profile));
        let keys = ["program", "log"].map(|what| Key::new(profile, &[what, options, text]));
        let load = || {
            let log = String::from_utf8(cache.get(&keys[1])?).ok()?;
            Some((
                runtime::Program::kept(context, cache, &keys[0], options)?,
                log,
            ))
        };
        let _alone = quirks.lock_first_calls();
        let ((built, log), unsaved) = match load() {
            Some(loaded) => (loaded, None),
            None => {
                let built = runtime::Program::build(context, text, options)
                    .map_err(|fault| explain(fault, &prepared))?;
                let (log, worthwhile) = (built.log(), !quirks.slow_binaries);
                ((built, log), worthwhile.then_some(keys))
            }
        };
        Ok(Self(Arc::new(Inner {
            backend: backend.clone(),
            log: prepared.mend_log(&log),
            prepared,
            built,
            unsaved: Mutex::new(unsaved),
        })))
    }

    /// Puts the binary and the log in the cache, once a kernel has been made.
    fn save(&self) -> Result<()> {
        let Inner { built, unsaved, .. } = &*self.0;
        let keys = unsaved
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        let cache = opencl(&self.0.backend)?.1;
        if let Some([binary, log]) = keys.filter(|_| cache.folder().is_some()) {
            built.keep(cache, &binary);
            cache.put(&log, built.log().as_bytes());
        }
        Ok(())
    }

    /// The kernel with this name. The error for any other name lists those that exist.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let kernel = self
            .0
            .built
            .kernel(name)
            .map_err(|fault| match fault.status() {
                Some(Status::INVALID_KERNEL_NAME) => self.unknown(name),
                _ => fault.into(),
            })?;
        self.save()?;
        Kernel::new(self, kernel)
    }

    fn unknown(&self, name: &str) -> Error {
        let mut dropped = self.0.prepared.dropped.iter();
        if let Some(kernel) = dropped.find(|kernel| kernel.name == name) {
            let why = format!("the device has no {} type", kernel.scalar);
            let message = format!("the kernel {name} was left out: {why}");
            return error(ErrorKind::Unsupported, message);
        }
        let others = match self.kernel_names() {
            Ok(names) if names.is_empty() => "nor any other".to_owned(),
            Ok(names) => format!("only {}", names.join(", ")),
            Err(error) => format!("and the others cannot be listed: {error}"),
        };
        invalid(format!(
            "the program has no kernel named {name:?}, {others}"
        ))
    }

    /// The names of the kernels, sorted.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self.0.built.kernel_names()?)
    }

    /// What the compiler said, such as its warnings. It is often empty.
    pub fn log(&self) -> &str {
        &self.0.log
    }
}

/// A failed build, with the log in the user's own files and lines.
fn explain(mut fault: runtime::Error, prepared: &Prepared) -> Error {
    if let runtime::Error::Build { log, .. } = &mut fault {
        *log = prepared.mend_log(log);
    }
    match fault.status() {
        Some(Status::BUILD_PROGRAM_FAILURE | Status::INVALID_BUILD_OPTIONS) => {
            recast(fault.into(), ErrorKind::Build)
        }
        _ => fault.into(),
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.0.prepared.kernels.iter().map(|kernel| &kernel.name);
        write!(f, "Program({:?})", Vec::from_iter(names))
    }
}
