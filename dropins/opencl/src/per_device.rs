//! Keeps the results of builds, which may differ from one device of a program to the next.
//!
//! A kernel is made from one program of the driver's. So where the devices' executables lie in
//! different shadows, their binaries are loaded into one more, which then holds the kernels.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use anycl_driver::types::*;
use anycl_driver::{Owned, create, info, sys};

use crate::Result;
use crate::building::{ARGUMENT_INFO, Build, Job, has_word};
use crate::driver::Driver;

/// A build for each of a program's devices, in their order.
pub type DeviceBuilds = Vec<(DeviceId, Arc<Build>)>;

impl Driver {
    /// The build that holds the program's kernels.
    #[inline]
    pub fn build_of(&self, program: ProgramId) -> Option<Arc<Build>> {
        self.programs.with(program, |record| record.build.clone())?
    }

    /// The last build for one device.
    pub fn build_for(&self, program: ProgramId, device: DeviceId) -> Option<Arc<Build>> {
        self.programs.with(program, |record| {
            let own = record.by_device.iter().find(|(known, _)| *known == device);
            own.map(|(_, build)| build)
                .or(record.build.as_ref())
                .cloned()
        })?
    }

    fn replace_builds(
        &self,
        program: ProgramId,
        build: Option<Arc<Build>>,
        by_device: DeviceBuilds,
    ) {
        // The old ones release their shadows, which must happen outside the ledger's lock.
        let _old = self.programs.with(program, |record| {
            (
                std::mem::replace(&mut record.build, build),
                std::mem::replace(&mut record.by_device, by_device),
            )
        });
    }

    /// Makes way for a build that the driver does unaided.
    pub fn forget_builds(&self, program: ProgramId) -> Result {
        let in_use = self.programs.with(program, |record| {
            record.build.is_some() && record.kernels > 0
        });
        if in_use == Some(true) {
            return Err(Status::INVALID_OPERATION);
        }
        self.replace_builds(program, None, Vec::new());
        Ok(())
    }

    /// Keeps `build` for the job's devices, and what the program's other devices had before.
    pub fn keep_build(&'static self, job: &Job, options: &str, mut build: Build) -> Result {
        build.describes |= has_word(options, ARGUMENT_INFO);
        (build.options, build.devices) = (options.to_owned(), job.devices.clone());
        let (program, build) = (job.program, Arc::new(build));
        if job.all_devices.iter().all(|it| job.devices.contains(it)) {
            self.replace_builds(program, Some(build), Vec::new());
            return Ok(());
        }
        let of = |&device: &DeviceId| match job.devices.contains(&device) {
            true => (device, Arc::clone(&build)),
            false => {
                let earlier = self.build_for(program, device);
                (device, earlier.unwrap_or_else(|| self.unaided(job, device)))
            }
        };
        let by_device: DeviceBuilds = job.all_devices.iter().map(of).collect();
        // SAFETY: the job's handles are live.
        let executables = unsafe { self.executables(program, &by_device) };
        let whole = match executables.first() {
            None => build,
            Some((_, first))
                if executables
                    .iter()
                    .all(|(_, it)| it.built(program) == first.built(program)) =>
            {
                Arc::clone(first)
            }
            Some((_, first)) => {
                let joined = self.join(job, &executables).inspect_err(|status| {
                    tracing::warn!("cannot join the builds for different devices: {status}");
                });
                Arc::new(Build {
                    shadow: Some(joined?),
                    prepared: executables.iter().find_map(|(_, it)| it.prepared.clone()),
                    describes: first.describes,
                    ..Build::default()
                })
            }
        };
        self.replace_builds(program, Some(whole), by_device);
        Ok(())
    }

    /// Stands for whatever the driver has done for a device by itself, if anything.
    fn unaided(&self, job: &Job, device: DeviceId) -> Arc<Build> {
        let (ask, name) = (
            self.api.clGetProgramBuildInfo,
            sys::CL_PROGRAM_BUILD_OPTIONS,
        );
        // SAFETY: the job's handles are live, and `info` gives valid destinations.
        let options =
            info::text(|n, value, size| unsafe { ask(job.program, device, name, n, value, size) });
        Arc::new(Build {
            options: options.unwrap_or_default(),
            devices: vec![device],
            ..Build::default()
        })
    }

    /// Those of `builds` that made an executable.
    ///
    /// # Safety
    /// The program must be live, and the builds its own.
    unsafe fn executables(&self, program: ProgramId, builds: &DeviceBuilds) -> DeviceBuilds {
        let succeeded = |(device, build): &&(DeviceId, Arc<Build>)| {
            // SAFETY: the caller's promise.
            let status = || unsafe { self.build_status(build.built(program), *device) };
            build.status.is_none() && status() == Ok(sys::CL_BUILD_SUCCESS)
        };
        builds.iter().filter(succeeded).cloned().collect()
    }

