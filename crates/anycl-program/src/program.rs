//! Built programs.

use std::fmt;
use std::sync::Arc;

use anycl_core::{Error, ErrorKind, ProgramSource, Result, Stream};
use anycl_runtime::{self as runtime, Status};
use anycl_source::Prepared;

use crate::opencl;

/// OpenCL C that is built for an engine's device. Clones are cheap.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub stream: Arc<Stream>,
    pub prepared: Prepared,
    pub built: Arc<anycl_core::Program>,
    log: String,
}

impl Program {
    pub(crate) fn build(stream: &Arc<Stream>, prepared: Prepared) -> Result<Self> {
        let source = ProgramSource::new(&prepared.text, &prepared.options);
        let built = opencl(stream)?
            .kernels()
            .build(source, &"a program", |_| Ok(()));
        let (built, ()) = built.map_err(|fault| explain(fault, &prepared))?;
        Ok(Self(Arc::new(Inner {
            stream: Arc::clone(stream),
            log: prepared.mend_log(&built.log),
            prepared,
            built,
        })))
    }

    /// The names of the kernels, sorted.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self.0.built.handle.kernel_names()?)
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
            Error::from(fault).recast(ErrorKind::Build)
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
