//! Why the rules do not take an input.

use crate::money::Money;
use crate::problem::{Code, Problem};

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("The saga has ended.")]
    Ended,
    #[error("The saga is already being undone.")]
    AlreadyCompensating,
    #[error("Nothing here is waiting for a retry.")]
    NothingToRetry,
    #[error("A charge for a cancelled order is never sent again. Ask the provider about it and record what happened.")]
    ChargeOfCancelledOrder,
    #[error("This step has been sent under too many keys. Record its outcome or resolve the saga.")]
    OutOfRounds,
    #[error("The saga has no such message.")]
    NoSuchMessage,
    #[error("This message has not been sent yet.")]
    NotSent,
    #[error("The outcome of this message is already settled.")]
    AlreadySettled,
    #[error("Record what became of the charge instead. The cancel then follows from it.")]
    RecordTheCharge,
    #[error("The outcome of a payment is not known. Settle it first, so that no money is lost track of.")]
    PaymentInDoubt,
    #[error("The customer's money is taken or held. If the order was finished by hand, resolve it as `fulfilled`.")]
    SayWhetherFulfilled,
    #[error("The order was cancelled, so it cannot be resolved as fulfilled.")]
    CancelledNotFulfilled,
    #[error("The order has no such charge that is known to have succeeded.")]
    NoSuchCharge,
    #[error(
        "Only {0} of this charge can still be refunded, counting what has gone back, is on its way back or is disputed."
    )]
    OverCeiling(Money),
    #[error("This charge has been refunded in too many parts.")]
    TooManyRefunds,
    #[error("The saga has a refund with this reference already.")]
    ReferenceTaken,
    #[error("The provider says that this refund has failed. If it was paid in another way, record that refund.")]
    FailedForGood,
    #[error("Nothing is owed that could be written off.")]
    NothingOwed,
    #[error("The desk does not run this saga.")]
    NotRunHere,
    #[error("{0} needs a second person's approval.")]
    NeedsApproval(&'static str),
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal {
            Refusal::NeedsApproval(_) => Code::NeedsApproval,
            Refusal::NoSuchMessage => Code::NotFound,
            _ => Code::WrongState,
        };
        Self::new(code, refusal.to_string())
    }
}
