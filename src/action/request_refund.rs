//! Asks for a refund of a charge, or for one made elsewhere to be recorded.

use super::act::{Act, Acted, Place};
use super::{Amount, consequences};
use crate::access::{Caller, Permission, Verb};
use crate::approval::{self, Measure, RequestState};
use crate::config::Config;
use crate::engine::load::Loaded;
use crate::message::MessageId;
use crate::money::{MOST_MINOR_UNITS, Money};
use crate::payment::Payment;
use crate::payment::PaymentKind;
use crate::problem::check_line;
use crate::saga::rules::{Input, Refusal};
use crate::saga::{Direction, Ledger, Saga};
use crate::view::{AmountField, Offer};
use crate::{Desk, Problem, Result, order, stripe};

/// Before any amount is given.
pub fn offer(verb: Verb, saga: &Saga, charge: &Payment, config: &Config) -> Offer {
    let room = charge.money.with_amount(saga.room(charge));
    let label = if verb == Verb::RequestRefund { "Request refund" } else { "Record refund made elsewhere" };
    let effects = match room.amount {
        ..=0 => Err(Problem::wrong_state(why_no_room(saga, charge))),
        _ if verb == Verb::RequestRefund => way_back(saga, charge, config).map(|()| Vec::new()),
        _ => Ok(Vec::new()),
    };
    let hint = format!("Up to {room} of the {} charged.", charge.money);
    let amount = AmountField { value: room.to_typed(), hint, is_understood: false, problem: None };
    Offer { amount: Some(amount), ..Offer::new(verb, charge.id, label, effects) }
}

/// A charge that the desk did not make can be refunded only where the config says how.
fn way_back(saga: &Saga, charge: &Payment, config: &Config) -> Result<()> {
    let Some(Ledger { source, .. }) = saga.ledger() else { return Ok(()) };
    let route = config.route(&saga.definition.route(&saga.definition.steps[Ledger::CHARGE], Direction::Refund));
    match route {
        None => Err(Problem::wrong_state(format!(
            "The config of {source} has no `refund` address, and no provider to refund through."
        ))),
        Some(route) if route.stripe.is_some() && charge.reference.is_none() && charge.particulars.alias.is_none() => {
            Err(Problem::wrong_state(format!("{source} gives no `reference` by which Stripe would know this charge.")))
        }
        Some(_) => Ok(()),
    }
}

/// For an order with nothing to refund, so that its button can say why.
pub fn refusal(order: &order::OrderId) -> Offer {
    Offer::new(Verb::RequestRefund, order, "Request refund", Err(no_charge()))
}

fn no_charge() -> Problem {
    Problem::wrong_state("The desk knows of no charge for this order that has succeeded.")
}

