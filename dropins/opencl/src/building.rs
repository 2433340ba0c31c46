//! Builds, with the source lowered for a compiler that needs it.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::OnceLock;

use anycl_driver::types::*;
use anycl_driver::{Owned, Version, info, sys};
use anycl_source::{Options, Prepared, Source, Target, prepare};

use crate::Result;
use crate::arguments::{Notice, array, text};
use crate::driver::Driver;
use crate::launch::Dependences;
use crate::object::Object;
use crate::program::Origin;

pub const ARGUMENT_INFO: &str = "-cl-kernel-arg-info";
pub const UNIFORM_GROUPS: &str = "-cl-uniform-work-group-size";

/// Options that a driver older than 1.2 refuses, and that only allow it to do less.
const NEWER_OPTIONS: [&str; 4] = [
    ARGUMENT_INFO,
    "-cl-std=CL1.2",
    UNIFORM_GROUPS,
    "-cl-no-subgroup-ifp",
];

/// A build, compilation or link in which the drop-in took part.
#[derive(Default)]
pub struct Build {
    /// As the program gave them.
    pub options: String,
    /// The devices that it was for.
    pub devices: Vec<DeviceId>,
    /// The driver's program with the lowered source.
    pub shadow: Option<Owned<'static, ProgramId>>,
    /// What was read from the source. Only a shadow was built from its text.
    pub prepared: Option<Prepared>,
    /// Whether the program asked for its kernels' arguments to be described.
    pub describes: bool,
    /// The result of a compilation, or a library.
    pub object: Option<Object>,
    /// The status, where the driver has none to give.
    pub status: Option<i32>,
    /// The log that goes with `status`.
    pub log: String,
    /// Read from the source at the first launch with uneven work-groups.
    pub dependences: OnceLock<Dependences>,
}

impl Build {
    /// The driver's program that holds the result for `program`.
    pub fn built(&self, program: ProgramId) -> ProgramId {
        self.shadow.as_ref().map_or(program, |shadow| shadow.id())
    }

    /// The object or library, unless it has been built into an executable.
    pub fn linkable(&self) -> Option<&Object> {
        self.object.as_ref().filter(|_| self.shadow.is_none())
    }

    /// An object or a library, which the driver knows nothing of.
    pub fn holding(object: Object, status: i32) -> Self {
        Self {
            object: Some(object),
            status: Some(status),
            ..Self::default()
        }
    }

    /// A build that never reached the driver.
    pub fn failed(reason: impl ToString) -> Self {
        Self {
            status: Some(sys::CL_BUILD_ERROR),
            log: reason.to_string() + "\n",
            ..Self::default()
        }
    }
}

/// A program that may be built now, and for which devices.
#[derive(Clone)]
pub struct Job {
    pub program: ProgramId,
    pub origin: Origin,
    pub context: ContextId,
    pub devices: Vec<DeviceId>,
    /// Every device of the program's.
    pub all_devices: Vec<DeviceId>,
    /// What the compilers of all the program's devices have in common.
    pub target: Target,
}

impl Driver {
    /// Checks what every kind of build must, and describes the compiler.
    ///
    /// # Safety
    /// The program must be live, and `devices` null or an array of `count`.
    pub unsafe fn job(
        &self,
        program: ProgramId,
        count: u32,
        devices: *const DeviceId,
    ) -> Result<Job> {
        // SAFETY: the caller's promise.
        let (object, chosen) = unsafe {
            (
                self.object(program),
                array(devices, count, Status::INVALID_VALUE)?,
            )
        };
        let all: Vec<DeviceId> = object.handles(sys::CL_PROGRAM_DEVICES)?;
        if !chosen.iter().all(|device| all.contains(device)) {
            return Err(Status::INVALID_DEVICE);
        }
        let origin = match self
            .programs
            .with(program, |record| (record.origin, record.kernels))
        {
            Some((origin, 0)) => origin,
            Some(_) => return Err(Status::INVALID_OPERATION),
            None => return Err(Status::INVALID_PROGRAM),
        };
        Ok(Job {
            program,
            origin,
            context: object.handle(sys::CL_PROGRAM_CONTEXT)?,
            devices: if chosen.is_empty() { &all } else { chosen }.to_vec(),
            // SAFETY: the program keeps its devices alive.
            target: unsafe { self.target(&all) }?,
            all_devices: all,
        })
    }

    /// What the compilers of `devices` have in common.
    ///
    /// # Safety
    /// The devices must be live.
    pub unsafe fn target(&self, devices: &[DeviceId]) -> Result<Target> {
        let mut common: Option<Target> = None;
        for &id in devices {
            // SAFETY: the caller's promise.
            let device = unsafe { self.object(id) };
            let c = Version::reported(device.text(sys::CL_DEVICE_OPENCL_C_VERSION));
            let mut own = Target::new((c.major, c.minor), &device.text(sys::CL_DEVICE_EXTENSIONS)?);
            own.embedded = device.text(sys::CL_DEVICE_PROFILE)?.trim() == "EMBEDDED_PROFILE";
            if let Some(others) = common {
                own.c_version = own.c_version.min(others.c_version);
                own.extensions
                    .retain(|name| others.extensions.contains(name));
                own.embedded |= others.embedded;
            }
            common = Some(own);
        }
        common.ok_or(Status::INVALID_DEVICE)
    }

