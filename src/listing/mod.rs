//! Lists: what narrows them, and paging by cursor.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `after` for the next page.
    pub next: Option<String>,
}

/// The query of a list's address. Each list reads the parts that apply to it; an empty value is no value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// From 1 to 500; 50 by default.
    pub limit: Option<String>,
    /// The `next` of the page before.
    pub after: Option<String>,
    pub order_id: Option<String>,
    /// One of the item's states. Dead letters and cases also take `all`.
    pub state: Option<String>,
    /// Orders and sagas: from this day (in the caller's time zone) or RFC 3339 time.
    pub from: Option<String>,
    /// Orders and sagas: up to the end of this day, or up to this time.
    pub to: Option<String>,
    /// Orders: `unknown` for those with a payment in doubt, `owed` for those due a refund.
    pub money: Option<String>,
    /// Sagas: the saga's name.
    pub saga: Option<String>,
    /// Outbox and dead letters: a message's `route`.
    pub route: Option<String>,
    /// Cases: the owner's name.
    pub owner: Option<String>,
    /// Audit: who acted.
    pub actor: Option<String>,
    /// Audit: what they did.
    pub action: Option<String>,
}

#[cfg(feature = "db")]
pub(crate) use reading::*;

#[cfg(feature = "db")]
mod reading;
