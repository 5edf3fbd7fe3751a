//! The sentences for a customer, which `[customer_text]` can reword.

text_enum! {
    pub enum Sentence {
        Complete, InProgress, Delayed, Cancelled, Unclear,
        Charged, NotCharged, NotChargedYet, ChargeUnclear, Held, Refunded, RefundUnclear, RefundOwed, Disputed,
        PaymentUnclear,
    }
}

impl Sentence {
    pub fn usual(self) -> &'static str {
        match self {
            Self::Complete => "Your order {order_id} has been processed.",
            Self::InProgress => "Your order {order_id} is being processed.",
            Self::Delayed => "Your order {order_id} is delayed on our side.",
            Self::Cancelled => "Your order {order_id} was cancelled.",
            Self::Unclear => "We have your order {order_id} on record, and cannot confirm its status yet.",
            Self::Charged => "You were charged {amount}.",
            Self::NotCharged => "You were not charged.",
            Self::NotChargedYet => "You have not been charged so far.",
            Self::ChargeUnclear => {
                "We cannot confirm yet whether a payment of {amount} went through, so please do not pay again for now."
            }
            Self::Held => "Your bank may show {amount} as reserved, which is not a charge.",
            Self::Refunded => "We have refunded {amount}. Your bank may take some time to show it.",
            Self::RefundUnclear => {
                "A refund of {amount} is due to you, and we cannot confirm yet that it has been paid."
            }
            Self::RefundOwed => "A refund of {amount} is due to you, and has not been paid yet.",
            Self::Disputed => "Your bank has raised a dispute over {amount}, and can tell you how it stands.",
            Self::PaymentUnclear => "We cannot confirm the status of your payment yet.",
        }
    }

    pub fn places(self) -> &'static [&'static str] {
        if self.usual().contains("{amount}") { &["order_id", "amount"] } else { &["order_id"] }
    }
}
