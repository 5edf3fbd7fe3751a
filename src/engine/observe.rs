//! Brings what a provider says of a saga's payments to that saga.

use super::delivery::settle::Job;
use super::work::{Occasion, Work};
use crate::message::{self, MessageId};
use crate::payment::Observation;
use crate::saga::SagaId;
use crate::saga::rules::{Input, Reception};
use crate::timeline::store::NewEntry;
use crate::timeline::{Bearing, Event};
use crate::{Desk, Result};

pub struct Sighting {
    pub saga: SagaId,
    pub observations: Vec<Observation>,
    /// What made us look.
    pub webhook: Option<Webhook>,
}

pub struct Webhook {
    pub message: MessageId,
    pub event: String,
    pub is_outdated: bool,
}

impl Desk {
    pub(crate) async fn observe(&self, sighting: Sighting) -> Result<()> {
        self.inputs.submit(self, Job::Sighting(sighting)).await
    }
}

impl Work<'_> {
    pub(super) async fn take_sighting(&mut self, Sighting { saga, observations, webhook }: &Sighting) -> Result<()> {
        let (place, message) = (self.entries_so_far(), webhook.as_ref().map(|webhook| webhook.message));
        let is_news = self.observe(*saga, observations, message).await?;
        let Some(Webhook { message, event, is_outdated }) = webhook else { return Ok(()) };
        let bearing = match (is_outdated, is_news) {
            (true, _) => Bearing::Outdated,
            (false, true) => Bearing::News,
            (false, false) => Bearing::NothingNew,
        };
        let saga = &self.loaded.saga(*saga)?.saga;
        let entry = NewEntry::about(saga, Some(*message), Event::Webhook { event: event.clone(), bearing });
        message::store::assign(&mut self.db, *message, &entry.order_id).await?;
        self.enter_at(place, entry);
        Ok(())
    }

    /// Says whether any payment's state has changed.
    pub(super) async fn observe(
        &mut self,
        saga: SagaId,
        observations: &[Observation],
        cause: Option<MessageId>,
    ) -> Result<bool> {
        let mut is_news = false;
        for seen in observations {
            let decision = self.decide(saga, Input::Observed(Box::new(seen.clone())))?;
            is_news |= decision.reception == Reception::Counted;
            let result = crate::personal::Personal::new(serde_json::json!({"reference": seen.reference}).to_string());
            let cause_of_death = Some("failed at the provider");
            let occasion =
                Occasion { message: cause, result: Some(&result), cause: cause_of_death, ..Occasion::default() };
            self.absorb(decision, occasion).await?;
        }
        Ok(is_news)
    }
}
