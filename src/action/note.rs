//! Writes a note on an order.

use super::act::{Act, Acted, Place};
use super::offer::effects;
use crate::access::Verb;
use crate::order::{self, OrderId};
use crate::view::Offer;

pub fn offer(order: &OrderId) -> Offer {
    Offer::new(Verb::Note, order, "Add note", effects(["Adds a note to the timeline. It cannot be edited afterwards."]))
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let order = order::store::get(&mut act.work.db, &act.request.target).await?.id;
    act.confirm(offer(&order))?;
    Ok(act.note(Place::of_order(&order, None), "Wrote a note"))
}
