//! One kernel of a program.

use std::fmt;
use std::sync::Arc;

use anycl_core::{Error, ErrorKind, Result};
use anycl_runtime::{self as runtime, Status};
use anycl_source::Param;

use crate::Program;
use crate::work_group::Limits;

/// A kernel of a [`Program`]. Threads may share it: each launch has arguments of its own.
pub struct Kernel {
    pub(crate) program: Program,
    pub(crate) name: String,
    /// `None` where only the driver's compiler can read them.
    params: Option<Vec<Param>>,
    pub(crate) arg_count: usize,
    pub(crate) limits: Limits,
    /// The local memory that arguments may add to the kernel's own.
    pub(crate) local_room: u64,
    pub(crate) built: anycl_core::Kernel,
}

/// A kernel's parameters, if they could be read from its source.
pub fn params(kernel: &Kernel) -> Option<&[Param]> {
    kernel.params.as_deref()
}

/// Fails unless a kernel takes this many arguments.
pub fn check_count(kernel: &Kernel, given: usize) -> Result<()> {
    let Kernel {
        name, arg_count, ..
    } = kernel;
    if given == *arg_count {
        return Ok(());
    }
    let names = params(kernel).map_or(String::new(), |params| {
        let each = params.iter().map(|p| format!("{} {}", p.type_name, p.name));
        format!(" ({})", Vec::from_iter(each).join(", "))
    });
    let plural = if *arg_count == 1 { "" } else { "s" };
    Err(Error::invalid(format!(
        "the kernel {name} takes {arg_count} argument{plural}{names}, not {given}"
    )))
}

impl Program {
    /// The kernel with this name. The error for any other name lists those that exist.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let built = &self.0.built;
        let kernel = built
            .handle
            .kernel(name)
            .map_err(|fault| match fault.status() {
                Some(Status::INVALID_KERNEL_NAME) => self.unknown(name),
                _ => fault.into(),
            })?;
        built.save();
        Kernel::new(self, kernel)
    }

    fn unknown(&self, name: &str) -> Error {
        let mut dropped = self.0.prepared.dropped.iter();
        if let Some(kernel) = dropped.find(|kernel| kernel.name == name) {
            let why = format!("the device has no {} type", kernel.scalar);
            let message = format!("the kernel {name} was left out: {why}");
            return Error::new(ErrorKind::Unsupported, message);
        }
        let others = match self.kernel_names() {
            Ok(names) if names.is_empty() => "nor any other".to_owned(),
            Ok(names) => format!("only {}", names.join(", ")),
            Err(error) => format!("and the others cannot be listed: {error}"),
        };
        Error::invalid(format!(
            "the program has no kernel named {name:?}, {others}"
        ))
    }
}

impl Kernel {
    fn new(program: &Program, handle: runtime::Kernel) -> Result<Self> {
        let target = crate::opencl(&program.0.stream)?.target();
        let profile = &target.profile;
        let (name, arg_count) = (handle.name().to_owned(), handle.arg_count());
        let params = (program.0.prepared.kernel(&name)).and_then(|kernel| kernel.params.clone());
        let sure = handle.max_work_group().max(1);
        let along = |axis: usize| profile.max_work_items.get(axis).copied().unwrap_or(1);
        Ok(Self {
            program: program.clone(),
            name,
            params: params.filter(|params| params.len() == arg_count),
            arg_count,
            limits: Limits {
                required: handle.required_work_group()?,
                sure,
                most: match target.quirks.understates_work_group {
                    true => profile.max_work_group,
                    false => sure,
                },
                along: [0, 1, 2].map(along),
                multiple: handle.preferred_multiple()?.max(1),
                units: profile.compute_units.max(1) as usize,
            },
            local_room: profile.local_memory.saturating_sub(handle.local_memory()),
            built: anycl_core::Kernel::new(Arc::clone(&program.0.built), handle, 0),
        })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({})", self.name)
    }
}
