//! Puts the charges and refunds that events tell of in their order's ledgers.

use crate::Result;
use crate::case::CaseKind;
use crate::case::store::{self as cases, Matter};
use crate::engine::mirror::books::Books;
use crate::engine::mirror::placing::NO_CHARGE;
use crate::engine::work::Work;
use crate::event::{self, Heard};
use crate::order::OrderId;
use crate::payment::Particulars;
use crate::saga::rules::Listed;
use crate::source::Key;
use crate::source::states::Paying;
use crate::timeline::store::NewEntry;
use crate::timeline::{Event, Mirrored, Reported};

/// A refund that came before its charge is among the `earlier` ones. Placing one again changes nothing.
pub async fn record(
    work: &mut Work<'_>,
    books: &mut Books,
    order: &OrderId,
    events: &[&Heard],
    earlier: &[Reported],
) -> Result<()> {
    let all = events.iter().map(|event| (&event.reported, true)).chain(earlier.iter().map(|own| (own, false)));
    let mut moves =
        Vec::from_iter(all.filter_map(|(reported, is_new)| Some((reported, reported.moved.as_ref()?, is_new))));
    moves.retain(|(_, moved, is_new)| *is_new || moved.is_refund);
    moves.sort_by_key(|(reported, moved, _)| (moved.is_refund, reported.at));
    for (reported, moved, is_new) in moves {
        let listed = Listed {
            row: Some(Key(moved.key.clone())),
            is_refund: moved.is_refund,
            reference: moved.reference.clone(),
            particulars: Particulars { made_at: Some(reported.at), ..Particulars::default() },
            ..Listed::of(Paying::Succeeded, moved.money)
        };
        let seen = Mirrored { source: event::ORIGIN.to_owned(), at: Some(reported.at), ..Mirrored::default() };
        match books.place(work, order, listed, moved.charge.clone(), seen).await? {
            Err(why) if is_new && why != NO_CHARGE => {
                let matter = Matter { order_id: order.clone(), step: None, kind: CaseKind::Conflict };
                let title = format!("{} of {} is not counted: {why}", reported.name, moved.money);
                if let Some(case) = cases::open(&mut work.db, &matter, &title, None, work.now).await? {
                    let (order_id, event) = (matter.order_id, Event::CaseOpened { case });
                    work.enter(NewEntry { order_id, saga_id: None, message_id: None, event, detail: None });
                }
            }
            _ => {}
        }
    }
    Ok(())
}
