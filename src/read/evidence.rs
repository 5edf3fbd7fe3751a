//! What a request is judged on, and the version that ties an approval to it.

use super::balance::Sums;
use super::verdict;
use crate::approval::Evidence;
use crate::approval::store::StoredRequest;
use crate::db::Connection;
use crate::engine::load::Loaded;
use crate::order::OrderId;
use crate::payment::store::{self as payments, Revision};
use crate::saga::{CallState, MOST_STEPS, Saga};
use crate::{Result, words};

/// A version is the latest revision of the order's payments, times this, plus the steps that the saga has done.
const STEP_PLACES: i64 = MOST_STEPS as i64 + 1;

pub struct Dossier<'a> {
    loaded: &'a Loaded,
    revisions: Vec<Revision>,
}

impl<'a> Dossier<'a> {
    /// `loaded` holds every saga of these orders.
    pub async fn read(db: &mut Connection, loaded: &'a Loaded, orders: &[OrderId]) -> Result<Self> {
        Ok(Self { loaded, revisions: payments::revisions(db, orders).await? })
    }

    pub fn saga(&self, request: &StoredRequest) -> Result<&'a Saga> {
        Ok(&self.loaded.saga(request.saga_id)?.saga)
    }

    pub fn evidence(&self, order: &OrderId) -> Evidence {
        let sagas = self.loaded.of_order(order);
        let Sums { captured, refunded, refund_in_flight, disputed, charged_back, owed, .. } = Sums::of(&sagas);
        Evidence {
            verdict: verdict::summary(&sagas),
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
            true => format!("The order has moved on since you looked. {}", verdict::summary(&sagas)),
            false => format!("The money has changed since you looked: {changes}."),
        })
    }

    fn revisions_of(&self, order: &OrderId) -> impl Iterator<Item = &Revision> {
        self.revisions.iter().filter(move |change| change.order_id == *order)
    }
}
