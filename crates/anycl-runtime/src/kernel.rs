//! Kernels and their arguments.

use std::ffi::c_void;

use anycl_driver::{KernelId, info, sys};

use crate::program::c_string;
use crate::{Context, Error, Mem, Program, Result};

/// One argument of a launch.
#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    /// A `__global` or `__constant` pointer.
    Mem(Mem<'a>),
    /// An `int`.
    I32(i32),
    /// A `uint`.
    U32(u32),
    /// A `ulong`.
    U64(u64),
    /// A `float`.
    F32(f32),
    /// A `double`.
    F64(f64),
    /// Any other value.
    Bytes(&'a [u8]),
    /// A `__local` pointer to this many bytes.
    Local(usize),
}

impl Arg<'_> {
    /// The size and address that `clSetKernelArg` takes.
    fn bytes(&self) -> (usize, *const c_void) {
        fn of<T>(value: &T) -> (usize, *const c_void) {
            (size_of::<T>(), std::ptr::from_ref(value).cast())
        }
        match self {
            Self::Mem(mem) => of(&mem.allocation.id),
            Self::I32(value) => of(value),
            Self::U32(value) => of(value),
            Self::U64(value) => of(value),
            Self::F32(value) => of(value),
            Self::F64(value) => of(value),
            Self::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Self::Local(bytes) => (*bytes, std::ptr::null()),
        }
    }
}

/// An instance of a kernel.
///
/// OpenCL keeps arguments inside the kernel object, so a launch borrows it mutably. Threads that
/// launch at once each take their own from [`Program::kernel`].
#[derive(Debug)]
pub struct Kernel {
    id: KernelId,
    program: Program,
    name: String,
    arg_count: u32,
    max_work_group: usize,
    local_memory: u64,
}

impl Kernel {
    pub(crate) fn new(program: &Program, name: &str) -> Result<Self> {
        let (api, device) = (program.context().api(), program.context().device());
        let c_name = c_string(name, "the kernel's name")?;
        // SAFETY: the program is alive and built, and the name is a C string.
        let id = device.create("clCreateKernel", name, |status| unsafe {
            (api.clCreateKernel)(program.id(), c_name.as_ptr(), status)
        })?;
        // Owned from here on, so that a failed query releases it.
        let mut kernel = Self {
            id,
            program: program.clone(),
            name: name.to_owned(),
            arg_count: 0,
            max_work_group: 0,
            local_memory: 0,
        };
        // SAFETY: the kernel is alive, and `info` gives valid destinations.
        kernel.arg_count = info::scalar(|n, value, size| unsafe {
            (api.clGetKernelInfo)(id, sys::CL_KERNEL_NUM_ARGS, n, value, size)
        })
        .map_err(|status| device.error("clGetKernelInfo", name, status))?;
        kernel.max_work_group = kernel.work_group_info(sys::CL_KERNEL_WORK_GROUP_SIZE)?;
        kernel.local_memory = kernel.work_group_info(sys::CL_KERNEL_LOCAL_MEM_SIZE)?;
        Ok(kernel)
    }

    fn work_group_info<T: info::Integer>(&self, name: u32) -> Result<T> {
        let (get, device) = (
            self.context().api().clGetKernelWorkGroupInfo,
            self.context().device(),
        );
        // SAFETY: the kernel is alive on this device, and `info` gives valid destinations.
        info::scalar(|n, value, size| unsafe { get(self.id, device.id(), name, n, value, size) })
            .map_err(|status| device.error("clGetKernelWorkGroupInfo", &self.name, status))
    }

    /// Another instance, with no arguments set.
    pub(crate) fn duplicate(&self) -> Result<Self> {
        Self::new(&self.program, &self.name)
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The most work-items that the driver allows this kernel in a work-group. See
    /// [`Quirks::understates_work_group`](crate::Quirks::understates_work_group).
    pub fn max_work_group(&self) -> usize {
        self.max_work_group
    }

    /// The number of parameters.
    pub fn arg_count(&self) -> usize {
        self.arg_count as usize
    }

    /// The size of work-group that its source requires, if any.
    pub fn required_work_group(&self) -> Result<Option<[usize; 3]>> {
        let (api, device) = (self.context().api(), self.context().device());
        let (name, mut size) = (sys::CL_KERNEL_COMPILE_WORK_GROUP_SIZE, [0usize; 3]);
        let (room, to) = (size_of_val(&size), size.as_mut_ptr().cast());
        // SAFETY: the kernel is alive on this device, and the answer is three sizes.
        let status = unsafe {
            (api.clGetKernelWorkGroupInfo)(
                self.id,
                device.id(),
                name,
                room,
                to,
                std::ptr::null_mut(),
            )
        };
        device.check("clGetKernelWorkGroupInfo", status)?;
        Ok((size[0] > 0).then_some(size))
    }

    /// The work-items that the device runs in step, of which a work-group should have a multiple.
    pub fn preferred_multiple(&self) -> Result<usize> {
        self.work_group_info(sys::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
    }

    /// The bytes of local memory that a work-group uses.
    pub fn local_memory(&self) -> u64 {
        self.local_memory
    }

    pub(crate) fn id(&self) -> KernelId {
        self.id
    }

    pub(crate) fn context(&self) -> &Context {
        self.program.context()
    }

    /// Sets every argument, so that none is left over from an earlier launch.
    ///
    /// # Safety
    /// Each must have the type that the kernel declares: a driver follows a number as a handle.
    pub(crate) unsafe fn set_args(&mut self, args: &[Arg<'_>]) -> Result<()> {
        let (name, context) = (&self.name, self.context());
        if args.len() != self.arg_count as usize {
            let (wanted, given) = (self.arg_count, args.len());
            return Err(Error::Invalid(format!(
                "kernel {name} takes {wanted} arguments, not {given}"
            )));
        }
        let set = context.api().clSetKernelArg;
        for (index, arg) in (0..).zip(args) {
            let subject = || format!("argument {index} of {name}");
            match arg {
                Arg::Mem(mem) if mem.allocation.context != *context => {
                    return Err(Error::WrongContext(subject()));
                }
                Arg::Mem(mem) => mem.allocation.check(mem.writes)?,
                _ => {}
            }
            let (size, value) = arg.bytes();
            // SAFETY: `value` points to `size` bytes of the right type, and `&mut self` keeps
            // other threads away from the kernel.
            let status = unsafe { set(self.id, index, size, value) };
            status
                .check()
                .map_err(|status| context.device().error("clSetKernelArg", &subject(), status))?;
        }
        Ok(())
    }

    /// Sets each buffer among `args` to null, so that the kernel does not keep it alive.
    pub(crate) fn clear_buffers(&mut self, args: &[Arg<'_>]) {
        let set = self.context().api().clSetKernelArg;
        for (index, _) in (0..).zip(args).filter(|(_, it)| matches!(it, Arg::Mem(_))) {
            // SAFETY: OpenCL allows null for a buffer. An image refuses it, and stays as it is.
            let _ = unsafe { set(self.id, index, size_of::<*mut c_void>(), std::ptr::null()) };
        }
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference; the driver keeps the kernel for queued launches.
        let status = unsafe { (self.context().api().clReleaseKernel)(self.id) };
        self.context()
            .device()
            .log_failure("clReleaseKernel", status);
    }
}
