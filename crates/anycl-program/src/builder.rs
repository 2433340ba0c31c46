//! Gathering a program's sources and options.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anycl_core::{Error, ErrorKind, Number, Result, Stream};
use anycl_source::{Options, Prepared, Source, Target};

use crate::argument::scalar_of;
use crate::{Program, opencl};

/// The sources and options of a [`Program`]. Any fault in them is reported by
/// [`build`](Self::build).
#[derive(Clone)]
#[must_use]
pub struct ProgramBuilder {
    stream: Arc<Stream>,
    sources: Vec<Source>,
    options: Options,
    /// The first fault so far.
    fault: Option<Error>,
}

/// Starts a program for a stream.
pub fn program(stream: &Arc<Stream>) -> ProgramBuilder {
    ProgramBuilder {
        stream: stream.clone(),
        sources: Vec::new(),
        options: Options::default(),
        fault: None,
    }
}

impl ProgramBuilder {
    /// Adds source text after what is there. Messages call it `name`.
    pub fn source(self, name: &str, text: &str) -> Self {
        self.with_source(Source::new(name, text))
    }

    /// Adds a file after what is there. It may be UTF-8, or UTF-16 with a byte-order mark.
    pub fn file(self, path: impl AsRef<Path>) -> Self {
        self.with_source(Source::read(path))
    }

    /// Adds a folder in which `#include` looks, after the including file's own.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.include_dirs.push(folder.into());
        self
    }

    /// Defines a macro.
    pub fn define(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.options.defines.push((name.into(), value.to_string()));
        self
    }

    /// Names the version of OpenCL C. For an OpenCL C 1.1 compiler, 1.2 source is rewritten.
    pub fn language_version(mut self, major: u32, minor: u32) -> Self {
        self.options.c_version = Some((major, minor));
        self
    }

    /// Fails the build if the compiler gives a warning.
    pub fn warnings_as_errors(self) -> Self {
        self.options("-Werror")
    }

    /// Defines `T`, `T2`, `T4`, `T8` and `T16` as this type and its vectors, and enables any
    /// extension that it needs. A type that the device lacks fails the build.
    pub fn for_type<T: Number>(mut self) -> Self {
        self.options.element = scalar_of::<T>();
        if self.options.element.is_none() {
            let message = format!("OpenCL C has no {} type", T::NAME);
            self.fault
                .get_or_insert(Error::new(ErrorKind::Unsupported, message));
        }
        self
    }

    /// Adds options in the form that `clBuildProgram` takes, such as `-cl-fast-relaxed-math`.
    pub fn options(mut self, options: &str) -> Self {
        if let Some(more) = self.keep(Options::parse(options)) {
            let all = &mut self.options;
            all.defines.extend(more.defines);
            all.include_dirs.extend(more.include_dirs);
            all.other.extend(more.other);
            all.c_version = more.c_version.or(all.c_version);
            all.cpp |= more.cpp;
        }
        self
    }

    /// The plain OpenCL C that the device's compiler would be given.
    pub fn lower(&self) -> Result<String> {
        Ok(self.prepare()?.text)
    }

    /// Compiles the program. A compiler's error names the user's own file and line.
    pub fn build(&self) -> Result<Program> {
        Program::build(&self.stream, self.prepare()?)
    }

    fn with_source(mut self, source: anycl_source::Result<Source>) -> Self {
        let source = self.keep(source);
        self.sources.extend(source);
        self
    }

    fn keep<T>(&mut self, result: anycl_source::Result<T>) -> Option<T> {
        if let (Err(fault), None) = (&result, &self.fault) {
            self.fault = Some(convert(fault.clone(), ""));
        }
        result.ok()
    }

    fn prepare(&self) -> Result<Prepared> {
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
        if self.sources.is_empty() {
            return Err(Error::invalid("the program has no source"));
        }
        let profile = opencl(&self.stream)?.queue().context().device().profile();
        let version = (profile.c_version.major, profile.c_version.minor);
        let mut target = Target::new(version, &profile.extensions.join(" "));
        target.embedded = profile.embedded;
        anycl_source::prepare(&self.sources, &self.options, &target)
            .map_err(|fault| convert(fault, &profile.name))
    }
}

fn convert(fault: anycl_source::Error, device: &str) -> Error {
    use anycl_source::Error::{MissingType, Options, Read};
    let kind = match fault {
        MissingType { scalar, extension } => {
            let message = format!("{device} has no {scalar} type: it lacks {extension}");
            return Error::new(ErrorKind::Unsupported, message);
        }
        Read { .. } => ErrorKind::File,
        Options(_) => ErrorKind::InvalidArgument,
        _ => ErrorKind::Build,
    };
    Error::new(kind, fault.to_string())
}

impl fmt::Debug for ProgramBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ProgramBuilder({} sources)", self.sources.len())
    }
}
