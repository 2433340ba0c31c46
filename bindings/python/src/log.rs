//! Passes the library's log to Python's `logging`.
//!
//! Records wait here until a call returns. A driver's thread that waited for the GIL could hold up
//! the very thread that has it.

use std::fmt::Debug;
use std::sync::Mutex;

use anycl_core::lock;
use pyo3::prelude::*;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// Each record's level, as Python numbers them, and its text.
static RECORDS: Mutex<Vec<(u8, String)>> = Mutex::new(Vec::new());

struct Collector;

impl<S: Subscriber> Layer<S> for Collector {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = match *event.metadata().level() {
            Level::ERROR => 40,
            Level::WARN => 30,
            _ => 20,
        };
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "message" {
                lock(&RECORDS).push((level, format!("{value:?}")));
            }
        });
    }
}

/// Starts to collect records, unless that has been done.
pub fn start() {
    let subscriber = tracing_subscriber::registry().with(Collector);
    let _ = tracing::subscriber::set_global_default(subscriber.with(LevelFilter::INFO));
}

/// Gives the waiting records to the logger `anycl`.
pub fn deliver(py: Python<'_>) -> PyResult<()> {
    let records = std::mem::take(&mut *lock(&RECORDS));
    for record in records {
        let logger = py
            .import("logging")?
            .call_method1("getLogger", ("anycl",))?;
        logger.call_method1("log", record)?;
    }
    Ok(())
}
