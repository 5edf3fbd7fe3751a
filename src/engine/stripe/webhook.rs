//! A webhook is stored as a message and answered. The outbox then carries it to its saga, with what Stripe says now.

use super::DATABASE_AWAY;
use crate::engine::delivery::call::Response;
use crate::engine::mirror::mirror_intents;
use crate::engine::observe::{Sighting, Webhook};
use crate::engine::work::Work;
use crate::message::RouteName;
use crate::message::store::Message;
use crate::outbox::Outcome;
use crate::personal::Personal;
use crate::stripe::event::{Event, verify};
use crate::stripe::{Account, Fault};
use crate::timeline::Via;
use crate::{Desk, Problem, Result, payment};
use bytes::Bytes;
use chrono::TimeDelta;

/// How long a webhook waits for a saga that will adopt its intent. Most that wait are about other payments.
const LONGEST_WAIT_FOR_SAGA: TimeDelta = TimeDelta::minutes(15);

impl Desk {
    pub async fn take_webhook(&self, provider: &str, signature: &str, body: Bytes) -> Result<()> {
        let account = self.config.load().stripe(provider).cloned();
        let account = account.ok_or_else(|| Problem::not_found("provider with webhooks called", provider))?;
        verify(signature, &body, &account.webhook_secrets, self.clock.now())?;
        let event = Event::read(&body)?;
        if event.intent().is_none() {
            return Ok(());
        }
        let mut work = Work::begin(self).await?;
        work.post(None, &event.kind, RouteName::of_webhooks(provider), provider, Personal::new(body));
        work.commit().await
    }
}

pub async fn follow_up(desk: &Desk, account: &Account, message: &Message, via: Via) -> Result<Response, Fault> {
    let (envelope, done) = (&message.envelope, Response::new(Outcome::Done, via));
    let event = message.body.as_ref().and_then(|body| Event::read(body.bytes()).ok());
    let Some((event, intent)) = event.as_ref().and_then(|event| Some((event, event.intent()?))) else {
        return Ok(done);
    };
    let owner =
        async { payment::store::owner(&mut *desk.db.write().await?, &envelope.service, event.message(), intent).await };
    let Some((saga, _)) = owner.await.map_err(|_| DATABASE_AWAY)? else {
        if desk.config.load_full().accounts_to_mirror().any(|(name, _)| *name == envelope.service) {
            let intents = [account.intent(intent).await?];
            mirror_intents(desk, &envelope.service, account, &intents).await.map_err(|_| DATABASE_AWAY)?;
        }
        let may_yet_come = desk.clock.now() - envelope.created_at < LONGEST_WAIT_FOR_SAGA;
        return Ok(if may_yet_come { Response::new(Outcome::Accepted, via) } else { done });
    };
    let intent = account.intent(intent).await?;
    let observations = account.story(&intent, event.is_about_a_refund()).await?;
    let is_outdated = event.is_outdated(&intent, &observations);
    let webhook = Some(Webhook { message: envelope.id, event: event.id.clone(), is_outdated });
    desk.observe(Sighting { saga, observations, webhook }).await.map_err(|_| DATABASE_AWAY)?;
    Ok(done)
}
