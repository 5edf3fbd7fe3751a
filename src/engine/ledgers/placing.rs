//! Finds the ledger that a charge or a refund belongs in, whether a source lists it or an event tells of it.

use super::books::{Books, decide, is_charged_here};
use crate::engine::work::{Occasion, Work};
use crate::order::OrderId;
use crate::payment::{Payment, PaymentKind};
use crate::saga::rules::{Input, Listed};
use crate::saga::{Echo, Ledger, Saga, SagaId};
use crate::source::states::Paying;
use crate::timeline::Mirrored;
use crate::{Result, event};

/// The error is why it cannot go on its order's record.
pub type Placed = Result<(), &'static str>;

pub const MISFIT: &str = "it does not fit its charge";
pub const NO_CHARGE: &str = "it refunds a charge that is not listed as paid";

impl Books {
    /// `charge` is how a refund names its charge. `event` says who tells of it, and when it happened.
    pub async fn place(
        &mut self,
        work: &mut Work<'_>,
        order: &OrderId,
        mut listed: Listed,
        charge: Option<String>,
        event: Mirrored,
    ) -> Result<Placed> {
        let owner = listed.reference.as_ref().and_then(|reference| self.owner(reference, listed.is_refund));
        if listed.is_refund || owner.is_some() {
            self.store_new(work).await?;
        }
        let (sagas, source, at) = (self.of_order(work, order), event.source.clone(), event.at.unwrap_or(work.now));
        let ledgers = Vec::from_iter(sagas.iter().copied().filter(|saga| saga.ledger().is_some()));
        let is_ours = |ledger: &Ledger| is_ours(work, ledger, &source);
        let ledger = match listed.is_refund {
            true => ledger_of_refund(&ledgers, &listed, charge, is_ours),
            false => ledger_of_charge(&ledgers, &listed, is_ours)
                .or_else(|| told_the_other_way(&ledgers, &listed, source == event::ORIGIN)),
        };
        // A source's books stay the authority on a charge that an event tells of too.
        let moves_home =
            source != event::ORIGIN || ledger.and_then(Saga::ledger).is_some_and(|own| own.source == source);
        let ledger = ledger.map(|saga| saga.id);
        // A reference is unique, and one charge may pay for several orders.
        if owner.is_some() && owner != ledger {
            listed.particulars.alias = listed.reference.take();
        }
        match ledger {
            _ if listed.money.amount == 0 => {}
            Some(id) => {
                self.claim(listed.reference.clone(), listed.is_refund, id);
                if moves_home {
                    self.keep_at_home(work, id, &source).await?;
                } else if !listed.is_refund {
                    listed.row = None;
                }
                let Ok(decision) = decide(&work.loaded.saga(id)?.saga, listed, event, at) else {
                    return Ok(Err(MISFIT));
                };
                work.absorb(decision, Occasion::default()).await?;
            }
            None if let Some(payer) = sagas.iter().find(|saga| is_charged_here(saga)) => {
                let (placed, echoes) = against_own_record(&sagas, &payer.progress.echoes, &listed, source);
                if echoes != payer.progress.echoes {
                    work.apply(payer.id, Input::Echoed(echoes), Occasion::default()).await?;
                }
                return Ok(placed);
            }
            None if listed.is_refund && matches!(listed.state, Paying::Failed | Paying::Cancelled) => {}
            None if listed.is_refund => return Ok(Err(NO_CHARGE)),
            // It would come back without its refunds, and could be refunded again.
            None if listed.reference.as_ref().is_some_and(|own| self.removed.contains(own)) => {
                return Ok(Err("retention has removed this charge and its refunds"));
            }
            None => drop(self.add(work, order, Ledger { source, ..Ledger::default() }, listed, event).await?),
        }
        Ok(Ok(()))
    }

    /// Takes over the ledger that an event has made for a charge which the provider now tells of.
    pub async fn adopt_heard(
        &mut self,
        work: &mut Work<'_>,
        order: &OrderId,
        charge: &Listed,
        source: &str,
    ) -> Result<Option<SagaId>> {
        let mut heard = self.of_order(work, order);
        heard.retain(|saga| saga.ledger().is_some_and(|ledger| ledger.source == event::ORIGIN));
        let named = heard.iter().copied().find(|saga| has_reference(saga, charge));
        let Some(id) = named.or_else(|| told_the_other_way(&heard, charge, false)).map(|saga| saga.id) else {
            return Ok(None);
        };
        self.claim(charge.reference.clone(), false, id);
        self.keep_at_home(work, id, source).await?;
        Ok(Some(id))
    }
}

fn has_reference(saga: &Saga, listed: &Listed) -> bool {
    let mut takings = saga.payments.iter().filter(|payment| !payment.kind.returns_money());
    listed.reference.as_ref().is_some_and(|name| takings.any(|payment| payment.goes_by(name)))
}

