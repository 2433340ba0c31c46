//! Kernels: their arguments, their copies and their queries.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::ptr::null;
use std::slice;
use std::sync::{Arc, Weak};

use anycl_driver::types::*;
use anycl_driver::{Function, Version, create, info, sys};
use anycl_source::{Access, AddressSpace, Param, ParamKind};

use crate::Result;
use crate::arguments::Query;
use crate::driver::Driver;

#[derive(Clone)]
pub struct Kernel {
    /// The program as its user knows it. The kernel holds a reference to it.
    program: ProgramId,
    /// Its parameters, if the source was read.
    params: Option<Arc<[Param]>>,
    /// What has been set, for a copy to set again.
    settings: BTreeMap<Setting, Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Setting {
    Argument(u32),
    Execution(u32),
}

#[derive(Clone)]
enum Value {
    /// With the life of the object whose handle they are, if they are one.
    Bytes(Vec<u8>, Option<Weak<()>>),
    /// A size with no value: local memory, or a null buffer.
    Size(usize),
    /// An address in shared virtual memory.
    Shared(usize),
}

impl Driver {
    #[inline]
    pub fn emulates_arguments(&self) -> bool {
        self.api.emulates(Function::clGetKernelArgInfo)
    }

    /// Starts the record of a new kernel of `program`, if it needs one.
    ///
    /// # Safety
    /// Both handles must be live.
    unsafe fn record_kernel(&self, kernel: KernelId, program: ProgramId) {
        let build = self.build_of(program);
        // SAFETY: the caller's promise.
        if (!self.tracks && build.is_none()) || unsafe { self.clRetainProgram(program) }.is_err() {
            return;
        }
        let params = build.as_ref().and_then(|build| {
            // SAFETY: the caller's promise.
            let name = unsafe { self.object(kernel) }
                .text(sys::CL_KERNEL_FUNCTION_NAME)
                .ok()?;
            Some(
                build
                    .prepared
                    .as_ref()?
                    .kernel(&name)?
                    .params
                    .as_deref()?
                    .into(),
            )
        });
        self.programs.with(program, |record| record.kernels += 1);
        self.kernels.insert(
            kernel,
            Kernel {
                program,
                params,
                settings: BTreeMap::new(),
            },
        );
    }

    /// The program of a kernel that has a record.
    pub fn program_of(&self, kernel: KernelId) -> Option<ProgramId> {
        self.kernels.with(kernel, |record| record.program)
    }

    /// The driver's program that holds the kernels of `program`.
    fn executable(&self, program: ProgramId) -> Result<ProgramId> {
        match self.build_of(program) {
            Some(build) if build.status.is_some() => Err(Status::INVALID_PROGRAM_EXECUTABLE),
            Some(build) => Ok(build.built(program)),
            None => Ok(program),
        }
    }

    pub unsafe fn clCreateKernel(
        &self,
        program: ProgramId,
        name: *const c_char,
    ) -> Result<KernelId> {
        let built = self.executable(program)?;
        // SAFETY: the arguments are the program's own, and the kernel is new.
        unsafe {
            create(|status| (self.api.clCreateKernel)(built, name, status))
                .inspect(|&kernel| self.record_kernel(kernel, program))
        }
    }

    pub unsafe fn clCreateKernelsInProgram(
        &self,
        program: ProgramId,
        capacity: u32,
        kernels: *mut KernelId,
        count: *mut u32,
    ) -> Result {
        let built = self.executable(program)?;
        // SAFETY: the arguments are the program's own, and each kernel is new.
        unsafe {
            let made = self.create_several(capacity, kernels, count, |count| {
                (self.api.clCreateKernelsInProgram)(built, capacity, kernels, count)
            })?;
            made.iter()
                .for_each(|&kernel| self.record_kernel(kernel, program));
        }
        Ok(())
    }

    pub unsafe fn clRetainKernel(&self, kernel: KernelId) -> Result {
        // SAFETY: the kernel is the program's own.
        unsafe { self.retain(&self.kernels, kernel) }
    }

    pub unsafe fn clReleaseKernel(&self, kernel: KernelId) -> Result {
        let record = self.kernels.release(kernel);
        // SAFETY: the reference to the kernel is the program's own, and the other the record's.
        unsafe {
            let released = self.release(kernel);
            if let Some(Kernel { program, .. }) = record {
                self.programs.with(program, |record| record.kernels -= 1);
                self.clReleaseProgram(program)?;
            }
            released
        }
    }

