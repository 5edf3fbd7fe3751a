//! What a request is judged on, and the version that ties an approval to it.

use super::attached::Attachments;
use super::balance::Sums;
use super::verdict;
use crate::approval::store::StoredRequest;
use crate::approval::{Evidence, Measure};
use crate::db::Connection;
use crate::engine::load::Loaded;
use crate::order::OrderId;
use crate::payment::store::{self as payments, Revision};
use crate::saga::{CallState, MOST_STEPS, Saga};
use crate::{Desk, Result, words};

/// A version is the latest revision of the order's payments, times this, plus the steps that the saga has done.
const STEP_PLACES: i64 = MOST_STEPS as i64 + 1;

pub struct Dossier<'a> {
    loaded: &'a Loaded,
    revisions: Vec<Revision>,
    pub attached: Attachments,
}

impl<'a> Dossier<'a> {
    /// `loaded` holds every saga of these orders.
    pub async fn read(desk: &Desk, db: &mut Connection, loaded: &'a Loaded, orders: &[OrderId]) -> Result<Self> {
        let attached = Attachments::read(desk, db, orders).await?;
        Ok(Self { loaded, revisions: payments::revisions(db, orders).await?, attached })
    }

    /// Why it cannot be approved for now, if it would pay money out.
    pub fn holdup(&self, request: &StoredRequest) -> Result<()> {
        match request.measure {
            Measure::Refund { .. } | Measure::Compensate => {
                self.attached.holdup(self.saga(request)?, &self.loaded.of_order(&request.order_id))
            }
            _ => Ok(()),
        }
    }

    pub fn saga(&self, request: &StoredRequest) -> Result<&'a Saga> {
        Ok(&self.loaded.saga(request.saga_id)?.saga)
    }

    pub fn evidence(&self, order: &OrderId) -> Evidence {
        let sagas = self.loaded.of_order(order);
        let Sums { captured, refunded, refund_in_flight, disputed, charged_back, owed, .. } = Sums::of(&sagas);
        Evidence {
            verdict: verdict::summary(&sagas, self.attached.sentences(order).into_iter().next()),
            charged: captured,
            refunded,
            in_flight: refund_in_flight,
            disputed: disputed.sums().iter().chain(charged_back.sums()).copied().collect(),
            owed,
        }
    }

    pub fn version(&self, request: &StoredRequest) -> i64 {
        let money = self.revisions_of(&request.order_id).map(|change| change.revision).max().unwrap_or(0);
        let steps = self.saga(request).into_iter().flat_map(|saga| &saga.progress.steps);
        money * STEP_PLACES + steps.filter(|step| step.action_is(CallState::is_complete)).count() as i64
    }

    pub fn changes_since(&self, request: &StoredRequest, seen: i64) -> Option<String> {
        if seen == self.version(request) {
            return None;
        }
        let sagas = self.loaded.of_order(&request.order_id);
        let changed = self.revisions_of(&request.order_id).filter(|change| change.revision > seen / STEP_PLACES);
        let changes = changed.filter_map(|change| sagas.iter().find_map(|saga| saga.payment(change.id)));
        let changes = words::listed(changes.map(|new| format!("a {} of {} ({})", new.kind, new.money, new.status())));
        Some(match changes.is_empty() {
            true => format!("The order has moved on since you looked. {}", verdict::summary(&sagas, None)),
            false => format!("The money has changed since you looked: {changes}."),
        })
    }

    fn revisions_of(&self, order: &OrderId) -> impl Iterator<Item = &Revision> {
        self.revisions.iter().filter(move |change| change.order_id == *order)
    }
}