/// Whether the ledger came from this source, under its present name or an earlier one.
pub fn is_ours(work: &Work<'_>, ledger: &Ledger, source: &str) -> bool {
    ledger.source == source
        || ledger.source != event::ORIGIN && !work.desk.config.load().sources.contains_key(&ledger.source)
}

fn ledger_of_charge<'s>(ledgers: &[&'s Saga], listed: &Listed, is_ours: impl Fn(&Ledger) -> bool) -> Option<&'s Saga> {
    let find = |test: &dyn Fn(&Saga, &Ledger) -> bool| {
        ledgers.iter().copied().find(|saga| saga.ledger().is_some_and(|ledger| test(saga, ledger)))
    };
    let is_paid = matches!(listed.state, Paying::Succeeded | Paying::Refunded);
    find(&|_, ledger| ledger.their_key == listed.row && is_ours(ledger))
        .or_else(|| find(&|saga, _| has_reference(saga, listed)))
        // The provider may have told of it first.
        .or_else(|| find(&|saga, ledger| is_paid && ledger.their_key.is_none() && saga.total == Some(listed.money)))
}

/// A source's row and an event for the same amount are one charge, unless their references say otherwise.
fn told_the_other_way<'s>(ledgers: &[&'s Saga], listed: &Listed, is_an_event: bool) -> Option<&'s Saga> {
    let is_paid = matches!(listed.state, Paying::Succeeded | Paying::Refunded);
    ledgers.iter().copied().filter(|_| is_paid).find(|saga| {
        let is_the_others = saga.ledger().is_some_and(|own| (own.source == event::ORIGIN) != is_an_event);
        let could_be = |charge: &Payment| {
            charge.state.may_have_moved_money() && (listed.reference.is_none() || !charge.has_own_reference())
        };
        is_the_others && saga.total == Some(listed.money) && saga.charges().any(could_be)
    })
}

fn ledger_of_refund<'s>(
    ledgers: &[&'s Saga],
    listed: &Listed,
    charge: Option<String>,
    is_ours: impl Fn(&Ledger) -> bool,
) -> Option<&'s Saga> {
    let paid = ledgers.iter().copied().filter(|saga| saga.paid_charges().next().is_some());
    let find = |test: &dyn Fn(&Saga) -> bool| paid.clone().find(|saga| test(saga));
    let row = listed.row.as_ref().map(|row| &row.0);
    let known = find(&|saga| {
        saga.progress
            .refunds
            .iter()
            .any(|refund| refund.listed_as.iter().chain(&refund.heard_as).any(|own| Some(own) == row))
    });
    known.or_else(|| match &charge {
        Some(name) => find(&|saga| {
            let key = saga.ledger().filter(|ledger| is_ours(ledger)).and_then(|ledger| ledger.their_key.as_ref());
            key.is_some_and(|key| key.id() == name) || saga.charges().any(|charge| charge.goes_by(name))
        }),
        None => {
            find(&|saga| saga.paid_charges().any(|charge| saga.room(charge) >= listed.money.amount)).or(find(&|_| true))
        }
    })
}

/// For an order that the desk has charged itself, its own record stands, and others can only show it to lack a refund.
/// Each of its refunds answers for one row of a source, so this also gives the rows that are answered for.
fn against_own_record(sagas: &[&Saga], before: &[Echo], listed: &Listed, source: String) -> (Placed, Vec<Echo>) {
    let payments = sagas.iter().flat_map(|saga| &saga.payments);
    let refunds = payments.filter(|own| own.kind == PaymentKind::Refund && own.state.may_have_moved_money());
    let refunds = refunds.map(|refund| refund.money).filter(|money| money.currency == listed.money.currency);
    let (row, money) = (listed.row.clone().map(|row| row.0).unwrap_or_default(), listed.money);
    let mut echoes = Vec::from_iter(before.iter().filter(|own| (&own.source, &own.row) != (&source, &row)).cloned());
    let is_made = listed.is_refund && matches!(listed.state, Paying::Succeeded | Paying::Refunded);
    let taken = echoes.iter().filter(|own| is_made && own.source == source && own.money == money).count();
    let is_known = match listed.state {
        Paying::Failed | Paying::Cancelled => true,
        _ if listed.is_refund => refunds.filter(|own| *own == money).count() > taken,
        _ => refunds.map(|own| own.amount).sum::<i64>() >= listed.refunded_in_all().unwrap_or(0),
    };
    echoes.extend((is_known && is_made).then_some(Echo { source, row, money }));
    let why = "it tells of a refund that the desk's own record lacks. Record it as made elsewhere";
    (is_known.then_some(()).ok_or(why), echoes)
}
