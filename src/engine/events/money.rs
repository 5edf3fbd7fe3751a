//! Puts the charges and refunds that events tell of in their order's ledgers.

use crate::Result;
use crate::case::store::{self as cases, Matter};
use crate::case::{CaseId, CaseKind, Resolution};
use crate::engine::ledgers::books::Books;
use crate::engine::ledgers::placing::{MISFIT, NO_CHARGE};
use crate::engine::work::Work;
use crate::event::{self, Heard};
use crate::money::Totals;
use crate::order::OrderId;
use crate::payment::Particulars;
use crate::saga::rules::{HEARD, Listed};
use crate::source::Key;
use crate::source::states::Paying;
use crate::timeline::store::NewEntry;
use crate::timeline::{Event, Mirrored, Moved, Reported};

/// A refund that came before its charge is among the `earlier` events. Placing one again changes nothing.
pub async fn record(
    work: &mut Work<'_>,
    books: &mut Books,
    order: &OrderId,
    events: &[&Heard],
    earlier: &[Reported],
) -> Result<()> {
    let all = events.iter().map(|event| (&event.reported, true)).chain(earlier.iter().map(|own| (own, false)));
    let mut moves =
        Vec::from_iter(all.filter_map(|(reported, is_new)| Some((reported, &**reported.moved.as_ref()?, is_new))));
    // Of two amounts under one reference the larger counts, whichever came first.
    moves.sort_by_key(|(reported, moved, _)| (moved.is_refund, &moved.key, -moved.money.amount, reported.at));
    let mut payments = Vec::from_iter(
        moves.chunk_by(|(_, one, _), (_, next, _)| (one.is_refund, &one.key) == (next.is_refund, &next.key)),
    );
    payments.sort_by_key(|tellings| (tellings[0].1.is_refund, tellings[0].0.at));
    let has_new_charge = moves.iter().any(|(_, moved, is_new)| *is_new && !moved.is_refund);
    let charges = Vec::from_iter(payments.iter().map(|tellings| tellings[0].1).filter(|moved| !moved.is_refund));
    let told_total = events.iter().find_map(|event| event.total);
    let total = told_total
        .or_else(|| books.of_order(work, order).iter().filter(|saga| saga.run().is_some()).find_map(|saga| saga.total));
    if let Some(total) = total.filter(|_| charges.len() > 1 && (has_new_charge || told_total.is_some()))
        && Totals::from_iter(charges.iter().map(|charge| charge.money)).of(total.currency) > total.amount
    {
        open_case(work, order, &format!("The order's charges come to more than its total of {total}")).await?;
    }
    for tellings in payments {
        let ((reported, moved, _), is_new) = (tellings[0], tellings.iter().any(|(.., is_new)| *is_new));
        if !(is_new || moved.is_refund && has_new_charge) {
            continue;
        }
        let subject = format!("{} of {}", reported.name, moved.money);
        if let Some((_, other, _)) = tellings.iter().find(|(_, other, _)| is_new && other.money != moved.money) {
            open_case(
                work,
                order,
                &format!("{subject} has the same reference as one of {}, and counts once", other.money),
            )
            .await?;
        }
        let unfit = format!("{subject} is not counted, since no charge fits it");
        let seen = Mirrored { source: event::ORIGIN.to_owned(), at: Some(reported.at), ..Mirrored::default() };
        match books.place(work, order, listed(reported, moved), moved.charge.clone(), seen).await? {
            Ok(()) if tellings.iter().any(|(.., is_new)| !is_new) => close_case(work, order, &unfit).await?,
            Err(NO_CHARGE | MISFIT) if is_new => open_case(work, order, &unfit).await?,
            Err(why) if is_new => open_case(work, order, &format!("{subject} is not counted: {why}")).await?,
            _ => {}
        }
    }
    Ok(())
}

fn listed(reported: &Reported, moved: &Moved) -> Listed {
    Listed {
        row: Some(Key(if moved.is_refund { format!("{HEARD}{}", moved.key) } else { moved.key.clone() })),
        is_refund: moved.is_refund,
        reference: moved.reference.clone(),
        particulars: Particulars { made_at: Some(reported.at), ..Particulars::default() },
        ..Listed::of(Paying::Succeeded, moved.money)
    }
}

async fn open_titled(work: &mut Work<'_>, order: &OrderId, title: &str) -> Result<Option<CaseId>> {
    let all = cases::of_order(&mut work.db, order).await?;
    Ok(all.iter().find(|case| case.resolution.is_none() && case.title.bytes() == title).map(|case| case.id))
}

async fn open_case(work: &mut Work<'_>, order: &OrderId, title: &str) -> Result<()> {
    let matter = Matter { order_id: order.clone(), step: None, kind: CaseKind::Conflict };
    if open_titled(work, order, title).await?.is_none()
        && let Some(case) = cases::open(&mut work.db, &matter, title, None, work.now).await?
    {
        enter(work, order, Event::CaseOpened { case });
    }
    Ok(())
}

async fn close_case(work: &mut Work<'_>, order: &OrderId, title: &str) -> Result<()> {
    if let Some(case) = open_titled(work, order, title).await? {
        cases::resolve(&mut work.db, case, Resolution::Gone, None, work.now).await?;
        enter(work, order, Event::CaseClosed { case, resolution: Resolution::Gone });
    }
    Ok(())
}

fn enter(work: &mut Work<'_>, order: &OrderId, event: Event) {
    work.enter(NewEntry { order_id: order.clone(), saga_id: None, message_id: None, event, detail: None });
}
