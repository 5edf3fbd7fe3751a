//! Starting a saga. It is acknowledged only once it is committed.

pub mod arrears;
pub mod waiters;

use super::batch;
use super::work::Work;
use crate::access::{Caller, Permission};
use crate::db::{digest, to_json};
use crate::message::is_traceparent;
use crate::money::{Currency, MOST_MINOR_UNITS, Money};
use crate::order::OrderId;
use crate::order::store::{self as orders, NewOrder};
use crate::personal::Personal;
use crate::problem::{Code, check_line};
use crate::saga::contents::{Contents, is_same_json};
use crate::saga::keys::{self, Original};
use crate::saga::rules::{self, Input};
use crate::saga::store::{self as sagas, NewSaga, StoredSaga};
use crate::saga::{Definition, Saga, SagaId, SagaState};
use crate::{DateTime, Desk, Problem, Result, payment, retention, stripe, words};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How soon a waiting caller learns of an end that another instance committed.
const WAIT_POLL: Duration = Duration::from_millis(250);

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// Its name in the config.
    pub saga: String,
    pub order_id: OrderId,
    /// In minor units.
    pub amount: Option<i64>,
    pub currency: Option<Currency>,
    pub customer: Option<Customer>,
    pub payment_method: Option<String>,
    /// Given to every step, byte for byte.
    #[schema(value_type = Option<Object>)]
    pub input: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize, Serialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Customer {
    pub id: Option<String>,
    pub email: Option<String>,
    pub name: Option<String>,
}

#[derive(Default)]
pub struct StartOptions {
    pub idempotency_key: Option<String>,
    pub traceparent: Option<String>,
    pub wait: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Serialize, utoipa::ToSchema)]
pub struct Started {
    pub id: SagaId,
    pub state: SagaState,
    #[serde(skip)]
    pub is_new: bool,
}

pub struct CheckedStart {
    saga: Saga,
    definition_id: i64,
    contents: Contents,
    customer: Customer,
    idempotency_key: Option<String>,
    fingerprint: i64,
}

impl Desk {
    pub async fn start_saga(&self, caller: &Caller, start: Start, options: StartOptions) -> Result<Started> {
        caller.require(Permission::RunSagas)?;
        let Some(wait) = options.wait else {
            return self.starts.submit(self, self.check(start, options)?).await;
        };
        if wait > LONGEST_WAIT {
            return Err(Problem::invalid("wait", format!("`wait` may be up to {}s.", LONGEST_WAIT.as_secs())));
        }
        let start = self.check(start, options)?;
        let mut waiter = self.waiters.add(start.saga.id)?;
        let mut started = self.starts.submit(self, start).await?;
        let deadline = tokio::time::Instant::now() + wait;
        while !started.state.has_ended() && tokio::time::Instant::now() < deadline && !self.is_stopping() {
            let next_look = deadline.min(tokio::time::Instant::now() + WAIT_POLL);
            started.state = match tokio::time::timeout_at(next_look, &mut waiter.ended).await {
                Ok(state) => return Ok(Started { state: state.unwrap_or(started.state), ..started }),
                // The saga has started, so a failed look must not read as a failed start.
                Err(_) => self.unless_cut_off(self.state_of(started.id)).await.flatten().unwrap_or(started.state),
            };
        }
        Ok(started)
    }

    async fn state_of(&self, saga: SagaId) -> Result<SagaState> {
        sagas::state_of(&mut *self.db.read().await?, saga).await
    }

