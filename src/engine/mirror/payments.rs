//! The rows of a `payments` query. Each charge gets a ledger, and each refund goes to its charge's.

use super::books::{Books, decide, is_charged_here};
use super::update::{Change, Update};
use crate::Result;
use crate::engine::work::Occasion;
use crate::order::OrderId;
use crate::payment::{Particulars, PaymentKind};
use crate::saga::rules::{Input, Listed};
use crate::saga::store as sagas;
use crate::saga::{Ledger, Saga};
use crate::source::Source;
use crate::source::column::Column;
use crate::source::rows::Tracked;
use crate::source::states::{Paying, State};
use crate::timeline::{Event, Mirrored, Turn};

/// The error is why a row cannot go on its order's record.
type Placed = Result<(), &'static str>;

impl Update<'_> {
    pub async fn take_payments(&mut self, source: &Source, changes: &mut [Change]) -> Result<()> {
        let orders = Vec::from_iter(changes.iter().filter_map(|change| change.after.order_id.clone()));
        let references = Vec::from_iter(changes.iter().filter_map(|change| change.seen.label(Column::Reference)));
        let mut books = Books::open(&mut self.work, &source.provider, &orders, &references).await?;
        changes.sort_by_key(|change| (change.seen.is_refund, change.seen.created_at));
        for change in changes {
            let placed = match change.after.order_id.clone() {
                Some(order) if change.seen.order_id.as_ref().is_some_and(|named| *named != order) => {
                    Err("it has moved to another order, and money on an order's record stays there")
                }
                Some(order) => self.place(&mut books, &order, change).await?,
                None if change.seen.is_refund => Err("it is a refund, and neither it nor its `charge` gives one order"),
                None => Ok(()),
            };
            if let Err(why) = placed {
                self.problem.get_or_insert(format!("Row {}: {why}.", change.after.key));
                change.after.leave_unplaced();
            }
            // One with no order is read again when a clue gives it one.
            change.after.is_open &= change.after.order_id.is_some();
        }
        books.store_new(&mut self.work).await
    }

    async fn place(&mut self, books: &mut Books, order: &OrderId, change: &Change) -> Result<Placed> {
        let Some(mut listed) = self.listed(change) else { return Ok(Err("it cannot be read as a charge or a refund")) };
        let owner = listed.reference.as_ref().and_then(|reference| books.owner(reference, listed.is_refund));
        if listed.is_refund || owner.is_some() {
            books.store_new(&mut self.work).await?;
        }
        let sagas = books.of_order(&self.work, order);
        let ledgers = Vec::from_iter(sagas.iter().copied().filter(|saga| saga.ledger().is_some()));
        let ledger = match listed.is_refund {
            true => self.ledger_of_refund(&ledgers, &listed, change.seen.label(Column::Charge)),
            false => self.ledger_of_charge(&ledgers, &listed),
        };
        let ledger = ledger.map(|saga| saga.id);
        // A reference is unique, and one charge may pay for several orders.
        if owner.is_some() && owner != ledger {
            listed.particulars.alias = listed.reference.take();
        }
        let at = self.time_of(change);
        let event = Mirrored { their_state: change.seen.their_state.clone(), at, ..self.event(&change.after) };
        match ledger {
            _ if listed.money.amount == 0 => {}
            Some(id) => {
                books.claim(listed.reference.clone(), listed.is_refund, id);
                books.keep_at_home(&mut self.work, id, self.origin.source).await?;
                let decision = decide(&self.work.loaded.saga(id)?.saga, listed, event, at.unwrap_or(self.work.now));
                let Ok(decision) = decision else { return Ok(Err("it does not fit its charge")) };
                self.work.absorb(decision, Occasion::default()).await?;
            }
            None if sagas.iter().any(|saga| is_charged_here(saga)) => {
                return Ok(agrees_with_own_record(&sagas, &listed));
            }
            None if listed.is_refund && matches!(listed.state, Paying::Failed | Paying::Cancelled) => {}
            None if listed.is_refund => return Ok(Err("it refunds a charge that is not listed as paid")),
            None => {
                let ledger = Ledger { source: self.origin.source.to_owned(), ..Ledger::default() };
                books.add(&mut self.work, order, ledger, listed, event).await?;
            }
        }
        Ok(Ok(()))
    }

    /// What was last seen of them stays on record.
    pub async fn lose_payments(&mut self, rows: &[Tracked]) -> Result<()> {
        let orders = Vec::from_iter(rows.iter().filter_map(|row| row.order_id.clone()));
        let ids = sagas::ids_of_orders(&mut self.work.db, &orders).await?;
        self.work.lock(&ids).await?;
        for id in ids {
            let saga = &self.work.loaded.saga(id)?.saga;
            let key = saga.ledger().filter(|ledger| self.is_ours(ledger)).and_then(|ledger| ledger.their_key.as_ref());
            if let Some(row) =
                rows.iter().find(|row| Some(&row.key) == key && row.order_id.as_ref() == Some(&saga.order_id))
            {
                let event = Mirrored { turn: Some(Turn::Gone), name: Some("a payment".to_owned()), ..self.event(row) };
                self.enter(row, Event::Mirrored(event), None);
                self.work.apply(id, Input::Unlisted, Occasion::default()).await?;
            }
        }
        Ok(())
    }

    /// Whether the ledger came from this source, under its present name or an earlier one.
    fn is_ours(&self, ledger: &Ledger) -> bool {
        ledger.source == self.origin.source || !self.origin.desk.config.load().sources.contains_key(&ledger.source)
    }

    fn ledger_of_charge<'s>(&self, ledgers: &[&'s Saga], listed: &Listed) -> Option<&'s Saga> {
        let find = |test: &dyn Fn(&Saga, &Ledger) -> bool| {
            ledgers.iter().copied().find(|saga| saga.ledger().is_some_and(|ledger| test(saga, ledger)))
        };
        let has_reference = |saga: &Saga| {
            let mut takings = saga.payments.iter().filter(|payment| !payment.kind.returns_money());
            listed.reference.as_ref().is_some_and(|name| takings.any(|payment| payment.goes_by(name)))
        };
        let is_paid = matches!(listed.state, Paying::Succeeded | Paying::Refunded);
        find(&|_, ledger| ledger.their_key == listed.row && self.is_ours(ledger))
            .or_else(|| find(&|saga, _| has_reference(saga)))
            // The provider may have told of it first.
            .or_else(|| find(&|saga, ledger| is_paid && ledger.their_key.is_none() && saga.total == Some(listed.money)))
    }

    fn ledger_of_refund<'s>(&self, ledgers: &[&'s Saga], listed: &Listed, charge: Option<String>) -> Option<&'s Saga> {
        let paid = ledgers.iter().copied().filter(|saga| saga.paid_charges().next().is_some());
        let find = |test: &dyn Fn(&Saga) -> bool| paid.clone().find(|saga| test(saga));
        let row = listed.row.as_ref().map(|row| &row.0);
        let known = find(&|saga| saga.progress.refunds.iter().any(|refund| refund.listed_as.as_ref() == row));
        known.or_else(|| match &charge {
            Some(name) => find(&|saga| {
                let key =
                    saga.ledger().filter(|ledger| self.is_ours(ledger)).and_then(|ledger| ledger.their_key.as_ref());
                key.is_some_and(|key| key.id() == name) || saga.charges().any(|charge| charge.goes_by(name))
            }),
            None => find(&|saga| saga.paid_charges().any(|charge| saga.room(charge) >= listed.money.amount))
                .or(find(&|_| true)),
        })
    }

    fn listed(&self, Change { seen, .. }: &Change) -> Option<Listed> {
        let State::Payment(state) = seen.state else { return None };
        let last4 = |digits: String| digits.chars().skip(digits.chars().count().saturating_sub(4)).collect();
        let (card_last4, made_at) = (seen.label(Column::CardLast4).map(last4), Some(self.beginning_of(seen)));
        Some(Listed {
            row: Some(seen.key.clone()),
            is_refund: seen.is_refund,
            reference: seen.label(Column::Reference),
            message: seen.message_id.as_ref().and_then(|id| id.parse().ok()),
            refunded: seen.refunded,
            particulars: Particulars { card_last4, made_at, ..Particulars::default() },
            ..Listed::of(state, seen.money?)
        })
    }
}

/// For an order that the desk has charged itself, its own record stands, and the books can only show it to lack a refund.
fn agrees_with_own_record(sagas: &[&Saga], listed: &Listed) -> Placed {
    let payments = sagas.iter().flat_map(|saga| &saga.payments);
    let mut refunds = payments.filter(|own| own.kind == PaymentKind::Refund && own.state.may_have_moved_money());
    let is_known = match listed.state {
        Paying::Failed | Paying::Cancelled => true,
        _ if listed.is_refund => refunds.any(|refund| refund.money == listed.money),
        _ => refunds.map(|refund| refund.money.amount).sum::<i64>() >= listed.refunded_in_all().unwrap_or(0),
    };
    is_known.then_some(()).ok_or("it tells of a refund that the desk's own record lacks. Record it as made elsewhere")
}
