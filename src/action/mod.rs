//! What a person can do. Each action is one function, which states an [`Offer`] from what it has locked and
//! then carries it out. A preview is the same function, stopped at the offer.

#[cfg(feature = "db")]
mod act;
#[cfg(feature = "db")]
pub(crate) mod approve;
#[cfg(feature = "db")]
pub(crate) mod archive;
#[cfg(feature = "db")]
mod ask;
#[cfg(feature = "db")]
pub(crate) mod at_broker;
#[cfg(feature = "db")]
pub(crate) mod at_source;
#[cfg(feature = "db")]
pub(crate) mod bulk;
#[cfg(feature = "db")]
pub(crate) mod compensate;
#[cfg(feature = "db")]
mod consequences;
#[cfg(feature = "db")]
pub(crate) mod discard;
#[cfg(feature = "db")]
pub(crate) mod erase;
#[cfg(feature = "db")]
pub(crate) mod fit;
#[cfg(feature = "db")]
pub(crate) mod note;
#[cfg(feature = "db")]
mod offer;
#[cfg(feature = "db")]
pub(crate) mod open_case;
#[cfg(feature = "db")]
pub(crate) mod pause;
#[cfg(feature = "db")]
mod people;
#[cfg(feature = "db")]
pub(crate) mod publish;
#[cfg(feature = "db")]
pub mod reconcile;
#[cfg(feature = "db")]
pub(crate) mod record;
#[cfg(feature = "db")]
pub(crate) mod request_refund;
#[cfg(feature = "db")]
pub(crate) mod resolve_case;
#[cfg(feature = "db")]
pub(crate) mod resolve_saga;
#[cfg(feature = "db")]
pub mod restore_backup;
#[cfg(feature = "db")]
pub(crate) mod retry;
#[cfg(feature = "db")]
pub(crate) mod reveal;
#[cfg(feature = "db")]
pub mod sign_in;
#[cfg(feature = "db")]
pub mod single_sign_on;
#[cfg(feature = "db")]
pub(crate) mod tend_alert;
#[cfg(feature = "db")]
pub(crate) mod tend_case;
#[cfg(feature = "db")]
pub(crate) mod tend_group;
#[cfg(feature = "db")]
mod tokens;

#[cfg(feature = "db")]
pub use act::{perform, preview};
#[cfg(feature = "db")]
pub use request_refund::charge_to_refund;

use crate::Problem;
use crate::access::Permission;
use crate::order::OrderId;
use serde::{Deserialize, Serialize};

pub const MOST_REASON_CHARACTERS: usize = 2000;

text_enum! {
    pub enum Verb {
        RetrySaga,
        Compensate,
        ResolveSaga,
        RecordOutcome,
        RequestRefund,
        RecordRefund,
        Approve,
        Reject,
        Withdraw,
        Reconcile,
        RetryDeadLetter,
        Archive,
        Restore,
        Discard,
        BulkRetry,
        BulkArchive,
        BulkCompensate,
        PauseBulk,
        ResumeBulk,
        CancelBulk,
        ClaimGroup,
        ReleaseGroup,
        NoteGroup,
        PauseDestination,
        ResumeDestination,
        Acknowledge,
        Snooze,
        Unsnooze,
        TestAlert,
        OpenCase,
        AskOnCall,
        ClaimCase,
        ReleaseCase,
        LinkTicket,
        NoteCase,
        ResolveCase,
        Note,
        Reveal,
        Erase,
        AddPerson,
        SetRoles,
        DisablePerson,
        EnablePerson,
        ResetPassword,
        SetPassword,
        SetTimeZone,
        CreateToken,
        RevokeToken,
        RemoveHistory,
        RestoreBackup,
    }
}

