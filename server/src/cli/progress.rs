//! Progress goes to standard error, and only at a terminal.

use indicatif::{ProgressBar, ProgressStyle};
use std::time::Duration;

/// For work of unknown length. It shows until it is dropped.
#[must_use]
pub fn spinner(doing: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})").unwrap_or(ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(doing);
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}
