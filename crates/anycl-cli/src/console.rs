//! Standard output and standard error. Nothing here panics on a closed stream.
//!
//! Names come from files and drivers, so all text is written with its control characters escaped.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::prelude::*;

use crate::progress::{kernel_builds, suspend};

/// How the line that reports a failure starts.
pub const ERROR_PREFIX: &str = "error: ";

/// Sends the libraries' log to standard error: warnings, or whatever `ANYCL_LOG` selects.
pub fn start_log() {
    let wanted = std::env::var("ANYCL_LOG").unwrap_or_default();
    let filter = EnvFilter::try_new(format!("warn,{wanted}")).unwrap_or_else(|error| {
        note(format_args!("ANYCL_LOG is ignored: {error}"));
        EnvFilter::new("warn")
    });
    let log = tracing_subscriber::fmt::layer()
        .with_writer(|| Log)
        .log_internal_errors(false)
        .without_time()
        .with_filter(filter);
    let layers = tracing_subscriber::registry().with(log);
    layers.with(kernel_builds()).init();
}

/// Standard error, for the log, which writes each of its lines in one call.
struct Log;

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        progress(String::from_utf8_lossy(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `name` on one line, with nothing that a terminal would act on or that XML forbids.
pub fn printable(name: &str) -> String {
    escape(name, &[])
}

/// The same for text that has lines and tabs of its own.
fn printable_lines(text: impl Display) -> String {
    let text = text.to_string().replace("\r\n", "\n");
    escape(text.trim_end(), &['\n', '\t'])
}

/// The escapes are those of JSON, so a JSON text keeps its meaning.
fn escape(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let is_not_xml = matches!(c, '\u{fffe}' | '\u{ffff}');
        if (c.is_control() || reorders_text || is_not_xml) && !kept.contains(&c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Prints a result.
pub fn print(text: impl Display) -> Result<()> {
    write_out(&printable_lines(text))
}

/// Prints source code, which must stay as it is unless a person is reading it.
pub fn print_source(source: &str) -> Result<()> {
    match io::stdout().is_terminal() {
        true => print(source),
        false => write_out(source.trim_end()),
    }
}

/// A reader that has left, as `head` does, is not a failure.
fn write_out(text: &str) -> Result<()> {
    match suspend(|| writeln!(io::stdout(), "{text}")) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

pub fn print_json(report: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(report)?)
}

/// Prints a result in the form that the user asked for.
pub fn report(report: &(impl Display + Serialize), json: bool) -> Result<()> {
    if json {
        print_json(report)
    } else {
        print(report)
    }
}

/// Prints a line on standard error. If that fails, there is nowhere left to say so.
pub fn progress(text: impl Display) {
    let text = printable_lines(text);
    let _ = suspend(|| writeln!(io::stderr(), "{text}"));
}

pub fn note(text: impl Display) {
    progress(format_args!("note: {text}"));
}

/// A positive number to at least three significant digits, with no exponent.
pub fn figure(value: f64) -> String {
    let decimals = match value > 0.0 {
        true => (2.0 - value.log10().floor()).clamp(0.0, 9.0) as usize,
        false => 0,
    };
    format!("{value:.decimals$}")
}

/// Lines up `rows` in columns, to the left except for those that `numeric` picks.
pub fn table(rows: &[Vec<String>], numeric: impl Fn(usize) -> bool) -> String {
    let clean = |row: &Vec<String>| Vec::from_iter(row.iter().map(|cell| printable(cell)));
    let rows = Vec::from_iter(rows.iter().map(clean));
    let width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let mut text = String::new();
    for row in &rows {
        let pad = |(column, cell): (usize, &String)| match numeric(column) {
            true => format!("{cell:>0$}", width(column)),
            false => format!("{cell:<0$}", width(column)),
        };
        let cells: Vec<String> = row.iter().enumerate().map(pad).collect();
        text += cells.join("  ").trim_end();
        text.push('\n');
    }
    text
}

/// One labelled line, wrapped between words to fit 100 columns.
pub fn field(f: &mut fmt::Formatter<'_>, label: &str, text: &str) -> fmt::Result {
    const INDENT: usize = 13;
    write!(f, "  {label:0$}", INDENT - 2)?;
    let mut column = INDENT;
    for word in text.split_whitespace() {
        if column > INDENT && column + word.len() >= 100 {
            write!(f, "\n{:INDENT$}", "")?;
            column = INDENT;
        }
        write!(f, " {word}")?;
        column += 1 + word.len();
    }
    writeln!(f)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits() {
        let figures = [0.0, 0.012345, 1.0, 45.67, 715_123.4].map(figure);
        assert_eq!(figures, ["0", "0.0123", "1.00", "45.7", "715123"]);
    }
}
