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
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::IntoParams, utoipa::ToSchema), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// From 1 to 500; 50 by default.
    pub limit: Option<String>,
    /// The `next` of the page before.
    pub after: Option<String>,
    pub order_id: Option<String>,
    /// One of the item's states. Dead letters, cases and alerts also take `all`.
    pub state: Option<String>,
    /// Orders, sagas and audit: from this day (in the caller's time zone) or RFC 3339 time.
    pub from: Option<String>,
    /// Orders, sagas and audit: up to the end of this day, or up to this time.
    pub to: Option<String>,
    /// Orders: `unknown` for those with a payment in doubt, `pending` for any with no outcome, `owed` for those due a refund.
    pub money: Option<String>,
    /// Sagas: the saga's name.
    pub saga: Option<String>,
    /// Sagas: the `at_step` that they stand at.
    pub step: Option<String>,
    /// Sagas: `none` for those whose order has no open dead letter.
    pub dead_letters: Option<String>,
    /// Dead letters: the id of a group, whose open ones are then listed.
    pub group: Option<String>,
    /// Outbox and dead letters: a message's `service`.
    pub service: Option<String>,
    /// Outbox and dead letters: a message's `route`.
    pub route: Option<String>,
    /// Cases: the owner's name.
    pub owner: Option<String>,
    /// Cases and alerts: their `kind`.
    pub kind: Option<String>,
    /// Audit: who acted. Refunds: who asked. Cases: who owns or opened it.
    pub actor: Option<String>,
    /// Audit: what they did.
    pub action: Option<String>,
}

impl Filter {
    fn fields(&mut self) -> [(&'static str, &mut Option<String>); 17] {
        [
            ("limit", &mut self.limit),
            ("after", &mut self.after),
            ("order_id", &mut self.order_id),
            ("state", &mut self.state),
            ("from", &mut self.from),
            ("to", &mut self.to),
            ("money", &mut self.money),
            ("saga", &mut self.saga),
            ("step", &mut self.step),
            ("dead_letters", &mut self.dead_letters),
            ("group", &mut self.group),
            ("service", &mut self.service),
            ("route", &mut self.route),
            ("owner", &mut self.owner),
            ("kind", &mut self.kind),
            ("actor", &mut self.actor),
            ("action", &mut self.action),
        ]
    }

    pub fn from_keys(mut value: impl FnMut(&str) -> Option<String>) -> Self {
        let mut filter = Self::default();
        filter.fields().into_iter().for_each(|(key, field)| *field = value(key));
        filter
    }

    /// Those that are given.
    pub fn into_pairs(mut self) -> Vec<(&'static str, String)> {
        self.fields().into_iter().filter_map(|(key, field)| Some((key, field.take()?))).collect()
    }
}

#[cfg(feature = "db")]
pub(crate) use reading::*;

#[cfg(feature = "db")]
mod reading;
