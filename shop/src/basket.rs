//! The kinds of order, each made to meet one fate in a healthy shop.

use crate::catalogue;
use crate::currency::Currency;
use crate::customer::{Address, Customer};
use crate::service::{payments, shipping};
use crate::stripe::Card;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basket {
    /// Completes.
    Ordinary,
    /// Stock refuses it.
    SoldOut,
    /// Payments refuses it, after the stock is reserved.
    DeclinedCard,
    /// Its charge stays open until pending charges are settled.
    PendingCard,
    /// Shipping refuses it, after the card is charged.
    UnservedPostcode,
    /// Completes, paid through Stripe.
    Stripe,
    /// Stripe declines it, after the stock is reserved.
    StripeDeclined,
    /// Completes once the customer has authenticated, a few minutes later.
    StripeThreeDSecure,
    /// Completes. Any refund of it succeeds at first, and then fails.
    StripeRefundFails,
    /// Completes, and is disputed as soon as it is captured.
    StripeDisputed,
}

pub struct Purchase {
    pub saga: &'static str,
    pub customer: Customer,
    pub address: Address,
    pub sku: &'static str,
    pub quantity: i32,
    pub amount: i64,
    pub currency: Currency,
    pub payment_method: &'static str,
}

impl Basket {
    pub(crate) const ALL: [Self; 10] = [
        Self::Ordinary,
        Self::SoldOut,
        Self::DeclinedCard,
        Self::PendingCard,
        Self::UnservedPostcode,
        Self::Stripe,
        Self::StripeDeclined,
        Self::StripeThreeDSecure,
        Self::StripeRefundFails,
        Self::StripeDisputed,
    ];

    /// A day's usual mix. It has no pending cards, since those would wait for a person.
    pub fn random() -> Self {
        match rand::random_range(0..1000) {
            0..660 => Self::Ordinary,
            660..910 => Self::Stripe,
            910..917 => Self::StripeDeclined,
            917..920 => Self::StripeThreeDSecure,
            920..960 => Self::DeclinedCard,
            960..980 => Self::SoldOut,
            _ => Self::UnservedPostcode,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ordinary => "Ordinary",
            Self::SoldOut => "Sold out",
            Self::DeclinedCard => "Declined card",
            Self::PendingCard => "Pending card",
            Self::UnservedPostcode => "Unserved postcode",
            Self::Stripe => "Stripe payment",
            Self::StripeDeclined => "Stripe decline",
            Self::StripeThreeDSecure => "Stripe 3-D Secure",
            Self::StripeRefundFails => "Stripe closed card",
            Self::StripeDisputed => "Stripe dispute",
        }
    }

    pub(crate) fn fill(self) -> Purchase {
        let customer = Customer::random();
        let currency = customer.currency();
        let mut address = customer.address();
        let mut product = catalogue::IN_STOCK[rand::random_range(0..catalogue::IN_STOCK.len())];
        let mut payment_method = payments::GOOD_CARD;
        let mut stripe_card = None;
        match self {
            Self::Ordinary => {}
            Self::SoldOut => product = catalogue::SOLD_OUT,
            Self::DeclinedCard => payment_method = payments::DECLINED_CARD,
            Self::PendingCard => payment_method = payments::PENDING_CARD,
            Self::UnservedPostcode => address.postcode = shipping::UNSERVED_POSTCODE.to_owned(),
            Self::Stripe => stripe_card = Some(if rand::random() { Card::Visa } else { Card::Mastercard }),
            Self::StripeDeclined => stripe_card = Some(Card::Declined),
            Self::StripeThreeDSecure => stripe_card = Some(Card::ThreeDSecure),
            Self::StripeRefundFails => stripe_card = Some(Card::RefundFails),
            Self::StripeDisputed => stripe_card = Some(Card::Disputed),
        }
        let quantity = if rand::random_ratio(3, 4) { 1 } else { rand::random_range(2..=3) };
        let price = product.price(currency);
        let (saga, payment_method, price) = match (stripe_card, currency) {
            (None, _) => ("checkout", payment_method, price),
            // Stripe takes a three-decimal amount only if its last digit is 0.
            (Some(card), Currency::Kwd) => ("web-checkout", card.id(), price - price % 10),
            (Some(card), _) => ("web-checkout", card.id(), price),
        };
        let amount = price * i64::from(quantity);
        Purchase { saga, customer, address, sku: product.sku, quantity, amount, currency, payment_method }
    }
}
