use std::io::IsTerminal;
use tracing_subscriber::EnvFilter;

/// The desk says itself, once, that a broker is down. Its clients would say so at each try.
const QUIET: &str = "lapin=off,rdkafka=off,librdkafka=off";

/// Lines for a person at a terminal, and JSON for anything else. `RUST_LOG` overrides `usual`.
pub fn start(usual: &str) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(format!("{usual},{QUIET}")));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    if std::io::stderr().is_terminal() { logger.init() } else { logger.json().flatten_event(true).init() }
}
