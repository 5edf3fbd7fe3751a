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
        match (reader.duration(key, value)?, value) {
        (Some(period), Some(value)) if period < least_days * DAY => Err(reader.error(
            value.span(),
            format!("`{key}` must be at least {least_days}d. Write it like \"400d\", \"18months\" or \"7y\"; `m` is minutes."),
        )),
        (period, _) => Ok(period),
    }
    };
    Ok(Retention {
        orders: period("orders", &given.orders, 7)?,
        refundable_for: period("refundable_for", &given.refundable_for, 7)?,
        audit: period("audit", &given.audit, 365)?,
    })
}
