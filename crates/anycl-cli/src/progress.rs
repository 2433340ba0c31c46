//! A line on a terminal that shows what a command is doing, once it has run for two seconds.

use std::fmt::{Debug, Display};
use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::console::printable;

const DELAY: Duration = Duration::from_secs(2);
const REDRAW: Duration = Duration::from_millis(250);

static LINE: OnceLock<ProgressBar> = OnceLock::new();

/// Starts the clock, if standard error is a terminal.
pub fn start() {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {prefix}{wide_msg}");
    let (true, Ok(style)) = (io::stderr().is_terminal(), style) else {
        return;
    };
    let line = LINE.get_or_init(|| {
        ProgressBar::hidden()
            .with_style(style)
            .with_message("working")
    });
    thread::spawn(|| {
        thread::sleep(DELAY);
        line.set_draw_target(ProgressDrawTarget::stderr());
        line.enable_steady_tick(REDRAW);
    });
}

/// Names the work that now begins.
pub fn step(what: impl Display) {
    if let Some(line) = LINE.get() {
        line.set_prefix("");
        line.set_message(printable(&what.to_string()));
    }
}

/// Says how much of the step is done.
pub fn fraction(done: usize, all: usize) {
    if let Some(line) = LINE.get() {
        line.set_prefix(format!("{:.0}% ", 100.0 * done as f64 / all as f64));
    }
}

/// A layer of the log that makes each kernel build a step.
pub fn kernel_builds<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    let events = Targets::new().with_target("anycl_core", Level::INFO);
    KernelBuilds(AtomicUsize::new(0)).with_filter(events)
}

/// It holds the number of builds so far.
struct KernelBuilds(AtomicUsize);

impl<S: Subscriber> Layer<S> for KernelBuilds {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |_: &Field, message: &dyn Debug| {
            if let Some(name) = format!("{message:?}").strip_prefix("building ") {
                let number = self.0.fetch_add(1, Ordering::Relaxed) + 1;
                step(format_args!("building kernel {number}: {name}"));
            }
        });
    }
}

/// Takes the line away while `print` writes to the terminal.
pub fn suspend<T>(print: impl FnOnce() -> T) -> T {
    match LINE.get() {
        Some(line) => line.suspend(print),
        None => print(),
    }
}

/// Takes the line away for good.
pub fn finish() {
    LINE.get().inspect(|line| line.finish_and_clear());
}
