//! Erases the personal data of an order's customer, in all their orders.

use super::act::{Act, Acted, Place};
use crate::access::Verb;
use crate::order::{self, OrderId, erasure};
use crate::saga::Saga;
use crate::view::Offer;
use crate::{Problem, source, words};

/// `orders` is how many the customer has, where that has been looked up.
pub fn offer(order: &OrderId, orders: Option<usize>, sagas: &[&Saga]) -> Offer {
    let needs_its_data = |saga: &&&Saga| {
        saga.is_run_here() && !saga.state().has_ended()
            || saga.calls().any(|(slot, call)| slot.is_refund() && call.state.is_open())
    };
    let whose = orders
        .map_or("all their orders".to_owned(), |orders| format!("their {}", words::count(orders as i64, "order")));
    let effects = match sagas.iter().find(needs_its_data) {
        Some(saga) => Err(Problem::wrong_state(format!(
            "Order {} still has something to send, which needs its data. Finish or resolve that first.",
            saga.order_id
        ))),
        None => Ok(vec![
            format!("Erases this customer's name, email, id and card digits from {whose}, for good."),
            "Erases those orders' items, payloads, replies and notes, and masks their reasons.".to_owned(),
            "Amounts, payments, timelines and the audit record stay. A refund is still possible.".to_owned(),
            "Nothing changes in a source, and the desk does not take the data from it again.".to_owned(),
        ]),
    };
    Offer::new(Verb::Erase, order, "Erase personal data", effects)
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    // No source's rows are stored meanwhile.
    if !act.is_preview {
        source::progress::take_turn(&mut act.work.db, None, None).await?;
    }
    let order = order::store::get(&mut act.work.db, &act.request.target).await?;
    let orders = erasure::orders_of_customer(&mut act.work.db, &order.id).await?;
    act.work.lock_orders(&orders).await?;
    let unsent = crate::outbox::lines::any_of(&mut act.work.db, &orders).await?.map(|order| {
        Problem::wrong_state(format!(
            "Order {order} has a message that is still to be relayed. Have it delivered or discarded first."
        ))
    });
    let only_copy = crate::broker::store::any_unsent_of(&mut act.work.db, &orders).await?.map(|order| {
        Problem::wrong_state(format!(
            "Order {order} has a dead letter from a broker, and this may be its only copy. Retry or archive it first."
        ))
    });
    let sagas = Vec::from_iter(act.work.loaded.sagas.values().map(|stored| &stored.saga));
    let offer = offer(&order.id, Some(orders.len()), &sagas);
    act.confirm(Offer { refusal: offer.refusal.or(unsent).or(only_copy), ..offer })?;
    let names = erasure::erase(&mut act.work.db, &orders, act.work.now).await?;
    // The reason for erasing often names the customer.
    act.redacted_reason = act.reason().map(|reason| names.redact(reason));
    for other in orders.iter().filter(|other| **other != order.id) {
        act.note(Place::of_order(other, None), "Erased the customer's personal data");
    }
    let summary = format!("Erased the customer's personal data in {}", words::count(orders.len() as i64, "order"));
    Ok(act.note(Place::of_order(&order.id, None), summary))
}
