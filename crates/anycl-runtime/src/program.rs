//! Built programs.

use std::ffi::CString;
use std::hash::{BuildHasher, RandomState};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use anycl_driver::{DeviceId, KernelId, Object, Owned, ProgramId, Status, info, sys};

use crate::{Context, DeviceKind, Error, Kernel, Quirks, Result, callback};

/// A program that has been built for its context's device. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Program(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    id: ProgramId,
    context: Context,
}

impl Program {
    /// Builds OpenCL C.
    pub fn build(context: &Context, source: &str, options: &str) -> Result<Self> {
        let source = c_string(source, "the program's source")?;
        let create = context.api().clCreateProgramWithSource;
        // SAFETY: the context is alive, and with no lengths the one string ends at its NUL.
        let id = context
            .device()
            .create("clCreateProgramWithSource", "", |status| unsafe {
                create(context.id(), 1, &source.as_ptr(), null(), status)
            })?;
        Self::finish(context, id, options)
    }

    /// Builds OpenCL C whose [`binary`](Self::binary) will be asked for.
    pub fn build_for_binary(context: &Context, source: &str, options: &str) -> Result<Self> {
        if !Quirks::of(context.device().profile()).races_for_binaries {
            return Self::build(context, source, options);
        }
        // Options are part of the driver's key, so no other process shares this build's folder.
        let unique = RandomState::new().hash_one(std::process::id());
        Self::build(
            context,
            source,
            &format!("{options} -DANYCL_BUILD={unique}"),
        )
    }

    /// Loads what [`binary`](Self::binary) gave for the same device and driver.
    ///
    /// Drivers trust binaries, and some crash on a damaged one: keep them in a
    /// [`Cache`](crate::Cache), which has checksums.
    pub fn from_binary(context: &Context, binary: &[u8], options: &str) -> Result<Self> {
        if binary.is_empty() {
            return Err(Error::Invalid("the program's binary is empty".to_owned()));
        }
        let device = context.device();
        let create = context.api().clCreateProgramWithBinary;
        // SAFETY: the context is alive, and each array has one element, for its one device.
        let id = device.create("clCreateProgramWithBinary", "", |status| unsafe {
            let (len, bytes) = (binary.len(), binary.as_ptr());
            create(
                context.id(),
                1,
                &device.id(),
                &len,
                &bytes,
                null_mut(),
                status,
            )
        })?;
        Self::finish(context, id, options)
    }

    /// Takes over a new program, and builds it.
    fn finish(context: &Context, id: ProgramId, options: &str) -> Result<Self> {
        let program = Self(Arc::new(Inner {
            id,
            context: context.clone(),
        }));
        let _host = anycl_driver::HostState::before_call();
        let c_options = c_string(options, "the build options")?;
        let device = context.device();
        // SAFETY: the program is alive and not yet shared, and with no callback the call blocks.
        let status = callback::harmless(|| unsafe {
            (context.api().clBuildProgram)(
                id,
                1,
                &device.id(),
                c_options.as_ptr(),
                None,
                null_mut(),
            )
        });
        status.check().map_err(|status| Error::Build {
            status,
            log: program.log(),
            options: options.to_owned(),
            device: device.profile().name.clone(),
        })?;
        Ok(program)
    }

    /// The compiler's log; empty if it has none or will not give it.
    pub fn log(&self) -> String {
        let (get, device) = (
            self.context().api().clGetProgramBuildInfo,
            self.context().device(),
        );
        // SAFETY: the program is alive on this device, and `info` gives valid destinations.
        let log = info::text(|n, value, size| unsafe {
            get(
                self.id(),
                device.id(),
                sys::CL_PROGRAM_BUILD_LOG,
                n,
                value,
                size,
            )
        });
        log.unwrap_or_default().trim_end().to_owned()
    }

    /// The program in the driver's own form. Some drivers compile further to produce it.
    pub fn binary(&self) -> Result<Vec<u8>> {
        let _host = anycl_driver::HostState::before_call();
        let get = self.context().api().clGetProgramInfo;
        let failed = |status| {
            self.context()
                .device()
                .error("clGetProgramInfo", "binary", status)
        };
        // SAFETY: the program is alive.
        let program = unsafe { Object::new(self.context().api(), self.id()) };
        // A context that other code made may have more devices.
        let devices: Vec<DeviceId> = program.handles(sys::CL_PROGRAM_DEVICES).map_err(failed)?;
        let own = self.context().device().id();
        let own = devices.iter().position(|&id| id == own).unwrap_or(0);
        let sizes = program.list::<usize>(sys::CL_PROGRAM_BINARY_SIZES);
        let binaries = sizes.map_err(failed)?.into_iter().map(info::zeroed::<u8>);
        let mut binaries: Vec<_> = binaries.collect::<Result<_, _>>().map_err(failed)?;
        if binaries.get(own).is_none_or(Vec::is_empty) {
            return Err(failed(Status::INVALID_PROGRAM_EXECUTABLE));
        }
        let mut destinations: Vec<_> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
        // SAFETY: there is a destination for each device, as large as the driver asked for.
        let status = unsafe {
            let (size, value) = (
                size_of_val(&*destinations),
                destinations.as_mut_ptr().cast(),
            );
            get(self.id(), sys::CL_PROGRAM_BINARIES, size, value, null_mut())
        };
        status.check().map_err(failed)?;
        Ok(binaries.swap_remove(own))
    }

    /// The names of its kernels, sorted. OpenCL 1.1 gives them only by making each.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let (api, device) = (self.context().api(), self.context().device());
        let create = |ids: &mut [KernelId], count: &mut u32| {
            let room = ids.len() as u32;
            let ids = if room == 0 {
                null_mut()
            } else {
                ids.as_mut_ptr()
            };
            // SAFETY: the program is alive and built, and there is room for that many handles.
            let status = unsafe { (api.clCreateKernelsInProgram)(self.id(), room, ids, count) };
            device.check("clCreateKernelsInProgram", status)
        };
        let mut count = 0;
        create(&mut [], &mut count)?;
        let mut ids = vec![KernelId::NULL; count as usize];
        create(&mut ids, &mut count)?;
        // SAFETY: the call gave one reference to each.
        let kernels = Vec::from_iter(ids.into_iter().map(|id| unsafe { Owned::adopt(api, id) }));
        let names = kernels.iter().map(|k| k.text(sys::CL_KERNEL_FUNCTION_NAME));
        let mut names = (names.collect::<Result<Vec<_>, _>>())
            .map_err(|status| device.error("clGetKernelInfo", "", status))?;
        names.sort();
        Ok(names)
    }

    /// A new instance of the named kernel, with arguments of its own.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        // anycl's own kernels have this prefix and never divide by zero, so SIGFPE is left alone
        // until a user's kernel may need it.
        let is_cpu = self.context().device().profile().kind == DeviceKind::Cpu;
        if is_cpu && !name.starts_with("anycl_") {
            anycl_driver::allow_division_by_zero_in_kernels();
        }
        Kernel::new(self, name)
    }

    /// The context that the program belongs to.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    pub(crate) fn id(&self) -> ProgramId {
        self.0.id
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference to the program.
        let status = unsafe { (self.context.api().clReleaseProgram)(self.id) };
        self.context
            .device()
            .log_failure("clReleaseProgram", status);
    }
}

pub(crate) fn c_string(text: &str, what: &str) -> Result<CString> {
    CString::new(text).map_err(|error| {
        Error::Invalid(format!(
            "there is a NUL at byte {} of {what}",
            error.nul_position()
        ))
    })
}