    /// One program of the driver's with all of `executables`.
    fn join(
        &'static self,
        job: &Job,
        executables: &DeviceBuilds,
    ) -> Result<Owned<'static, ProgramId>> {
        let devices: Vec<DeviceId> = executables.iter().map(|(device, _)| *device).collect();
        // SAFETY: the job's handles are live, each array has an item for each device, and the
        // program is new.
        unsafe {
            let binary = |&device| self.executable_binary(job.program, executables, device);
            let binaries: Vec<Vec<u8>> = devices.iter().map(binary).collect::<Result<_>>()?;
            let lengths: Vec<usize> = binaries.iter().map(Vec::len).collect();
            let starts: Vec<*const u8> = binaries.iter().map(|it| it.as_ptr()).collect();
            let (count, devices) = (devices.len() as u32, devices.as_ptr());
            let program = create(|status| {
                let (lengths, starts) = (lengths.as_ptr(), starts.as_ptr());
                let load = self.api.clCreateProgramWithBinary;
                load(
                    job.context,
                    count,
                    devices,
                    lengths,
                    starts,
                    null_mut(),
                    status,
                )
            })?;
            let program = Owned::adopt(&self.api, program);
            (self.api.clBuildProgram)(program.id(), 0, null(), null(), None, null_mut()).check()?;
            Ok(program)
        }
    }

    /// The driver's binary for `device`; empty if it has none of `executables`.
    ///
    /// # Safety
    /// The program must be live, and the executables its own.
    unsafe fn executable_binary(
        &self,
        program: ProgramId,
        executables: &DeviceBuilds,
        device: DeviceId,
    ) -> Result<Vec<u8>> {
        let Some((_, build)) = executables.iter().find(|(known, _)| *known == device) else {
            return Ok(Vec::new());
        };
        // SAFETY: the caller's promise.
        let holder = unsafe { self.object(build.built(program)) };
        let sizes = holder.list::<usize>(sys::CL_PROGRAM_BINARY_SIZES)?;
        let mut devices: Vec<DeviceId> = holder.handles(sys::CL_PROGRAM_DEVICES)?;
        // PoCL 3.1 lists binaries only for the devices of the last build.
        if sizes.len() != devices.len() {
            devices.clone_from(&build.devices);
        }
        let place = devices.iter().position(|&known| known == device);
        let place = place.filter(|_| sizes.len() == devices.len());
        let place = place.ok_or(Status::INVALID_OPERATION)?;
        // Some drivers write every binary, and so crash on a null destination.
        let rooms = sizes.iter().map(|&size| info::zeroed::<u8>(size));
        let mut rooms: Vec<Vec<u8>> = rooms.collect::<Result<_>>()?;
        let mut starts: Vec<*mut u8> = rooms.iter_mut().map(Vec::as_mut_ptr).collect();
        let (size, value) = (size_of_val(&starts[..]), starts.as_mut_ptr().cast());
        // SAFETY: each destination has the size that the driver named.
        unsafe {
            (self.api.clGetProgramInfo)(
                holder.id(),
                sys::CL_PROGRAM_BINARIES,
                size,
                value,
                null_mut(),
            )
        }
        .check()?;
        Ok(rooms.swap_remove(place))
    }

    /// A binary for each of the program's devices, unless one program of the driver's has them all.
    ///
    /// # Safety
    /// The program must be live.
    pub unsafe fn binaries(&self, program: ProgramId) -> Result<Option<Vec<Vec<u8>>>> {
        let by_device = self
            .programs
            .with(program, |record| record.by_device.clone());
        let by_device = by_device.unwrap_or_default();
        let is_ours = |build: &Build| build.shadow.is_some() || build.object.is_some();
        let is_object = self
            .build_of(program)
            .is_some_and(|it| it.linkable().is_some());
        if !is_object && !by_device.iter().any(|(_, build)| is_ours(build)) {
            return Ok(None);
        }
        // SAFETY: the caller's promise.
        unsafe {
            let executables = self.executables(program, &by_device);
            let binary = |device| {
                let build = self.build_for(program, device);
                match build.as_deref().and_then(Build::linkable) {
                    Some(object) => Ok(object.encode()),
                    None => self.executable_binary(program, &executables, device),
                }
            };
            let devices = self.object(program).handles(sys::CL_PROGRAM_DEVICES)?;
            devices
                .into_iter()
                .map(binary)
                .collect::<Result<_>>()
                .map(Some)
        }
    }
}
