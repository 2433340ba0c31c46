//! The program as its own child process, so that a driver's crash or hang costs only the child.
//!
//! The parent writes one JSON request to a line, and the child writes each answer on a marked line.

use std::ffi::OsString;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::console;

/// Tells answers from whatever a driver prints.
const MARK: &str = "anycl answers ";
/// How long to wait for a process that should be ending. One that is stuck in a kernel driver
/// cannot even be killed.
const ENDING: Duration = Duration::from_secs(5);
/// How much is kept of the end of a child's standard error.
const LAST_BYTES: usize = 4096;

/// The words that start the program, if this process is an interpreter that has loaded it.
pub static HOSTED: OnceLock<Vec<OsString>> = OnceLock::new();

/// Has child processes start with these words, in place of this process's executable.
pub fn start_children_with(words: Vec<OsString>) {
    let _ = HOSTED.set(words);
}

/// The command that starts the program again.
pub fn this_program() -> io::Result<Command> {
    let Some(words) = HOSTED.get() else {
        return Ok(Command::new(std::env::current_exe()?));
    };
    let mut command = Command::new(words.first().ok_or(io::ErrorKind::NotFound)?);
    command.args(&words[1..]);
    Ok(command)
}

/// A running child, which is killed on drop.
pub struct Child {
    process: process::Child,
    answers: Receiver<String>,
    last_words: Receiver<String>,
}

/// Why a child gave no answer.
pub enum Silence {
    /// The time ran out.
    Stopped,
    /// It ended with this status, after this line on standard error, which may be empty.
    Crashed(ExitStatus, String),
    Garbled(serde_json::Error),
}

impl Child {
    pub fn start(arguments: &[&str]) -> io::Result<Self> {
        let mut process = this_program()?
            .args(arguments)
            .envs(crate::preflight::for_child())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let output = BufReader::new(process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let errors = process.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, answers) = mpsc::channel();
        thread::spawn(move || {
            for line in output.split(b'\n').map_while(io::Result::ok) {
                if let Some((_, answer)) = String::from_utf8_lossy(&line).split_once(MARK) {
                    let _ = sender.send(answer.to_owned());
                }
            }
        });
        let (sender, last_words) = mpsc::channel();
        thread::spawn(move || sender.send(last_line(errors)));
        Ok(Self {
            process,
            answers,
            last_words,
        })
    }

    /// If this fails the child is gone, which the wait for its answer reports.
    pub fn send(&mut self, request: &impl Serialize) {
        if let (Some(input), Ok(line)) = (&mut self.process.stdin, serde_json::to_string(request)) {
            let _ = writeln!(input, "{line}");
        }
    }

    pub fn receive<T: DeserializeOwned>(&mut self, limit: Duration) -> Result<T, Silence> {
        let patience = match self.answers.recv_timeout(limit) {
            Ok(line) => return serde_json::from_str(&line).map_err(Silence::Garbled),
            // It may be dead all the same, if a process that it started holds the pipe.
            Err(RecvTimeoutError::Timeout) => Duration::ZERO,
            Err(RecvTimeoutError::Disconnected) => ENDING,
        };
        let status = self.wait(patience).ok_or(Silence::Stopped)?;
        let words = self.last_words.recv_timeout(patience).unwrap_or_default();
        Err(Silence::Crashed(status, words))
    }

    fn wait(&mut self, limit: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            match self.process.try_wait() {
                Ok(None) if start.elapsed() < limit => thread::sleep(Duration::from_millis(1)),
                status => return status.ok().flatten(),
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        self.wait(ENDING);
    }
}

impl fmt::Display for Silence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stopped => f.write_str("it was stopped"),
            Self::Crashed(status, words) if words.is_empty() => write!(f, "it crashed ({status})"),
            Self::Crashed(status, words) => write!(f, "it crashed ({status}), saying {words:?}"),
            Self::Garbled(error) => write!(f, "its answer is garbled: {error}"),
        }
    }
}

fn last_line(mut stream: impl Read) -> String {
    let (mut kept, mut chunk) = (Vec::new(), [0; LAST_BYTES]);
    while let Ok(len @ 1..) = stream.read(&mut chunk) {
        kept.drain(..kept.len().saturating_sub(LAST_BYTES - len));
        kept.extend(&chunk[..len]);
    }
    let text = String::from_utf8_lossy(&kept);
    text.trim().lines().last().unwrap_or_default().to_owned()
}

/// In a child, the parent's requests. The process ends when the parent has gone, even if it hangs.
pub fn requests<T: DeserializeOwned>() -> impl Iterator<Item = Result<T>> {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        for line in io::stdin().lines().map_while(io::Result::ok) {
            let _ = sender.send(line);
        }
        // `exit` needs the dynamic linker's lock, which a driver that hangs as it loads holds.
        #[cfg(unix)]
        let _ =
            rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
        process::exit(0);
    });
    (lines.into_iter()).map(|line| Ok(serde_json::from_str(&line)?))
}

/// In a child, answers the parent.
pub fn answer(answer: &impl Serialize) -> Result<()> {
    console::print(format_args!("{MARK}{}", serde_json::to_string(answer)?))
}
