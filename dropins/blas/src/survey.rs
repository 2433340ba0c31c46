//! Finds out which device there is and how fast it is, without loading a driver into the program.
//!
//! A child process does the work, and the cache keeps its answer. The child is this very library,
//! which the dynamic linker can run as a program: see `survey_child`.

use std::io::{BufRead, BufReader, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};
use std::{env, fs, io};

use anycl_runtime::{
    Cache, Device, Error, FailedLoad, Key, LOAD_LIMIT, LoadFault, Profile, Request, Settings,
    discover_with, local_rank,
};
use serde::{Deserialize, Serialize};

use crate::model::Rates;
use crate::process;

/// The time that the child gets to build kernels and to time them.
const MEASURING_LIMIT: Duration = Duration::from_secs(120);
/// How long an answer is used. The device may have been busy when it was timed.
const LIFETIME: Duration = Duration::from_secs(3600);
/// Variables that change from one command to the next, and that no driver reads. Any other may show
/// or hide a device, so an answer holds only for the same values.
const IRRELEVANT: [&str; 5] = ["_", "ANYCL_LOG", "OLDPWD", "PWD", "SHLVL"];

/// A line from the child.
#[derive(Serialize, Deserialize)]
pub enum News {
    /// This library is about to be loaded.
    Entering(String),
    /// The drivers have loaded.
    Measuring,
    Done(Survey),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    /// The device to offload to, if there is one.
    pub device: Option<Surveyed>,
    /// Why anything better was passed over.
    pub notes: Vec<String>,
    /// Whether it holds for later processes too. It does not if a device or driver failed.
    pub lasting: bool,
}

/// A GPU or an accelerator.
#[derive(Serialize, Deserialize)]
pub struct Surveyed {
    /// Its index among all devices.
    pub index: usize,
    pub driver: String,
    pub name: String,
    /// Its place among that driver's devices of the same name.
    pub place: usize,
    /// In single and in double precision, where it can be used.
    pub rates: [Option<Rates>; 2],
}

impl Surveyed {
    /// Loads this device's driver, and no other.
    pub fn load(&self) -> Result<Device, Error> {
        let found = discover_with(&Settings {
            drivers: vec![self.driver.clone().into()],
            ..Settings::from_env()
        });
        let mut alike = (found.devices.into_iter()).filter(|it| it.profile().name == self.name);
        let gone = || Error::Invalid(format!("{} no longer lists {}", self.driver, self.name));
        alike.nth(self.place).ok_or_else(gone)
    }
}

/// The device to offload to. The first call in a process waits for the survey.
pub fn get() -> Option<&'static Surveyed> {
    static DEVICE: OnceLock<Option<Surveyed>> = OnceLock::new();
    let device = DEVICE.get_or_init(|| {
        let is_native = Request::from_env().is_ok_and(|request| request.is_native());
        if is_native || !process::may_use_drivers() {
            return None;
        }
        let survey = cached().inspect_err(|error| tracing::warn!("no device is used: {error}"));
        let Survey { device, notes, .. } = survey.ok()?;
        notes.iter().for_each(|note| tracing::info!("{note}"));
        for (rates, precision) in device.as_ref()?.rates.iter().zip(["f32", "f64"]) {
            rates.inspect(|rates| tracing::info!("measured in {precision}: {rates}"));
        }
        device
    });
    device.as_ref()
}