    fn check(&self, start: Start, options: StartOptions) -> Result<CheckedStart> {
        let config = self.config.load();
        let Some(configured) = config.sagas.get(&start.saga) else {
            let known = if config.sagas.is_empty() { "none".to_owned() } else { words::listed(config.sagas.keys()) };
            let asked = words::shortened(&start.saga, 100);
            return Err(Problem::invalid("saga", format!("There is no saga “{asked}”. The config has: {known}.")));
        };
        let total = total(&start, &configured.definition)?;
        let mut customer = start.customer.unwrap_or_default();
        let mut payment_method = start.payment_method;
        let lines = [
            ("customer.id", &mut customer.id),
            ("customer.email", &mut customer.email),
            ("customer.name", &mut customer.name),
            ("payment_method", &mut payment_method),
        ];
        for (field, text) in lines {
            text.take_if(|text| text.is_empty());
            text.iter().try_for_each(|text| check_line(field, text, 500))?;
        }
        options.idempotency_key.iter().try_for_each(|key| check_line("Idempotency-Key", key, 255))?;

        let id = SagaId::new(self.clock.now(), rand::random());
        let mut saga = Saga::new(id, start.order_id.clone(), Arc::clone(&configured.definition), total);
        if provider_of(&saga).is_some_and(|provider| config.stripe(provider).is_some()) {
            saga.progress.adopts = check_for_stripe(total, payment_method.as_deref())?;
        }
        Ok(CheckedStart {
            fingerprint: digest(to_json(&(&start.saga, &start.order_id, total, &customer, &payment_method))?),
            saga,
            definition_id: configured.definition_id,
            contents: Contents {
                traceparent: options.traceparent.filter(|header| is_traceparent(header)),
                payment_method: payment_method.map(Personal::new),
                input: start.input.map(|input| Personal::new(String::from(Box::<str>::from(input)))),
                results: None,
            },
            customer,
            idempotency_key: options.idempotency_key,
        })
    }
}

fn provider_of(saga: &Saga) -> Option<&str> {
    saga.definition.steps[saga.definition.first_payment()?].provider()
}

/// Gives the intent that the saga is to adopt, if it is not to make its own.
fn check_for_stripe(total: Option<Money>, payment_method: Option<&str>) -> Result<Option<String>> {
    let Some(total) = total.filter(|total| total.amount > 0) else { return Ok(None) };
    stripe::amount::to_wire(total)?;
    match payment_method {
        Some(id) if !id.contains("_secret_") => Ok(stripe::is_intent(id).then(|| id.to_owned())),
        _ => Err(Problem::invalid(
            "payment_method",
            "This saga pays through Stripe, so `payment_method` must be the id of a payment method (pm_…) to \
             charge or of an intent (pi_…) to wait for.",
        )),
    }
}

fn total(start: &Start, definition: &Definition) -> Result<Option<Money>> {
    match (start.amount, start.currency) {
        (Some(amount @ 0..=MOST_MINOR_UNITS), Some(currency)) => Ok(Some(Money { amount, currency })),
        (Some(_), Some(_)) => {
            Err(Problem::invalid("amount", format!("`amount` must be from 0 to {MOST_MINOR_UNITS}.")))
        }
        (Some(_), None) => Err(Problem::invalid("currency", "`amount` needs a `currency`.")),
        (None, _) if definition.moves_money() => {
            Err(Problem::invalid("amount", "This saga takes a payment, so it needs an `amount` and a `currency`."))
        }
        (None, Some(_)) => Err(Problem::invalid("amount", "`currency` needs an `amount`.")),
        (None, None) => Ok(None),
    }
}

impl batch::Job for CheckedStart {
    type Output = Started;

    fn bytes(&self) -> usize {
        self.contents.input.as_ref().map_or(0, |input| input.bytes().len())
    }

    async fn run(desk: &Desk, starts: &[Self]) -> Result<Vec<Result<Started>>> {
        desk.arrears.give_way().await;
        let mut work = Work::begin(desk).await?;
        let begun = starts.iter().map(|start| start.begin(work.now)).collect::<Result<Vec<_>>>()?;
        let mut rows = Vec::with_capacity(starts.len());
        for (start, (stored, _)) in starts.iter().zip(&begun) {
            if start.holder_of_adopted(&mut work).await?.is_none() {
                rows.push(start.row(stored));
            }
        }
        let inserted: HashSet<_> = sagas::insert(&mut work.db, &rows, false).await?.into_iter().collect();
        rows.retain(|row| inserted.contains(&row.stored.saga.id));
        let mut taken_back = keys::take_back_refused(&mut work.db, &rows).await?;

        let (mut results, mut placed) = (Vec::new(), Vec::new());
        for (start, (stored, effects)) in starts.iter().zip(begun) {
            if let Some(refusal) = taken_back.remove(&start.saga.id) {
                results.push(start.answer_to(refusal));
            } else if inserted.contains(&start.saga.id) {
                results.push(Ok(Started { id: start.saga.id, state: stored.state, is_new: true }));
                placed.push(start.placed());
                work.absorb_start(stored, effects).await?;
            } else {
                let original = keys::holder(&mut work.db, &start.row(&stored)).await?;
                results.push(match start.holder_of_adopted(&mut work).await?.filter(|_| original.is_none()) {
                    Some(order) => Err(Problem::invalid("payment_method", format!("This intent pays for {order}."))),
                    None => start.repeat_of(original),
                });
            }
        }
        orders::place(&mut work.db, &placed, work.now).await?;
        work.commit().await?;
        Ok(results)
    }
}