impl Verb {
    pub fn permission(self) -> Permission {
        use Verb::*;
        match self {
            RetrySaga | Compensate | ResolveSaga | RecordOutcome | RetryDeadLetter | Archive | Restore | Discard
            | ResolveCase => Permission::Operate,
            BulkRetry | BulkArchive | BulkCompensate | PauseBulk | ResumeBulk | CancelBulk => Permission::Operate,
            PauseDestination | ResumeDestination | Acknowledge | Snooze | Unsnooze | TestAlert => Permission::Operate,
            ClaimGroup | ReleaseGroup | NoteGroup | AskOnCall => Permission::Annotate,
            Erase | RemoveHistory | RestoreBackup => Permission::Manage,
            RequestRefund | RecordRefund | Withdraw => Permission::RequestRefunds,
            Approve | Reject => Permission::Approve,
            Reconcile => Permission::Reconcile,
            OpenCase => Permission::OpenCases,
            ClaimCase | ReleaseCase | LinkTicket | NoteCase | Note => Permission::Annotate,
            Reveal => Permission::Reveal,
            SetTimeZone => Permission::Read,
            AddPerson | SetRoles | DisablePerson | EnablePerson | ResetPassword | SetPassword | CreateToken
            | RevokeToken => Permission::Manage,
        }
    }

    /// Whatever only stops harm or noise needs none, since it may have to be done at once, on a phone.
    pub fn needs_reason(self) -> bool {
        use Verb::*;
        match self {
            Acknowledge | Snooze | Unsnooze | TestAlert | PauseBulk | CancelBulk => false,
            RequestRefund | RecordRefund | Reject | AskOnCall | Erase => true,
            _ => {
                self.is_a_note()
                    || matches!(self.permission(), Permission::Operate | Permission::OpenCases | Permission::Reveal)
            }
        }
    }

    pub fn is_a_note(self) -> bool {
        matches!(self, Self::Note | Self::NoteCase | Self::NoteGroup)
    }
}

/// What an action would do now, or why it cannot be done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Offer {
    pub action: Verb,
    /// The id of what it acts on.
    pub target: String,
    pub label: String,
    pub version: Option<i64>,
    pub effects: Vec<String>,
    pub refusal: Option<Problem>,
    /// What the person should know before going on.
    pub warnings: Vec<String>,
    /// An amount that has to be given before the rest can be stated.
    pub amount: Option<AmountField>,
    /// A line of text that the action needs, such as a name.
    pub text: Option<TextField>,
    pub choices: Option<Choices>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct AmountField {
    /// What was typed or, at first, the most that it can be.
    pub value: String,
    pub hint: String,
    pub is_understood: bool,
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct TextField {
    pub label: String,
    pub value: String,
    pub is_required: bool,
    pub suggestions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Choices {
    /// The request's field for it.
    pub field: String,
    pub question: String,
    pub takes_several: bool,
    pub options: Vec<Choice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Choice {
    pub value: String,
    pub label: String,
    pub is_chosen: bool,
    pub effects: Vec<String>,
    pub refusal: Option<Problem>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub verb: Verb,
    pub target: String,
    /// The one that the caller saw.
    pub version: Option<i64>,
    pub reason: String,
    pub text: String,
    pub choices: Vec<String>,
    pub amount: Option<Amount>,
    /// Names one submission. Sent again, it is answered as before and does nothing.
    pub once: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Amount {
    MinorUnits(i64),
    Typed(String),
}

impl Request {
    pub fn new(verb: Verb, target: impl Into<String>) -> Self {
        let (reason, text) = Default::default();
        Self { verb, target: target.into(), version: None, reason, text, choices: Vec::new(), amount: None, once: None }
    }

    pub fn choosing(self, choices: &[impl ToString]) -> Self {
        Self { choices: choices.iter().map(ToString::to_string).collect(), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Done {
    /// Of what was acted on or made.
    pub id: String,
    pub order_id: Option<OrderId>,
    pub summary: String,
    /// Nothing is done yet, and `id` is that of the request that waits for a second person.
    pub needs_approval: bool,
    /// A new token, or the path of a one-time link. It is given only this once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}
