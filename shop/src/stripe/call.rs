//! The API's routes. A call is read in full before it runs, because only a call that ran is stored under its key.

use serde_json::Value;

use super::account::Account;
use super::amount;
use super::card::Card;
use super::dispute::Dispute;
use super::fault::{Fault, Operation};
use super::form::{Form, missing};
use super::gateway::Request;
use super::intent::{Intent, IntentStatus};
use super::page::Page;
use super::refund::{NewRefund, Refund, RefundStatus};
use super::reply::Refusal;

const CANCELLATION_REASONS: [&str; 4] = ["abandoned", "duplicate", "fraudulent", "requested_by_customer"];
const REFUND_REASONS: [&str; 3] = ["duplicate", "fraudulent", "requested_by_customer"];

pub struct Call {
    route: Route,
    expands_charge: bool,
}

enum Route {
    CreateIntent { draft: Box<Intent>, confirms: bool },
    Confirm { id: String, card: Option<Card> },
    Capture { id: String, amount: Option<i64> },
    Cancel { id: String, reason: Option<String> },
    CreateRefund(NewRefund),
    Intent(String),
    Charge(String),
    Refund(String),
    Dispute(String),
    Intents(Page),
    Refunds { intent: Option<String>, page: Page },
    Disputes { intent: Option<String>, page: Page },
}

impl Call {
    pub fn read(request: &Request) -> Result<Self, Refusal> {
        let mut form = Form(request.form.clone());
        let segments: Vec<_> = request.path.strip_prefix("/v1/").unwrap_or_default().split('/').collect();
        let route = Route::read(&request.method, &segments, &mut form)?;
        let expands_charge = match route {
            Route::Intents(_) => form.lists("expand", "data.latest_charge")?,
            _ => segments.starts_with(&["payment_intents"]) && form.lists("expand", "latest_charge")?,
        };
        form.finish()?;
        Ok(Self { route, expands_charge })
    }

    pub fn operation(&self) -> Option<Operation> {
        match self.route {
            Route::CreateIntent { confirms, .. } => confirms.then_some(Operation::Charge),
            Route::Confirm { .. } => Some(Operation::Charge),
            Route::Capture { .. } => Some(Operation::Capture),
            Route::Cancel { .. } => Some(Operation::Cancel),
            Route::CreateRefund(_) => Some(Operation::Refund),
            _ => Some(Operation::Read),
        }
    }

    pub fn run(self, account: &mut Account, fault: Option<Fault>) -> Result<Value, Refusal> {
        let (is_challenged, is_overtaken) = (fault == Some(Fault::ThreeDSecure), fault == Some(Fault::WebhookFirst));
        let show = |intent: &Intent| intent.to_json(self.expands_charge);
        let outcome = |intent: Intent| match (&intent.last_payment_error, intent.status) {
            (Some(error), _) => Err(Refusal::declined(error.clone()).with("payment_intent", show(&intent))),
            (None, IntentStatus::Succeeded | IntentStatus::RequiresCapture) if is_overtaken => {
                Ok(intent.to_json_while_processing())
            }
            (None, _) => Ok(show(&intent)),
        };
        match self.route {
            Route::CreateIntent { draft, confirms } => {
                let id = account.create_intent(*draft);
                outcome(if confirms { account.confirm(&id, None, is_challenged) } else { account.intents.get(&id) }?)
            }
            Route::Confirm { id, card } => outcome(account.confirm(&id, card, is_challenged)?),
            Route::Capture { id, amount } => outcome(account.capture(&id, amount)?),
            Route::Cancel { id, reason } => Ok(show(&account.cancel(&id, reason)?)),
            Route::CreateRefund(new) => {
                let refund = account.refund(new, fault == Some(Fault::FailLater))?;
                let status = if is_overtaken { RefundStatus::Pending } else { refund.status };
                Ok(Refund { status, ..refund }.to_json())
            }
            Route::Intent(id) => Ok(show(&account.intents.get(&id)?)),
            Route::Charge(id) => {
                let mut charges =
                    account.intents.iter().flat_map(|intent| intent.charges.iter().map(move |charge| (intent, charge)));
                let found = charges.find(|(_, charge)| charge.id == id).map(|(intent, charge)| charge.to_json(intent));
                found.ok_or_else(|| Refusal::new(404, "invalid_request_error", "No such charge."))
            }
            Route::Refund(id) => Ok(account.refunds.get(&id)?.to_json()),
            Route::Dispute(id) => Ok(account.disputes.get(&id)?.to_json()),
            Route::Intents(page) => page.of(&account.intents, |intent| intent.created, |_| true, show),
            Route::Refunds { intent, page } => {
                let is_wanted = |refund: &Refund| intent.as_ref().is_none_or(|id| *id == refund.payment_intent);
                page.of(&account.refunds, |refund| refund.created, is_wanted, Refund::to_json)
            }
            Route::Disputes { intent, page } => {
                let is_wanted = |dispute: &Dispute| intent.as_ref().is_none_or(|id| *id == dispute.payment_intent);
                page.of(&account.disputes, |dispute| dispute.created, is_wanted, Dispute::to_json)
            }
        }
    }
}