    /// The source of a program, under this name.
    ///
    /// # Safety
    /// The program must be null or live.
    pub unsafe fn source(
        &self,
        program: ProgramId,
        name: &str,
    ) -> Result<anycl_source::Result<Source>> {
        // SAFETY: the caller's promise.
        let bytes = unsafe { self.object(program) }.list::<u8>(sys::CL_PROGRAM_SOURCE)?;
        Ok(Source::from_bytes(
            name,
            bytes.split(|&byte| byte == 0).next().unwrap_or_default(),
        ))
    }

    /// Has the driver build `program` now, for the job's devices.
    fn run(&self, job: &Job, program: ProgramId, options: &str) -> Result {
        let options = match self.lacks(Version::V1_2) {
            true => NEWER_OPTIONS
                .iter()
                .fold(options.to_owned(), |text, word| without(&text, word)),
            false => options.to_owned(),
        };
        let options = CString::new(options).map_err(|_| Status::INVALID_BUILD_OPTIONS)?;
        let (count, devices) = (job.devices.len() as u32, job.devices.as_ptr());
        // SAFETY: the job's handles are live, and so is `program`.
        let status = unsafe {
            (self.api.clBuildProgram)(program, count, devices, options.as_ptr(), None, null_mut())
        };
        match status {
            // Clover gives these for a build.
            Status::COMPILE_PROGRAM_FAILURE | Status::LINK_PROGRAM_FAILURE => {
                Err(Status::BUILD_PROGRAM_FAILURE)
            }
            _ => status.check(),
        }
    }

    /// Builds lowered source in a shadow. A build failure comes with its record.
    pub fn build_shadow(&'static self, job: &Job, prepared: Prepared) -> Result<(Build, Result)> {
        // SAFETY: the job's program keeps its context alive.
        let shadow = unsafe { self.bare_program(job.context, &prepared.text) }?;
        match self.run(job, shadow.id(), &prepared.options) {
            outcome @ (Ok(()) | Err(Status::BUILD_PROGRAM_FAILURE)) => Ok((
                Build {
                    shadow: Some(shadow),
                    prepared: Some(prepared),
                    ..Build::default()
                },
                outcome,
            )),
            Err(status) => Err(status),
        }
    }