/// The order's one charge, or the one that `named` is the id or reference of.
pub async fn charge_to_refund(desk: &Desk, caller: &Caller, order: &str, named: Option<&str>) -> Result<MessageId> {
    caller.require(Permission::RequestRefunds)?;
    let mut db = desk.db.read().await?;
    let order = order::store::get(&mut db, order).await?.id;
    let loaded = Loaded::find(desk, &mut db, &[], &[order]).await?;
    let charges: Vec<_> = loaded.sagas.values().flat_map(|stored| stored.saga.paid_charges()).collect();
    let is_meant = |charge: &&&Payment| named.is_none_or(|name| charge.id.to_string() == name || charge.goes_by(name));
    match charges.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        [only] => Ok(only.id),
        _ if charges.is_empty() => Err(no_charge()),
        _ => {
            let known = crate::words::listed(charges.iter().map(|charge| format!("{} ({})", charge.id, charge.money)));
            Err(Problem::invalid("payment_id", format!("`payment_id` must be one of the order's charges: {known}.")))
        }
    }
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let (verb, id) = (act.request.verb, act.request.target.parse::<MessageId>()?);
    let stored = act.lock_saga(id.saga_id()).await?;
    let saga = &stored.saga;
    let charge = saga.paid_charges().find(|charge| charge.id == id).ok_or(Problem::from(Refusal::NoSuchCharge))?;
    let mut offer = offer(verb, saga, charge, &act.desk.config.load());
    let reference = act.request.text.trim();
    let measure_of = |amount| match verb {
        Verb::RequestRefund => Measure::Refund { charge: id, amount },
        _ => Measure::RefundElsewhere { charge: id, amount, reference: reference.to_owned() },
    };
    let understood = amount(act.request.amount.as_ref(), charge, verb, &act.desk.config.load()).and_then(|money| {
        Ok((money, consequences::of(saga, Input::Approved(None, measure_of(money.amount)), act.work.now)?))
    });

    if let Some((field, Amount::Typed(typed))) = offer.amount.as_mut().zip(act.request.amount.as_ref()) {
        field.value = typed.clone();
        (field.is_understood, field.problem) = (understood.is_ok(), understood.clone().err().map(|why| why.detail));
    }
    if let Ok((money, effects)) = &understood {
        offer.label = match verb {
            Verb::RequestRefund => format!("Request refund of {money}"),
            _ => format!("Record refund of {money}"),
        };
        offer.effects = consequences::once_approved(effects.clone());
        offer.warnings = warnings(act, saga, charge).await?;
    }
    if verb == Verb::RecordRefund {
        offer = offer.with_text("Its reference, such as the bank transfer's", "", true);
    }
    act.confirm(offer)?;
    let (money, _) = understood?;
    if verb == Verb::RecordRefund {
        check_line("reference", reference, 255)?;
    }
    act.ask(saga, Place::of_saga(&stored, None), measure_of(money.amount)).await
}

fn amount(given: Option<&Amount>, charge: &Payment, verb: Verb, config: &Config) -> Result<Money> {
    let money = match given {
        Some(Amount::Typed(typed)) => Money::from_typed(typed, charge.money.currency)?,
        Some(Amount::MinorUnits(amount @ 1..=MOST_MINOR_UNITS)) => charge.money.with_amount(*amount),
        _ => return Err(Problem::invalid("amount", "`amount` must be a number of minor units above zero.")),
    };
    if verb == Verb::RequestRefund && config.stripe(&charge.provider).is_some() {
        stripe::amount::to_wire(money)?;
    }
    Ok(money)
}

async fn warnings(act: &mut Act<'_>, saga: &Saga, charge: &Payment) -> Result<Vec<String>> {
    let others = approval::store::find(&mut act.work.db, &[], std::slice::from_ref(&saga.order_id)).await?;
    let waiting = others
        .iter()
        .filter(|other| other.state == RequestState::Requested)
        .map(|other| format!("Request {} by {} is waiting already: {}.", other.id, other.requested_by, other.title));
    let failed = (act.request.verb == Verb::RequestRefund).then(|| failed_refund_warning(saga, charge)).flatten();
    let goes_on = (!saga.state().has_ended() && !saga.is_backward() && saga.ledger().is_none())
        .then(|| "A refund does not stop the order, whose steps go on. To cancel it, have it compensated.".to_owned());
    Ok(waiting.chain(failed).chain(goes_on).collect())
}

fn why_no_room(saga: &Saga, charge: &Payment) -> &'static str {
    let mut against = saga.payments.iter().filter(|own| own.parent_id == Some(charge.id));
    if against.any(|own| own.kind == PaymentKind::Dispute && own.state.may_have_moved_money()) {
        "What has not been refunded of this charge is disputed."
    } else if saga.kept(charge) > 0 {
        "A refund of what is left has no outcome yet, and a second could pay it twice."
    } else {
        "This charge has been refunded in full."
    }
}

pub(super) fn failed_refund_warning(saga: &Saga, charge: &Payment) -> Option<String> {
    let failed = charge.money.with_amount(saga.failed_refunds(charge));
    (failed.amount > 0)
        .then(|| format!("An earlier refund of {failed} has failed and is still owed. This one does not replace it."))
}
