//! Asking Stripe how things stand now. Lists are used throughout, since its search can lag by an hour.

use super::{Account, Dispute, Fault, Form, Intent, Listed, Refund, form};
use crate::DateTime;
use crate::message::MessageId;
use crate::payment::Observation;
use serde::Deserialize;

/// When the objects sought were made.
#[derive(Clone, Copy)]
pub struct Window {
    pub from: DateTime,
    pub to: DateTime,
}

#[derive(Deserialize)]
struct List<T> {
    data: Vec<T>,
    has_more: bool,
}

impl Window {
    pub fn filter(self) -> Form {
        form([("created[gte]", &self.from.timestamp()), ("created[lte]", &self.to.timestamp())])
    }
}

impl Account {
    pub async fn intent(&self, id: &str) -> Result<Intent, Fault> {
        self.get(&[Intent::PATH, id], &form([("expand[]", &"latest_charge")])).await
    }

    /// A team's books may know a payment only by its charge.
    pub async fn intent_of_charge(&self, id: &str) -> Result<Intent, Fault> {
        let charge: serde_json::Value = self.get(&["charges", id], &Form::new()).await?;
        self.intent(charge["payment_intent"].as_str().ok_or(Fault::Unclear("the charge has no payment intent"))?).await
    }

    pub async fn refund(&self, id: &str) -> Result<Refund, Fault> {
        self.get(&[Refund::PATH, id], &Form::new()).await
    }

    /// Newest first, with the cursor of the next page if there is one.
    pub async fn page<T: Listed>(&self, filter: &Form, after: Option<&str>) -> Result<(Vec<T>, Option<String>), Fault> {
        let options = [("limit", Some("100")), ("starting_after", after), ("expand[]", T::EXPAND)];
        let options = options.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        let List::<T> { data, has_more } =
            self.get(&[T::PATH], &filter.iter().cloned().chain(options).collect()).await?;
        let next = data.last().filter(|_| has_more).map(|last| last.id().to_owned());
        Ok((data, next))
    }

    pub async fn find_intent(&self, made_by: MessageId, window: Window) -> Result<Option<Intent>, Fault> {
        let mut after = None;
        loop {
            let (intents, next) = self.page::<Intent>(&window.filter(), after.as_deref()).await?;
            let found = intents.into_iter().find(|intent| intent.metadata.message() == Some(made_by));
            if found.is_some() || next.is_none() {
                return Ok(found);
            }
            after = next;
        }
    }

    /// Oldest first.
    pub async fn all_of<T: Listed>(&self, intent: &str) -> Result<Vec<T>, Fault> {
        let (mut all, mut after) = (Vec::new(), None);
        loop {
            let (page, next) = self.page(&form([("payment_intent", &intent)]), after.as_deref()).await?;
            all.extend(page);
            if next.is_none() {
                all.reverse();
                return Ok(all);
            }
            after = next;
        }
    }

    /// The intent with its refunds and disputes. A failed refund leaves no mark on its intent, so the caller
    /// says when there may be one.
    pub async fn story(&self, intent: &Intent, may_have_refunds: bool) -> Result<Vec<Observation>, Fault> {
        let mut story = intent.observations();
        if may_have_refunds || intent.has_refunds() {
            story.extend(self.all_of::<Refund>(&intent.id).await?.iter().map(Refund::observation));
        }
        if intent.is_disputed() {
            story.extend(self.all_of::<Dispute>(&intent.id).await?.iter().map(Dispute::observation));
        }
        Ok(story)
    }
}