    pub unsafe fn clBuildProgram(
        &'static self,
        program: ProgramId,
        count: u32,
        devices: *const DeviceId,
        options: *const c_char,
        callback: Callback<ProgramId>,
        user_data: *mut c_void,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let written = text(options);
            let cpp = written.contains("clc++")
                && Options::parse(&written).is_ok_and(|options| options.cpp);
            let keeps_others = count > 0 && self.build_of(program).is_some();
            let helps = cpp
                || keeps_others
                || self.emulates_linking()
                || self.emulates_arguments()
                || self.promises_uneven_groups();
            if !helps || self.programs.with(program, |_| ()).is_none() {
                self.forget_builds(program)?;
                return (self.api.clBuildProgram)(
                    program, count, devices, options, callback, user_data,
                )
                .check();
            }
            let notice = Notice::new(callback, user_data)?;
            let job = self.job(program, count, devices)?;
            let outcome = if job.origin == Origin::Object {
                self.build_objects(&job, &written)?
            } else {
                let (build, outcome) = self.build(&job, &written)?;
                self.keep_build(&job, &written, build)?;
                outcome
            };
            notice.into_iter().for_each(|notice| notice.give(program));
            outcome
        }
    }

    fn build(&'static self, job: &Job, written: &str) -> Result<(Build, Result)> {
        let unchanged = |options: &str| match self.run(job, job.program, options) {
            outcome @ (Ok(()) | Err(Status::BUILD_PROGRAM_FAILURE)) => {
                Ok((Build::default(), outcome))
            }
            Err(status) => Err(status),
        };
        let Ok(options) = Options::parse(written) else {
            return unchanged(written);
        };
        match job.origin {
            Origin::Link | Origin::Object => return Err(Status::INVALID_OPERATION),
            Origin::Binary => return unchanged(&without(&without(written, "-x clc++"), "-xclc++")),
            Origin::Source => {}
        }
        if options.cpp && self.may_know_cpp() && self.run(job, job.program, written).is_ok() {
            return Ok((Build::default(), Ok(())));
        }
        // SAFETY: the job's program is live.
        let source = unsafe { self.source(job.program, "") }?;
        match source.and_then(|source| self.prepare(source, &options, &job.target)) {
            Ok(prepared) if options.cpp || self.raises_version(&options) => {
                self.build_shadow(job, prepared)
            }
            // Only the compiler knows all its own macros, and how it reads its options.
            Ok(prepared) if !prepared.rewritten => {
                let (mut build, outcome) = unchanged(written)?;
                build.prepared = Some(prepared);
                Ok((build, outcome))
            }
            Ok(prepared) => match self.build_shadow(job, prepared)? {
                // A 1.1 compiler may take more than it must, and yet refuse the lowered text.
                (mut build, Err(_))
                    if options.c_version.is_none()
                        && self.run(job, job.program, written).is_ok() =>
                {
                    build.shadow = None;
                    Ok((build, Ok(())))
                }
                done => Ok(done),
            },
            // Whatever the driver could build before, it still builds.
            Err(error) => match options.cpp {
                false if unchanged(written)?.1.is_ok() => Ok((Build::default(), Ok(()))),
                _ => Ok((Build::failed(error), Err(Status::BUILD_PROGRAM_FAILURE))),
            },
        }
    }

    /// Whether source must be changed to see the version that the program is told of.
    fn raises_version(&self, options: &Options) -> bool {
        self.lacks(self.report.version) && (options.cpp || self.emulates_linking())
    }

    /// Prepares source, which sees the version that the program is told of.
    pub fn prepare(
        &self,
        source: Source,
        options: &Options,
        target: &Target,
    ) -> anycl_source::Result<Prepared> {
        if !self.raises_version(options) {
            return prepare(&[source], options, target);
        }
        let number = |version: Version| 100 * version.major + 10 * version.minor;
        let define =
            |name: String, version| format!("#undef {name}\n#define {name} {}\n", number(version));
        let mut macros = define("__OPENCL_VERSION__".into(), self.report.version);
        for version in Version::REPORTABLE
            .into_iter()
            .filter(|&version| version <= self.report.version)
        {
            macros += &define(
                format!("CL_VERSION_{}_{}", version.major, version.minor),
                version,
            );
        }
        let mut options = options.clone();
        // Source for a newer language builds as 1.2 if it uses nothing more.
        let is_promised = |(major, minor)| {
            major > target.c_version.0 && Version::new(major, minor) <= self.report.version
        };
        if options.c_version.is_some_and(is_promised) && self.lacks(Version::V2_0) {
            options.c_version = Some((1, 2));
        }
        if self.report.version >= Version::V1_2 && target.c_version < (1, 2) {
            options.c_version.get_or_insert((1, 2));
        }
        prepare(
            &[Source::new("<anycl>", &macros)?, source],
            &options,
            target,
        )
    }

    /// Whether this is AMD's platform, whose older compilers take `-x clc++`.
    fn may_know_cpp(&self) -> bool {
        // SAFETY: the platform is this driver's.
        let name = unsafe { self.object(self.platform) }.text(sys::CL_PLATFORM_NAME);
        name.is_ok_and(|name| name.starts_with("AMD"))
    }

    /// # Safety
    /// The program must be live, and the device as for `clGetProgramBuildInfo`.
    pub unsafe fn build_status(&self, program: ProgramId, device: DeviceId) -> Result<i32> {
        let ask = self.api.clGetProgramBuildInfo;
        // SAFETY: the caller's promise, and `info` gives valid destinations.
        info::scalar::<u32>(|n, value, size| unsafe {
            ask(
                program,
                device,
                sys::CL_PROGRAM_BUILD_STATUS,
                n,
                value,
                size,
            )
        })
        .map(|status| status as i32)
    }

    /// The log of a build of `program`, with the user's own lines.
    ///
    /// # Safety
    /// As for [`build_status`](Self::build_status).
    pub unsafe fn log(
        &self,
        program: ProgramId,
        device: DeviceId,
        build: &Build,
    ) -> Result<String> {
        if build.status.is_some() {
            return Ok(build.log.clone());
        }
        let (ask, built) = (self.api.clGetProgramBuildInfo, build.built(program));
        // SAFETY: the caller's promise, and `info` gives valid destinations.
        let log = info::text(|n, value, size| unsafe {
            ask(built, device, sys::CL_PROGRAM_BUILD_LOG, n, value, size)
        })?;
        Ok(match (&build.shadow, &build.prepared) {
            (Some(_), Some(prepared)) => prepared.mend_log(&log),
            _ => log,
        })
    }
}

/// The places where `word` stands in `options` with white space around it.
fn places<'a>(options: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_gap = |next: Option<char>| next.is_none_or(char::is_whitespace);
    let found = options.match_indices(word).map(|(at, _)| at);
    found.filter(move |&at| {
        is_gap(options[..at].chars().next_back())
            && is_gap(options[at + word.len()..].chars().next())
    })
}

pub fn has_word(options: &str, word: &str) -> bool {
    places(options, word).next().is_some()
}

fn without(options: &str, word: &str) -> String {
    let mut rest = options.to_owned();
    for at in places(options, word) {
        rest.replace_range(at..at + word.len(), &" ".repeat(word.len()));
    }
    rest
}