fn cached() -> io::Result<Survey> {
    let (cache, mut settings) = (Cache::open_default(), Settings::from_env());
    let key = |parts: &[&str]| Key::new(&Profile::default(), parts);
    let mut variables = Vec::from_iter(env::vars_os());
    variables.retain(|(name, _)| !IRRELEVANT.iter().any(|known| name == known));
    variables.sort();
    // The entry holds a hash of the variables. In its key they would leave an entry for every job.
    let variables = format!("{:?}", key(&[&format!("{variables:?}")]));
    let (rank, stamp) = (local_rank().to_string(), settings.installation_stamp());
    let key = key(&["offload survey", env!("CARGO_PKG_VERSION"), &rank, &stamp]);

    let kept = cache.get(&key).unwrap_or_default();
    if let Ok((its_variables, time, survey)) =
        serde_json::from_slice::<(String, SystemTime, _)>(&kept)
        && its_variables == variables
        && time.elapsed().is_ok_and(|age| age < LIFETIME)
    {
        return Ok(survey);
    }
    let survey = loop {
        match ask_child(&settings)? {
            Ok(survey) => break survey,
            Err((library, fault)) => {
                let reason = "it crashed or hung as it loaded; see `anycl doctor`";
                tracing::warn!("{library} is passed over: {reason}");
                FailedLoad::record(&settings, &library, fault, reason);
                if settings.avoid.insert(library, reason.into()).is_some() {
                    return Err(io::Error::other("a driver cannot be kept from loading"));
                }
            }
        }
    };
    if survey.lasting && settings.avoid == Settings::from_env().avoid {
        let entry = (variables, SystemTime::now(), &survey);
        cache.put(&key, &serde_json::to_vec(&entry)?);
    }
    Ok(survey)
}

/// The child's answer, or the library that failed as it loaded.
fn ask_child(settings: &Settings) -> io::Result<Result<Survey, (String, LoadFault)>> {
    // Drivers may print, so the child answers on a socket that it gets as its standard input.
    let (ours, theirs) = UnixStream::pair()?;
    let skipped = env::join_paths(settings.avoid.keys()).map_err(io::Error::other)?;
    let mut command = own_program()?;
    // The child cannot see which loader the program uses, and that chooses the drivers.
    command.envs((settings.vendor_path.as_ref()).map(|path| ("OPENCL_VENDOR_PATH", path)));
    if settings.conda_vendors.is_none() {
        command.env_remove("CONDA_PREFIX");
    }
    let mut child = (command.env("ANYCL_SKIP_DRIVERS", skipped))
        // Ctrl-C goes to the program's whole group, and would look like a driver's crash.
        .process_group(0)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    ours.set_read_timeout(Some(LOAD_LIMIT))?;
    let (mut entered, mut fault, mut survey) = (None, LoadFault::Crashed, None);
    for line in BufReader::new(&ours).lines() {
        match line.and_then(|line| Ok(serde_json::from_str(&line)?)) {
            Ok(News::Entering(library)) => entered = Some(library),
            Ok(News::Measuring) => {
                entered = None;
                ours.set_read_timeout(Some(MEASURING_LIMIT))?;
            }
            Ok(News::Done(done)) => {
                survey = Some(done);
                break;
            }
            Err(error) => {
                if error.kind() == ErrorKind::WouldBlock {
                    fault = LoadFault::Hung;
                }
                let _ = child.kill();
                break;
            }
        }
    }
    // A process that is stuck in a kernel driver cannot be killed, so the wait is bounded. It fails
    // if the program collects all children itself.
    for _ in 0..5000 {
        match child.try_wait() {
            Ok(None) => std::thread::sleep(Duration::from_millis(1)),
            _ => break,
        }
    }
    match (survey, entered) {
        (Some(survey), _) => Ok(Ok(survey)),
        (None, Some(library)) => Ok(Err((library, fault))),
        (None, None) => Err(io::Error::other(
            "the process that times it crashed or hung",
        )),
    }
}

/// The command that has this process's dynamic linker run this library.
fn own_program() -> io::Result<Command> {
    let maps = fs::read("/proc/self/maps")?;
    // The linker's own record of a path may be relative to a folder that the program has left.
    let file_at = |address: usize| {
        String::from_utf8_lossy(&maps).lines().find_map(|line| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            let [start, end] = [start, end].map(|it| usize::from_str_radix(it, 16).ok());
            let path = PathBuf::from(&line[line.find('/')?..]);
            (start?..end?).contains(&address).then_some(path)
        })
    };
    // SAFETY: it only reads a number. That is 0 if the linker was itself run as the program.
    let linker = match unsafe { libc::getauxval(libc::AT_BASE) } {
        0 => env::current_exe().ok(),
        base => file_at(base as usize),
    };
    let library = file_at(own_program as *const () as usize);
    let (linker, library) = linker.zip(library).ok_or(ErrorKind::NotFound)?;
    let mut command = Command::new(linker);
    command.arg(library);
    Ok(command)
}
