//! Programs: their making, their lives and their queries.
//!
//! A program's source is fixed when it is made, but what must be done to that source is known only
//! from the options of its build. So the changed source goes into a second program, its shadow,
//! which then answers for the first.

use std::ptr::null_mut;
use std::slice;
use std::sync::Arc;

use anycl_driver::types::*;
use anycl_driver::{Function, Owned, Version, create, sys};

use crate::Result;
use crate::arguments::{Notice, Query, array};
use crate::building::{Build, Job};
use crate::driver::Driver;
use crate::object::Object;
use crate::per_device::DeviceBuilds;

/// What a program was made from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Source,
    /// The driver's own binary, or IL.
    Binary,
    /// The binary of an emulated compilation.
    Object,
    /// An emulated link.
    Link,
}

pub struct Program {
    pub origin: Origin,
    /// The build that holds the kernels, unless the driver did it unaided.
    pub build: Option<Arc<Build>>,
    /// Each device's own build. This is empty if `build` was for all of them.
    pub by_device: DeviceBuilds,
    /// How many kernels with records it has. Each counts as a reference.
    pub kernels: usize,
    notices: Vec<Notice<ProgramId>>,
}

impl Driver {
    /// Makes a program through `call`, and starts its record.
    ///
    /// # Safety
    /// `call` must give a new program of this driver's, or fail.
    unsafe fn create_program(
        &self,
        origin: Origin,
        call: impl FnOnce(*mut Status) -> ProgramId,
    ) -> Result<ProgramId> {
        // SAFETY: the caller's promise.
        create(call).inspect(|&program| unsafe { self.record_program(program, origin) })
    }

    /// # Safety
    /// The program must be live.
    pub unsafe fn record_program(&self, program: ProgramId, origin: Origin) {
        let record = Program {
            origin,
            build: None,
            by_device: Vec::new(),
            kernels: 0,
            notices: Vec::new(),
        };
        self.programs.insert(program, record);
        // SAFETY: the caller's promise.
        unsafe { self.enter_context(program, sys::CL_PROGRAM_CONTEXT) };
    }