impl CheckedStart {
    fn begin(&self, now: DateTime) -> Result<(StoredSaga, Vec<rules::Effect>)> {
        let rules::Decision { saga, effects, .. } = rules::decide(&self.saga, Input::Start, now)?;
        let (state, wake_at, contents) = (saga.state(), saga.next_deadline(), self.contents.clone());
        Ok((StoredSaga { saga, version: 1, state, started_at: now, state_since: now, wake_at, contents }, effects))
    }

    /// One payment must not pay for two orders.
    async fn holder_of_adopted(&self, work: &mut Work<'_>) -> Result<Option<String>> {
        let Some((intent, provider)) = self.saga.progress.adopts.as_ref().zip(provider_of(&self.saga)) else {
            return Ok(None);
        };
        if let Some((_, order)) = payment::store::owner(&mut work.db, provider, None, intent).await? {
            return Ok(Some(format!("order {order}")));
        }
        let removed = retention::had_payments(&mut work.db, provider, std::slice::from_ref(intent)).await?;
        Ok(removed.first().map(|_| "an order that retention has removed".to_owned()))
    }

    fn row<'a>(&'a self, stored: &'a StoredSaga) -> NewSaga<'a> {
        let idempotency_key = self.idempotency_key.as_deref();
        NewSaga { stored, definition_id: self.definition_id, idempotency_key, fingerprint: self.fingerprint }
    }

    fn placed(&self) -> NewOrder<'_> {
        let Customer { id, email, name } = &self.customer;
        let (customer_id, email, name) = (id.as_deref(), email.as_deref(), name.as_deref());
        NewOrder { id: &self.saga.order_id, total: self.saga.total, customer_id, email, name }
    }

    fn repeat_of(&self, original: Option<Original>) -> Result<Started> {
        let original = original.ok_or_else(|| Problem::internal("two sagas drew the same id"))?;
        let json = |input: &Option<Personal>| {
            input.as_ref().map_or("null".to_owned(), |input| String::from_utf8_lossy(input.bytes()).into())
        };
        if original.fingerprint == self.fingerprint && is_same_json(&json(&original.input), &json(&self.contents.input))
        {
            return Ok(Started { id: original.id, state: original.state, is_new: false });
        }
        Err(self.key_reused())
    }

    /// A removed saga's input is gone, so only the rest of its start is compared.
    fn answer_to(&self, refusal: keys::Refusal) -> Result<Started> {
        match refusal {
            keys::Refusal::Spent { id, state, fingerprint } if fingerprint == self.fingerprint => {
                Ok(Started { id, state, is_new: false })
            }
            keys::Refusal::Spent { .. } => Err(self.key_reused()),
            keys::Refusal::TooMany => Err(Problem::invalid(
                "order_id",
                format!("An order may have up to {} sagas. Check that this is one order's id.", keys::MOST_OF_AN_ORDER),
            )),
        }
    }

    fn key_reused(&self) -> Problem {
        let detail = match self.idempotency_key {
            Some(_) => "This Idempotency-Key has started a saga with other content. Use a new key for a new saga.",
            None => {
                "This saga has been started for this order with other content. To run it again, send an Idempotency-Key."
            }
        };
        Problem::new(Code::KeyReused, detail)
    }
}
