//! The log of the C and Java libraries. It goes to logcat on Android, and else to standard error if
//! `ANYCL_LOG` asks for it.

use std::sync::Once;

use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::FormatFields;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::layer::{Context, SubscriberExt};

/// Starts the log, once. The subscriber and the panic hook are this library's own, even in a
/// program that has other Rust code.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
        let default = cfg!(target_os = "android").then(|| "info".to_owned());
        let wanted = std::env::var("ANYCL_LOG")
            .ok()
            .filter(|text| !text.is_empty());
        // `EnvFilter` would bring a regex engine, which is large for a phone.
        if let Some(Ok(filter)) = wanted.or(default).map(|text| text.parse::<Targets>()) {
            let log = tracing_subscriber::registry().with(filter).with(Sink);
            tracing::subscriber::set_global_default(log).ok();
        }
    });
}

/// Unlike the usual formatter it has no thread-local buffer, so it works in exit handlers.
struct Sink;

impl<S: Subscriber> Layer<S> for Sink {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = format!("{}: ", event.metadata().target());
        DefaultFields::new()
            .format_fields(Writer::new(&mut text), event)
            .ok();
        write(event.metadata(), &text);
    }
}

#[cfg(not(target_os = "android"))]
fn write(about: &Metadata<'_>, text: &str) {
    use std::io::Write;
    writeln!(std::io::stderr(), "{:>5} {text}", about.level()).ok();
}

#[cfg(target_os = "android")]
fn write(about: &Metadata<'_>, text: &str) {
    use std::ffi::{c_char, c_int};
    use tracing::Level;

    #[link(name = "log")]
    unsafe extern "C" {
        fn __android_log_write(priority: c_int, tag: *const c_char, text: *const c_char) -> c_int;
    }
    let priority = match *about.level() {
        Level::TRACE => 2,
        Level::DEBUG => 3,
        Level::INFO => 4,
        Level::WARN => 5,
        Level::ERROR => 6,
    };
    let text = format!("{text}\0");
    // SAFETY: both strings end in a zero.
    unsafe { __android_log_write(priority, c"anycl".as_ptr(), text.as_ptr().cast()) };
}