    /// A program of the driver's with this text, which has no record.
    ///
    /// # Safety
    /// `context` must be a live one of this driver's.
    pub unsafe fn bare_program(
        &'static self,
        context: ContextId,
        text: &str,
    ) -> Result<Owned<'static, ProgramId>> {
        // Drivers refuse an empty source, and some read on to a NUL whatever the length.
        let text = format!("{text}\n\0");
        let (start, length) = (text.as_ptr().cast(), text.len() - 1);
        // SAFETY: the context is live, the text has that length, and the program is new.
        unsafe {
            let program = create(|status| {
                (self.api.clCreateProgramWithSource)(context, 1, &start, &length, status)
            })?;
            Ok(Owned::adopt(&self.api, program))
        }
    }

    pub unsafe fn clCreateProgramWithSource(
        &self,
        context: ContextId,
        count: u32,
        strings: *const *const c_char,
        lengths: *const usize,
    ) -> Result<ProgramId> {
        // SAFETY: the arguments are the program's own.
        unsafe {
            self.create_program(Origin::Source, |status| {
                (self.api.clCreateProgramWithSource)(context, count, strings, lengths, status)
            })
        }
    }

    pub unsafe fn clCreateProgramWithBinary(
        &'static self,
        context: ContextId,
        count: u32,
        devices: *const DeviceId,
        lengths: *const usize,
        binaries: *const *const u8,
        statuses: *mut Status,
    ) -> Result<ProgramId> {
        // SAFETY: the arguments are the program's own: each array is null or has `count` items.
        unsafe {
            let given =
                self.emulates_linking() && count > 0 && !lengths.is_null() && !binaries.is_null();
            let decode = |at| {
                let start = Some(binaries.add(at).read()).filter(|start| !start.is_null())?;
                Object::decode(slice::from_raw_parts(start, lengths.add(at).read()))
            };
            let objects: Vec<_> = (0..if given { count as usize } else { 0 })
                .map(decode)
                .collect();
            if objects.iter().all(Option::is_none) {
                return self.create_program(Origin::Binary, |status| {
                    (self.api.clCreateProgramWithBinary)(
                        context, count, devices, lengths, binaries, statuses, status,
                    )
                });
            }
            let known = self.object(context).handles(sys::CL_CONTEXT_DEVICES)?;
            let chosen = array(devices, count, Status::INVALID_VALUE)?;
            if !chosen.iter().all(|device| known.contains(device)) {
                return Err(Status::INVALID_DEVICE);
            }
            // Objects cannot stand beside the driver's own binaries.
            let objects: Vec<_> = (objects.into_iter())
                .map(|object| object.unwrap_or(Err(Status::INVALID_BINARY)))
                .collect();
            for (at, object) in objects.iter().enumerate().filter(|_| !statuses.is_null()) {
                (statuses.add(at)).write(object.as_ref().err().copied().unwrap_or(Status::SUCCESS));
            }
            let objects: Vec<Object> = objects.into_iter().collect::<Result<_>>()?;
            let object_for = |device| {
                let place = chosen.iter().position(|&known| known == device);
                Ok(place.map(|place| objects[place].clone()))
            };
            let hold = |_: &Job, object| Ok((Build::holding(object, sys::CL_BUILD_NONE), Ok(())));
            let program = self.bare_program(context, "")?.into_raw();
            self.record_program(program, Origin::Object);
            let kept = self.job(program, count, devices).and_then(|job| {
                self.for_each_object((&job, ""), Status::INVALID_BINARY, object_for, hold)?
            });
            kept.map(|()| program).inspect_err(|_| {
                self.clReleaseProgram(program).ok();
            })
        }
    }

    pub unsafe fn clCreateProgramWithIL(
        &self,
        context: ContextId,
        il: *const c_void,
        size: usize,
    ) -> Result<ProgramId> {
        let call = match self.api.emulates(Function::clCreateProgramWithIL) {
            true => self.api.clCreateProgramWithILKHR,
            false => self.api.clCreateProgramWithIL,
        };
        // SAFETY: the arguments are the program's own.
        unsafe { self.create_program(Origin::Binary, |status| call(context, il, size, status)) }
    }

    pub unsafe fn clCreateProgramWithBuiltInKernels(
        &self,
        context: ContextId,
        count: u32,
        devices: *const DeviceId,
        names: *const c_char,
    ) -> Result<ProgramId> {
        if !self.api.has(Function::clCreateProgramWithBuiltInKernels) {
            // No name is that of a built-in kernel.
            return Err(Status::INVALID_VALUE);
        }
        // SAFETY: the arguments are the program's own.
        unsafe {
            self.create_program(Origin::Binary, |status| {
                (self.api.clCreateProgramWithBuiltInKernels)(context, count, devices, names, status)
            })
        }
    }

    pub unsafe fn clRetainProgram(&self, program: ProgramId) -> Result {
        // SAFETY: the handle is the program's own.
        unsafe { self.retain(&self.programs, program) }
    }

    pub unsafe fn clReleaseProgram(&self, program: ProgramId) -> Result {
        if let Some(record) = self.programs.release(program) {
            record
                .notices
                .into_iter()
                .rev()
                .for_each(|notice| notice.give(program));
        }
        // SAFETY: the reference is the program's own.
        unsafe { self.release(program) }
    }

    pub unsafe fn clSetProgramReleaseCallback(
        &self,
        program: ProgramId,
        callback: Callback<ProgramId>,
        user_data: *mut c_void,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        let notice = unsafe {
            if !self.api.emulates(Function::clSetProgramReleaseCallback) {
                return (self.api.clSetProgramReleaseCallback)(program, callback, user_data)
                    .check();
            }
            Notice::new(callback, user_data)?.ok_or(Status::INVALID_VALUE)?
        };
        self.programs
            .with(program, |record| record.notices.push(notice))
            .ok_or(Status::INVALID_PROGRAM)
    }

    pub unsafe fn clGetProgramInfo(
        &self,
        program: ProgramId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        let build = self.build_of(program);
        let built = build.as_ref().map_or(program, |build| build.built(program));
        let origin = || self.programs.with(program, |record| record.origin);
        // SAFETY: the arguments are the program's own, and `build` keeps its shadow alive.
        unsafe {
            let query = Query::new(size, value, size_out);
            let binaries = match name {
                sys::CL_PROGRAM_BINARY_SIZES | sys::CL_PROGRAM_BINARIES => {
                    self.binaries(program)?
                }
                _ => None,
            };
            match (name, binaries) {
                (sys::CL_PROGRAM_SOURCE, _)
                    if matches!(origin(), Some(Origin::Object | Origin::Link)) =>
                {
                    query.text("")
                }
                (sys::CL_PROGRAM_BINARY_SIZES, Some(binaries)) => {
                    query.list(&binaries.iter().map(Vec::len).collect::<Vec<_>>())
                }
                (_, Some(binaries)) => query.buffers(&binaries),
                (sys::CL_PROGRAM_NUM_KERNELS, _) if self.lacks(Version::V1_2) => {
                    query.scalar(self.kernel_names(built)?.len())
                }
                (sys::CL_PROGRAM_KERNEL_NAMES, _) if self.lacks(Version::V1_2) => {
                    query.text(&self.kernel_names(built)?.join(";"))
                }
                (sys::CL_PROGRAM_BINARY_SIZES..=sys::CL_PROGRAM_KERNEL_NAMES, _) => {
                    query.pass(&self.api, built, name)
                }
                (sys::CL_PROGRAM_IL, _) if self.lacks(Version::V2_1) && !self.reads_il() => {
                    query.list::<u8>(&[])
                }
                (
                    sys::CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT
                    | sys::CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT,
                    _,
                ) if self.lacks(Version::V2_2) => query.scalar(sys::CL_FALSE),
                _ => query.pass(&self.api, program, name),
            }
        }
    }

    fn reads_il(&self) -> bool {
        self.api.has(Function::clCreateProgramWithIL)
            || self.api.has(Function::clCreateProgramWithILKHR)
    }

    /// # Safety
    /// `program` must be a live one of this driver's.
    unsafe fn kernel_names(&self, program: ProgramId) -> Result<Vec<String>> {
        let (list, mut count) = (self.api.clCreateKernelsInProgram, 0);
        // SAFETY: the program is live, there is room for `count` kernels, and each is new.
        let kernels: Vec<_> = unsafe {
            list(program, 0, null_mut(), &raw mut count).check()?;
            let mut kernels = vec![KernelId::NULL; count as usize];
            if count > 0 {
                list(program, count, kernels.as_mut_ptr(), null_mut()).check()?;
            }
            kernels
                .into_iter()
                .map(|kernel| Owned::adopt(&self.api, kernel))
                .collect()
        };
        kernels
            .iter()
            .map(|kernel| kernel.text(sys::CL_KERNEL_FUNCTION_NAME))
            .collect()
    }

    pub unsafe fn clGetProgramBuildInfo(
        &self,
        program: ProgramId,
        device: DeviceId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        let ask = self.api.clGetProgramBuildInfo;
        let build = self.build_for(program, device);
        if build.is_none() && !self.lacks(Version::V2_0) {
            // SAFETY: the arguments are the program's own.
            return unsafe { ask(program, device, name, size, value, size_out) }.check();
        }
        let built = build.as_ref().map_or(program, |build| build.built(program));
        // SAFETY: the arguments are the program's own, and `build` keeps its shadow alive.
        unsafe {
            let query = Query::new(size, value, size_out);
            // This checks the device too.
            let status = self.build_status(built, device)?;
            let status = build
                .as_ref()
                .and_then(|build| build.status)
                .unwrap_or(status);
            match (name, build.as_deref()) {
                (sys::CL_PROGRAM_BUILD_STATUS, _) => query.scalar(status),
                (sys::CL_PROGRAM_BUILD_OPTIONS, Some(build)) => query.text(&build.options),
                (sys::CL_PROGRAM_BUILD_LOG, Some(build)) => {
                    query.text(&self.log(program, device, build)?)
                }
                (
                    sys::CL_PROGRAM_BINARY_TYPE,
                    Some(Build {
                        object: Some(object),
                        shadow: None,
                        ..
                    }),
                ) => query.scalar(object.kind),
                (sys::CL_PROGRAM_BINARY_TYPE, _) if self.lacks(Version::V1_2) => {
                    let origin = self.programs.with(program, |record| record.origin);
                    query.scalar(
                        match status == sys::CL_BUILD_SUCCESS || origin == Some(Origin::Binary) {
                            true => sys::CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                            false => sys::CL_PROGRAM_BINARY_TYPE_NONE,
                        },
                    )
                }
                (sys::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, _)
                    if self.version(device)? < Version::V2_0 =>
                {
                    query.scalar(0usize)
                }
                _ => ask(built, device, name, size, value, size_out).check(),
            }
        }
    }
}