    pub unsafe fn clSetKernelArg(
        &self,
        kernel: KernelId,
        index: u32,
        mut size: usize,
        mut value: *const c_void,
    ) -> Result {
        // For a `bool`, hosts pass one byte, or four of which only the lowest holds anything.
        if size == 4
            && !value.is_null()
            && self.param(kernel, index, |param| param.kind == ParamKind::Bool) == Some(true)
        {
            (size, value) = (
                1,
                value.wrapping_byte_add(if cfg!(target_endian = "big") { 3 } else { 0 }),
            );
        }
        // SAFETY: the arguments are the program's own, and the driver has accepted `size`.
        unsafe {
            (self.api.clSetKernelArg)(kernel, index, size, value).check()?;
            self.remember(kernel, Setting::Argument(index), || self.value(size, value));
        }
        Ok(())
    }

    pub unsafe fn clSetKernelArgSVMPointer(
        &self,
        kernel: KernelId,
        index: u32,
        pointer: *const c_void,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe { (self.api.clSetKernelArgSVMPointer)(kernel, index, pointer) }.check()?;
        self.remember(kernel, Setting::Argument(index), || {
            Value::Shared(pointer as usize)
        });
        Ok(())
    }

    pub unsafe fn clSetKernelExecInfo(
        &self,
        kernel: KernelId,
        name: u32,
        size: usize,
        value: *const c_void,
    ) -> Result {
        // SAFETY: the arguments are the program's own, and the driver has accepted `size`.
        unsafe {
            (self.api.clSetKernelExecInfo)(kernel, name, size, value).check()?;
            self.remember(kernel, Setting::Execution(name), || self.value(size, value));
        }
        Ok(())
    }

    #[inline]
    fn param<R>(&self, kernel: KernelId, index: u32, read: impl FnOnce(&Param) -> R) -> Option<R> {
        self.kernels.with(kernel, |record| {
            record.params.as_ref()?.get(index as usize).map(read)
        })?
    }

    #[inline]
    fn remember(&self, kernel: KernelId, setting: Setting, value: impl FnOnce() -> Value) {
        if self.api.emulates(Function::clCloneKernel) {
            let value = value();
            self.kernels
                .with(kernel, |record| record.settings.insert(setting, value));
        }
    }

    /// # Safety
    /// `value` must be null or hold `size` bytes.
    unsafe fn value(&self, size: usize, value: *const c_void) -> Value {
        if value.is_null() {
            return Value::Size(size);
        }
        // SAFETY: the caller's promise.
        let bytes = unsafe { slice::from_raw_parts(value.cast::<u8>(), size) };
        let life = bytes.try_into().ok().and_then(|bytes| {
            let handle = usize::from_ne_bytes(bytes) as *mut c_void;
            let mem = self
                .mems
                .with(MemId(handle), |record| Arc::downgrade(&record.life));
            mem.or_else(|| {
                self.samplers
                    .with(SamplerId(handle), |record| Arc::downgrade(&record.life))
            })
        });
        Value::Bytes(bytes.to_vec(), life)
    }

    pub unsafe fn clCloneKernel(&self, kernel: KernelId) -> Result<KernelId> {
        let record = self.kernels.with(kernel, |record| record.clone());
        // SAFETY: the kernel is the program's own, and keeps its program alive. Each value suits
        // the copy as it did the original, and no handle in one has been released.
        unsafe {
            if !self.api.emulates(Function::clCloneKernel) {
                let copy = create(|status| (self.api.clCloneKernel)(kernel, status))?;
                record.inspect(|record| self.record_kernel(copy, record.program));
                return Ok(copy);
            }
            let Kernel {
                program, settings, ..
            } = record.ok_or(Status::INVALID_KERNEL)?;
            let name = CString::new(self.object(kernel).text(sys::CL_KERNEL_FUNCTION_NAME)?);
            let copy =
                self.clCreateKernel(program, name.map_err(|_| Status::INVALID_KERNEL)?.as_ptr())?;
            let copied = settings.iter().try_for_each(|(setting, value)| {
                let (size, pointer) = match value {
                    Value::Bytes(_, Some(life)) if life.strong_count() == 0 => return Ok(()),
                    Value::Bytes(bytes, _) => (bytes.len(), bytes.as_ptr().cast()),
                    Value::Size(size) => (*size, null()),
                    Value::Shared(address) => (0, *address as *const c_void),
                };
                match (*setting, value) {
                    (Setting::Argument(index), Value::Shared(_)) => {
                        self.clSetKernelArgSVMPointer(copy, index, pointer)
                    }
                    (Setting::Argument(index), _) => {
                        self.clSetKernelArg(copy, index, size, pointer)
                    }
                    (Setting::Execution(name), _) => {
                        self.clSetKernelExecInfo(copy, name, size, pointer)
                    }
                }
            });
            copied.map(|()| copy).inspect_err(|_| {
                self.clReleaseKernel(copy).ok();
            })
        }
    }

    pub unsafe fn clGetKernelInfo(
        &self,
        kernel: KernelId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let query = Query::new(size, value, size_out);
            match (name, self.program_of(kernel)) {
                (sys::CL_KERNEL_PROGRAM, Some(program)) => query.scalar(program),
                (sys::CL_KERNEL_ATTRIBUTES, _) if self.lacks(Version::V1_2) => {
                    query.text(&self.attributes(kernel)?)
                }
                _ => query.pass(&self.api, kernel, name),
            }
        }
    }

