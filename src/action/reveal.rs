//! Unmasks one order's personal data for one person. The audit record itself is the grant.

use super::act::{Act, Acted, Place};
use crate::access::Verb;
use crate::order::{self, OrderId};
use crate::view::Offer;
use crate::words;
use chrono::TimeDelta;

pub const LASTS: TimeDelta = TimeDelta::minutes(10);

pub fn offer(order: &OrderId) -> Offer {
    let effects = vec![
        format!("Shows you this order's customer details, payloads and notes unmasked, for {}.", words::span(LASTS)),
        "Your name and reason go on the audit record.".to_owned(),
    ];
    Offer::new(Verb::Reveal, order, "Reveal", Ok(effects))
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let order = order::store::get(&mut act.work.db, &act.request.target).await?.id;
    act.confirm(offer(&order))?;
    Ok(act.note(Place::of_order(&order, None), "Revealed personal data"))
}
