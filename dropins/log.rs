//! The log that `ANYCL_LOG` turns on. Each drop-in includes this file as a module.
//!
//! Programs make calls from exit handlers and static destructors, when a thread's own values are
//! gone. `tracing_subscriber`'s formatter keeps its buffer among those, and would panic.

use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::sync::Once;

use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::FormatFields;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

/// Sends events to standard error from now on, if the variable asks for any.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        if let Ok(filter) = EnvFilter::try_from_env("ANYCL_LOG") {
            let log = tracing_subscriber::registry().with(filter).with(Lines);
            // This fails only if there is a log already.
            log.try_init().ok();
        }
    });
}

struct Lines;

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if let Ok(line) = line(event) {
            // A stream that cannot be written is no reason to fail a call.
            std::io::stderr().write_all(line.as_bytes()).ok();
        }
    }
}

fn line(event: &Event<'_>) -> Result<String, fmt::Error> {
    let (mut line, about) = (String::new(), event.metadata());
    SystemTime.format_time(&mut Writer::new(&mut line))?;
    write!(line, " {:>5} {}: ", about.level(), about.target())?;
    DefaultFields::new().format_fields(Writer::new(&mut line), event)?;
    Ok(line + "\n")
}
