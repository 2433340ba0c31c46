//! Build options.

use std::path::PathBuf;

use crate::{Error, Result, Scalar, Source};

/// How to build a program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// `-D`: macros, as names and values. A name may have parameters, as in `SQUARE(x)`.
    pub defines: Vec<(String, String)>,
    /// `-I`: folders to look for included files in.
    pub include_dirs: Vec<PathBuf>,
    /// Files that `#include` finds by name before any on disk, as in `clCompileProgram`.
    pub headers: Vec<Source>,
    /// `-cl-std=CLx.y`: the version of OpenCL C, as major and minor.
    pub c_version: Option<(u32, u32)>,
    /// `-x clc++`: the source is in AMD's C++. Templates and casts are noticed without this.
    pub cpp: bool,
    /// The type that `T`, `T2`, `T4`, `T8` and `T16` stand for.
    pub element: Option<Scalar>,
    /// Every other option, such as `-Werror`, as it was written. They go to the compiler.
    pub other: Vec<String>,
}

impl Options {
    /// Reads the option string of `clBuildProgram`. Double quotes keep spaces in a word, and `\"`
    /// is a quote; any other backslash is itself, as in a Windows path.
    pub fn parse(text: &str) -> Result<Self> {
        let mut options = Self::default();
        let mut words = split(text)?.into_iter();
        while let Some((written, word)) = words.next() {
            let mut value = || match &word[2..] {
                "" => (words.next().map(|(_, value)| value))
                    .ok_or_else(|| Error::Options(format!("{word} needs a value"))),
                joined => Ok(joined.to_owned()),
            };
            match word.get(..2) {
                Some("-D") => {
                    let define = value()?;
                    let (name, value) = define.split_once('=').unwrap_or((&define, "1"));
                    check_define(name, value)?;
                    options.defines.push((name.to_owned(), value.to_owned()));
                }
                Some("-U") => {
                    let name = value()?;
                    (options.defines).retain(|(known, _)| macro_name(known) != name);
                }
                Some("-I") => options.include_dirs.push(value()?.into()),
                Some("-x") => match &*value()? {
                    "clc++" => options.cpp = true,
                    language => options.other.push(format!("-x {language}")),
                },
                _ => match word.strip_prefix("-cl-std=CL").and_then(version) {
                    Some(version) => options.c_version = Some(version),
                    None => options.other.push(written.to_owned()),
                },
            }
        }
        Ok(options)
    }

    /// Whether `option` is among those that go to the compiler.
    pub fn has(&self, option: &str) -> bool {
        self.other.iter().any(|given| given == option)
    }

    /// Whether the compiler itself is asked for C++ for OpenCL, which needs no lowering.
    pub(crate) fn native_cpp(&self) -> bool {
        (self.other.iter()).any(|option| option.to_lowercase().starts_with("-cl-std=clc++"))
    }
}

fn version(text: &str) -> Option<(u32, u32)> {
    match *text.as_bytes() {
        [major @ b'1'..=b'9', b'.', minor @ b'0'..=b'9'] => {
            Some(((major - b'0').into(), (minor - b'0').into()))
        }
        _ => None,
    }
}

/// A define's name without its parameters.
pub(crate) fn macro_name(name: &str) -> &str {
    name.split('(').next().unwrap_or(name)
}

/// Checks that a define makes one `#define` line.
pub(crate) fn check_define(name: &str, value: &str) -> Result<()> {
    let bare = macro_name(name);
    let is_word = bare.starts_with(|c: char| !c.is_ascii_digit())
        && bare.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let breaks = |text: &str| text.contains(['\n', '\r', '\0']) || text.trim_end().ends_with('\\');
    if !is_word || breaks(name) || (bare != name && !name.ends_with(')')) {
        Err(Error::Options(format!("{name:?} is not a macro's name")))
    } else if breaks(value) {
        Err(Error::Options(format!(
            "the value of {name} must be one line"
        )))
    } else {
        Ok(())
    }
}

/// Each word as it was written, and without its quotes.
fn split(text: &str) -> Result<Vec<(&str, String)>> {
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (mut word, mut quoted, mut end) = (String::new(), false, rest.len());
        let mut chars = rest.char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            match c {
                '\\' if chars.next_if(|(_, next)| *next == '"').is_some() => word.push('"'),
                '"' => quoted = !quoted,
                _ if c.is_whitespace() && !quoted => {
                    end = at;
                    break;
                }
                _ => word.push(c),
            }
        }
        if quoted {
            return Err(Error::Options(format!("a quote is not closed in {rest}")));
        }
        words.push((&rest[..end], word));
        rest = rest[end..].trim_start();
    }
    Ok(words)
}