impl Route {
    fn read(method: &str, segments: &[&str], form: &mut Form) -> Result<Self, Refusal> {
        Ok(match (method, segments) {
            ("POST", ["payment_intents"]) => Self::read_new_intent(form)?,
            ("POST", &["payment_intents", id, "confirm"]) => Self::Confirm { id: id.into(), card: read_card(form)? },
            ("POST", &["payment_intents", id, "capture"]) => {
                Self::Capture { id: id.into(), amount: form.integer("amount_to_capture")? }
            }
            ("POST", &["payment_intents", id, "cancel"]) => {
                Self::Cancel { id: id.into(), reason: form.one_of("cancellation_reason", &CANCELLATION_REASONS)? }
            }
            ("POST", ["refunds"]) => Self::CreateRefund(NewRefund {
                payment_intent: form.text("payment_intent")?.ok_or_else(|| missing("payment_intent"))?,
                amount: form.integer("amount")?,
                reason: form.one_of("reason", &REFUND_REASONS)?,
                metadata: form.metadata()?,
            }),
            ("GET", &["payment_intents", id]) => Self::Intent(id.into()),
            ("GET", &["charges", id]) => Self::Charge(id.into()),
            ("GET", &["refunds", id]) => Self::Refund(id.into()),
            ("GET", &["disputes", id]) => Self::Dispute(id.into()),
            ("GET", ["payment_intents"]) => Self::Intents(Page::read(form)?),
            ("GET", ["refunds"]) => Self::Refunds { intent: form.text("payment_intent")?, page: Page::read(form)? },
            ("GET", ["disputes"]) => Self::Disputes { intent: form.text("payment_intent")?, page: Page::read(form)? },
            _ => return Err(Refusal::new(404, "invalid_request_error", "Unrecognized request URL.")),
        })
    }

    fn read_new_intent(form: &mut Form) -> Result<Self, Refusal> {
        let capture_method = form.one_of("capture_method", &["automatic", "automatic_async", "manual"])?;
        let draft = Intent {
            amount: form.integer("amount")?.ok_or_else(|| missing("amount"))?,
            currency: form.text("currency")?.ok_or_else(|| missing("currency"))?.to_lowercase(),
            card: read_card(form)?,
            customer: form.text("customer")?,
            is_hold: capture_method.as_deref() == Some("manual"),
            metadata: form.metadata()?,
            ..Intent::default()
        };
        amount::check_charge(draft.amount, &draft.currency)?;
        form.lists("payment_method_types", "card")?;
        let confirms = form.one_of("confirm", &["true", "false"])?.as_deref() == Some("true");
        if confirms && draft.card.is_none() {
            return Err(missing("payment_method"));
        }
        Ok(Self::CreateIntent { draft: Box::new(draft), confirms })
    }
}

fn read_card(form: &mut Form) -> Result<Option<Card>, Refusal> {
    form.text("payment_method")?.as_deref().map(Card::named).transpose()
}
