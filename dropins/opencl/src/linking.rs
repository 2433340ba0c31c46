//! Separate compilation for a driver without it. An object is source that includes no file, and a
//! link joins such sources and builds them as one.

use std::sync::{Arc, Once};

use anycl_driver::types::*;
use anycl_driver::{Function, sys};
use anycl_source::{Options, Source, Target, link, needs_linking};

use crate::Result;
use crate::arguments::{Notice, array, text};
use crate::building::{ARGUMENT_INFO, Build, Job, has_word};
use crate::driver::Driver;
use crate::exports::Reply;
use crate::link_options;
use crate::object::{Object, Unit};
use crate::program::Origin;
use crate::router::Router;

const LIBRARY: &str = "-create-library";
const LIBRARY_OPTIONS: &str = "-enable-link-options";

impl Driver {
    #[inline]
    pub fn emulates_linking(&self) -> bool {
        self.api.emulates(Function::clCompileProgram) || self.api.emulates(Function::clLinkProgram)
    }

    pub unsafe fn clCompileProgram(
        &'static self,
        program: ProgramId,
        count: u32,
        devices: *const DeviceId,
        options: *const c_char,
        header_count: u32,
        headers: *const ProgramId,
        names: *const *const c_char,
        callback: Callback<ProgramId>,
        user_data: *mut c_void,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            if !self.emulates_linking() {
                self.forget_builds(program)?;
                let call = self.api.clCompileProgram;
                return call(
                    program,
                    count,
                    devices,
                    options,
                    header_count,
                    headers,
                    names,
                    callback,
                    user_data,
                )
                .check();
            }
            let notice = Notice::new(callback, user_data)?;
            let names = array(names, header_count, Status::INVALID_VALUE)?;
            let headers = array(headers, header_count, Status::INVALID_VALUE)?;
            let job = self.job(program, count, devices)?;
            if job.origin != Origin::Source {
                return Err(Status::INVALID_OPERATION);
            }
            let written = text(options);
            let mut options =
                Options::parse(&written).map_err(|_| Status::INVALID_COMPILER_OPTIONS)?;
            let headers = headers
                .iter()
                .zip(names)
                .map(|(&header, &name)| self.source(header, &text(name)));
            let headers: anycl_source::Result<_> = headers.collect::<Result<_>>()?;
            let headers = headers.map(|headers| options.headers = headers);
            let source = headers.and(self.source(program, "")?);
            let build = match source {
                Ok(source) => self.compile(&job, source, &options)?,
                Err(error) => Build::failed(error),
            };
            let compiled = build.object.is_some();
            self.keep_build(&job, &written, build)?;
            notice.into_iter().for_each(|notice| notice.give(program));
            compiled
                .then_some(())
                .ok_or(Status::COMPILE_PROGRAM_FAILURE)
        }
    }

    /// Makes an object, and tries it on the compiler for the sake of its errors.
    fn compile(&'static self, job: &Job, source: Source, options: &Options) -> Result<Build> {
        // It is lowered to 1.1 only after the link, which needs its `static` and `extern`.
        let mut newer: Target = job.target.clone();
        newer.c_version = newer.c_version.max((1, 2));

        let prepared = self
            .prepare(source.clone(), options, &newer)
            .and_then(|whole| {
                let partial = needs_linking(&Source::new("", &whole.text)?, options, &newer)?;
                Ok((whole, partial, self.prepare(source, options, &job.target)?))
            });
        let (whole, partial, mut trial) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => return Ok(Build::failed(error)),
        };
        // One that uses another's definitions cannot be built alone, but its options can be tried.
        if partial {
            trial.text.clear();
        }
        // Some compilers refuse a program with no kernel.
        trial.text += "\n__kernel void anycl_trial(__global int *x) { *x = 0; }";
        let (trial, outcome) = self
            .build_shadow(job, trial)
            .map_err(|status| match status {
                Status::INVALID_BUILD_OPTIONS => Status::INVALID_COMPILER_OPTIONS,
                other => other,
            })?;
        let unit = Unit {
            options: whole.options,
            text: whole.text,
        };
        let object = Object {
            kind: sys::CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            units: vec![unit],
        };
        Ok(Build {
            // SAFETY: the job's handles are live.
            log: unsafe { self.log(job.program, job.devices[0], &trial) }?,
            status: Some(outcome.map_or(sys::CL_BUILD_ERROR, |()| sys::CL_BUILD_SUCCESS)),
            object: outcome.is_ok().then_some(object),
            ..Build::default()
        })
    }

    pub unsafe fn clLinkProgram(
        &'static self,
        context: ContextId,
        count: u32,
        devices: *const DeviceId,
        options: *const c_char,
        input_count: u32,
        inputs: *const ProgramId,
        callback: Callback<ProgramId>,
        user_data: *mut c_void,
    ) -> Reply<ProgramId> {
        // SAFETY: the arguments are the program's own.
        unsafe {
            if !self.emulates_linking() {
                let call = self.api.clLinkProgram;
                return self.link_natively(callback, user_data, |callback, data, status| {
                    call(
                        context,
                        count,
                        devices,
                        options,
                        input_count,
                        inputs,
                        callback,
                        data,
                        status,
                    )
                });
            }
            let linked = || {
                let notice = Notice::new(callback, user_data)?;
                let written = text(options);
                let inputs = array(inputs, input_count, Status::INVALID_VALUE)?;
                if inputs.is_empty() {
                    return Err(Status::INVALID_VALUE);
                }
                if inputs.iter().any(|&it| self.programs.count(it).is_none()) {
                    return Err(Status::INVALID_PROGRAM);
                }
                let program = self.bare_program(context, "")?.into_raw();
                self.record_program(program, Origin::Link);
                let done = self
                    .job(program, count, devices)
                    .and_then(|job| self.link(&job, inputs, &written));
                let outcome = done.inspect_err(|_| {
                    self.clReleaseProgram(program).ok();
                })?;
                Router::get().note(program.0, self);
                notice.into_iter().for_each(|notice| notice.give(program));
                // A link that fails still gives a program, for its log.
                Ok(Reply(
                    program,
                    outcome.map_or(Status::LINK_PROGRAM_FAILURE, |()| Status::SUCCESS),
                ))
            };
            linked().unwrap_or_else(|status| Reply(ProgramId::NULL, status))
        }
    }

    /// Runs the driver's own link through `call`, which gets its last three arguments. A callback
    /// may meet the new program before `call` returns it, so whichever is first starts its record.
    ///
    /// # Safety
    /// `call` must be as `clLinkProgram`, and `callback` suit `user_data`.
    unsafe fn link_natively(
        &'static self,
        callback: Callback<ProgramId>,
        user_data: *mut c_void,
        call: impl FnOnce(Callback<ProgramId>, *mut c_void, *mut Status) -> ProgramId,
    ) -> Reply<ProgramId> {
        type Call = (&'static Driver, Arc<Once>, Notice<ProgramId>);

        /// # Safety
        /// `program` must be null or live, unless `once` has run.
        unsafe fn record(driver: &Driver, once: &Once, program: ProgramId) {
            if program != ProgramId::NULL {
                once.call_once(|| {
                    // SAFETY: the caller's promise.
                    unsafe {
                        driver.record_program(program, Origin::Binary);
                        Router::get().note(program.0, driver);
                    }
                });
            }
        }

        unsafe extern "system" fn relay(program: ProgramId, call: *mut c_void) {
            // SAFETY: this is the box made below, and a driver calls back once, with its program.
            unsafe {
                let (driver, once, notice) = *Box::from_raw(call.cast::<Call>());
                record(driver, &once, program);
                notice.give(program);
            }
        }

        let (once, mut status) = (Arc::new(Once::new()), Status::SUCCESS);
        // SAFETY: the caller's promise.
        unsafe {
            let program = match Notice::new(callback, user_data) {
                // Drivers differ in which failures reach a callback, so only it frees this.
                Ok(Some(notice)) => {
                    let data = Box::<Call>::new((self, Arc::clone(&once), notice));
                    call(Some(relay), Box::into_raw(data).cast(), &raw mut status)
                }
                _ => call(callback, user_data, &raw mut status),
            };
            record(self, &once, program);
            Reply(program, status)
        }
    }

    /// The units that `inputs` have for a device, as a library, or `None` if no input has any.
    fn gather(&self, inputs: &[ProgramId], device: DeviceId) -> Result<Option<Object>> {
        let builds: Vec<_> = (inputs.iter().map(|&input| self.build_for(input, device))).collect();
        let objects: Vec<&Object> = builds
            .iter()
            .flatten()
            .filter_map(|it| it.linkable())
            .collect();
        match objects.len() {
            0 => Ok(None),
            count if count < inputs.len() => Err(Status::INVALID_OPERATION),
            _ => Ok(Some(Object {
                kind: sys::CL_PROGRAM_BINARY_TYPE_LIBRARY,
                units: objects.iter().flat_map(|it| it.units.clone()).collect(),
            })),
        }
    }

    /// Runs `build` once for each distinct object that the job's devices have, and keeps the
    /// results. `none` is the error if no device has one. The inner result tells of a failed build.
    pub fn for_each_object(
        &'static self,
        (job, options): (&Job, &str),
        none: Status,
        object_for: impl Fn(DeviceId) -> Result<Option<Object>>,
        build: impl Fn(&Job, Object) -> Result<(Build, Result)>,
    ) -> Result<Result> {
        let mut groups: Vec<(Object, Vec<DeviceId>)> = Vec::new();
        for &device in &job.devices {
            let Some(object) = object_for(device)? else {
                continue;
            };
            match groups.iter_mut().find(|(known, _)| *known == object) {
                Some((_, devices)) => devices.push(device),
                None => groups.push((object, vec![device])),
            }
        }
        let mut outcome = groups.first().map(|_| Ok(())).ok_or(none)?;
        for (object, devices) in groups {
            let job = Job {
                devices,
                ..job.clone()
            };
            let (made, own) = build(&job, object)?;
            self.keep_build(&job, options, made)?;
            outcome = outcome.and(own);
        }
        Ok(outcome)
    }

    fn link(&'static self, job: &Job, inputs: &[ProgramId], options: &str) -> Result<Result> {
        let is_library = has_word(options, LIBRARY);
        let is_known = |word| {
            word == LIBRARY
                || (is_library && word == LIBRARY_OPTIONS)
                || link_options::MATHS.contains(&word)
        };
        if !options.split_whitespace().all(is_known) {
            return Err(Status::INVALID_LINKER_OPTIONS);
        }
        let gather = |device| self.gather(inputs, device);
        self.for_each_object(
            (job, options),
            Status::INVALID_OPERATION,
            gather,
            |job, library| {
                match is_library {
                    true => Ok((Build::holding(library, sys::CL_BUILD_SUCCESS), Ok(()))),
                    // A linker may ignore the maths options, which only allow it to be less exact.
                    false => self.build_units(job, &library.units, &[]),
                }
            },
        )
    }

    /// Builds a program that was made from objects' binaries.
    pub fn build_objects(&'static self, job: &Job, written: &str) -> Result<Result> {
        let options = Options::parse(written).map_err(|_| Status::INVALID_BUILD_OPTIONS)?;
        let loaded =
            |device| Ok((self.build_for(job.program, device)).and_then(|it| it.object.clone()));
        self.for_each_object(
            (job, written),
            Status::INVALID_BINARY,
            loaded,
            |job, object| {
                let (mut build, outcome) = self.build_units(job, &object.units, &options.other)?;
                build.object = Some(object);
                Ok((build, outcome))
            },
        )
    }

    /// Builds units as one program, with their own options and with `more`.
    fn build_units(
        &'static self,
        job: &Job,
        units: &[Unit],
        more: &[String],
    ) -> Result<(Build, Result)> {
        let prepared = || -> std::result::Result<_, Box<dyn std::error::Error>> {
            let mut parts = Vec::new();
            for unit in units {
                parts.push((
                    Source::new("", &unit.text)?,
                    link_options::of_unit(&unit.options)?,
                ));
            }
            let own: Vec<&Options> = parts.iter().map(|(_, own)| own).collect();
            let mut options = link_options::merge(&own)?;
            options.other.extend_from_slice(more);
            Ok(self.prepare(link(&parts, &job.target)?, &options, &job.target)?)
        };
        let (mut build, outcome) = match prepared() {
            Ok(prepared) => self.build_shadow(job, prepared)?,
            Err(error) => (Build::failed(error), Err(Status::BUILD_PROGRAM_FAILURE)),
        };
        build.describes = units
            .iter()
            .any(|unit| has_word(&unit.options, ARGUMENT_INFO));
        Ok((build, outcome))
    }
}