    /// The one attribute that an older driver tells of. The others are hints.
    ///
    /// # Safety
    /// The kernel must be live.
    unsafe fn attributes(&self, kernel: KernelId) -> Result<String> {
        // SAFETY: the kernel keeps its devices alive, and `info` gives valid destinations.
        let sizes = unsafe {
            let program: ProgramId = self.object(kernel).handle(sys::CL_KERNEL_PROGRAM)?;
            let devices = self.object(program).handles(sys::CL_PROGRAM_DEVICES)?;
            let (ask, name) = (
                self.api.clGetKernelWorkGroupInfo,
                sys::CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
            );
            let read = |device| {
                info::list::<usize>(|n, value, size| ask(kernel, device, name, n, value, size)).ok()
            };
            devices.into_iter().find_map(read)
        };
        Ok(match sizes.as_deref() {
            Some(&[x @ 1..=usize::MAX, y, z]) => format!("reqd_work_group_size({x},{y},{z})"),
            _ => String::new(),
        })
    }

    pub unsafe fn clGetKernelArgInfo(
        &self,
        kernel: KernelId,
        index: u32,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        let (query, count) = unsafe {
            if !self.emulates_arguments() {
                return (self.api.clGetKernelArgInfo)(kernel, index, name, size, value, size_out)
                    .check();
            }
            (
                Query::new(size, value, size_out),
                self.object(kernel).scalar::<u32>(sys::CL_KERNEL_NUM_ARGS)?,
            )
        };
        if index >= count {
            return Err(Status::INVALID_ARG_INDEX);
        }
        let known = self.kernels.with(kernel, |record| {
            Some((record.program, record.params.clone()?))
        });
        let asked = |program| self.build_of(program).is_some_and(|build| build.describes);
        let (_, params) = (known.flatten())
            .filter(|(program, params)| asked(*program) && params.len() == count as usize)
            .ok_or(Status::KERNEL_ARG_INFO_NOT_AVAILABLE)?;
        describe(&params[index as usize], name, query)
    }

    pub unsafe fn clGetKernelSubGroupInfo(
        &self,
        kernel: KernelId,
        device: DeviceId,
        name: u32,
        input_size: usize,
        input: *const c_void,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        let call = match self.api.emulates(Function::clGetKernelSubGroupInfo) {
            true => self.api.clGetKernelSubGroupInfoKHR,
            false => self.api.clGetKernelSubGroupInfo,
        };
        // SAFETY: the arguments are the program's own.
        unsafe {
            call(
                kernel, device, name, input_size, input, size, value, size_out,
            )
        }
        .check()
    }
}

fn describe(param: &Param, name: u32, query: Query) -> Result {
    let flag = |set, flag| if set { u64::from(flag) } else { 0 };
    match name {
        sys::CL_KERNEL_ARG_NAME => query.text(&param.name),
        sys::CL_KERNEL_ARG_TYPE_NAME => query.text(&param.type_name),
        sys::CL_KERNEL_ARG_ADDRESS_QUALIFIER..=sys::CL_KERNEL_ARG_TYPE_QUALIFIER
            if param.kind == ParamKind::Unknown =>
        {
            Err(Status::KERNEL_ARG_INFO_NOT_AVAILABLE)
        }
        sys::CL_KERNEL_ARG_ADDRESS_QUALIFIER => query.scalar(match param.space {
            AddressSpace::Global => sys::CL_KERNEL_ARG_ADDRESS_GLOBAL,
            AddressSpace::Constant => sys::CL_KERNEL_ARG_ADDRESS_CONSTANT,
            AddressSpace::Local => sys::CL_KERNEL_ARG_ADDRESS_LOCAL,
            AddressSpace::Private => sys::CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        sys::CL_KERNEL_ARG_ACCESS_QUALIFIER => query.scalar(match param.access {
            Some(Access::ReadOnly) => sys::CL_KERNEL_ARG_ACCESS_READ_ONLY,
            Some(Access::WriteOnly) => sys::CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            Some(Access::ReadWrite) => sys::CL_KERNEL_ARG_ACCESS_READ_WRITE,
            None => sys::CL_KERNEL_ARG_ACCESS_NONE,
        }),
        sys::CL_KERNEL_ARG_TYPE_QUALIFIER => query.scalar(
            flag(param.is_const, sys::CL_KERNEL_ARG_TYPE_CONST)
                | flag(param.is_restrict, sys::CL_KERNEL_ARG_TYPE_RESTRICT)
                | flag(param.is_volatile, sys::CL_KERNEL_ARG_TYPE_VOLATILE),
        ),
        _ => Err(Status::INVALID_VALUE),
    }
}
