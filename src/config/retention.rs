//! `[retention]`.

use super::document::Reader;
use super::{ConfigError, file};
use std::time::Duration;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// `None` keeps it for good.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Retention {
    pub orders: Option<Duration>,
    pub refundable_for: Option<Duration>,
    pub audit: Option<Duration>,
}

/// The database holds to the same shortest periods.
pub fn read(reader: &mut Reader, given: &file::Retention) -> Result<Retention, ConfigError> {
    let mut period = |key, value: &Option<file::DurationText>, least_days: u32| {
        let period = reader.duration(key, value)?;
        let Some(value) = value.as_ref().filter(|_| period < Some(least_days * DAY)) else { return Ok(period) };
        let examples = r#"Write it like "400d", "18months" or "7y"; `m` is minutes."#;
        Err(reader.error(value.span(), format!("`{key}` must be at least {least_days}d. {examples}")))
    };
    Ok(Retention {
        orders: period("orders", &given.orders, 7)?,
        refundable_for: period("refundable_for", &given.refundable_for, 7)?,
        audit: period("audit", &given.audit, 365)?,
    })
}
