//! The rows of an `orders` query.

use super::update::{Change, Update};
use crate::Result;
use crate::order::mirrored::{self, Listing};
use crate::source::column::Column;
use crate::timeline::store::NewEntry;
use crate::timeline::{Event, Mirrored, Turn};

impl Update<'_> {
    pub async fn take_orders(&mut self, changes: &[Change]) -> Result<()> {
        let mut listings = Vec::new();
        for change @ Change { seen, before, after } in changes {
            let Some(id) = &after.order_id else { continue };
            listings.push(Listing {
                id,
                placed_at: seen.created_at.map(|at| at.min(self.work.now)),
                total: seen.money,
                customer_id: seen.label(Column::CustomerId),
                email: seen.label(Column::Email),
                name: seen.label(Column::Name),
                items: seen.personal(Column::Items),
                their_state: seen.their_state.clone(),
            });
            let event = match before {
                None => Mirrored { turn: Some(Turn::Began), at: seen.created_at, ..self.event(after) },
                Some(before) if before.mark == after.mark => continue,
                Some(_) => {
                    Mirrored { their_state: seen.their_state.clone(), at: self.time_of(change), ..self.event(after) }
                }
            };
            let event = Event::Mirrored(event);
            self.work.enter(NewEntry { order_id: id.clone(), saga_id: None, message_id: None, event, detail: None });
        }
        if let Some((order, other)) =
            mirrored::list(&mut self.work.db, self.origin.source, &listings, self.work.now).await?
        {
            let remedy = "If they are different orders, give this source's `order_id` a prefix.";
            self.problem = Some(format!("Order {order} has another total in {other}. {remedy}"));
        }
        Ok(())
    }
}
