//! The kinds of order, each made to meet one fate in a healthy shop.

use crate::catalogue;
use crate::currency::Currency;
use crate::customer::{Address, Customer};
use crate::service::{payments, shipping};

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
}

pub struct Purchase {
    pub customer: Customer,
    pub address: Address,
    pub sku: &'static str,
    pub quantity: i32,
    pub amount: i64,
    pub currency: Currency,
    pub payment_method: &'static str,
}

impl Basket {
    pub(crate) const ALL: [Self; 5] =
        [Self::Ordinary, Self::SoldOut, Self::DeclinedCard, Self::PendingCard, Self::UnservedPostcode];

    /// A day's usual mix. It has no pending cards, since those would wait for a person.
    pub fn random() -> Self {
        match rand::random_range(0..100) {
            0..92 => Self::Ordinary,
            92..96 => Self::DeclinedCard,
            96..98 => Self::SoldOut,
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
        }
    }

    pub(crate) fn fill(self) -> Purchase {
        let customer = Customer::random();
        let currency = customer.currency();
        let mut address = customer.address();
        let mut product = catalogue::IN_STOCK[rand::random_range(0..catalogue::IN_STOCK.len())];
        let mut payment_method = payments::GOOD_CARD;
        match self {
            Self::Ordinary => {}
            Self::SoldOut => product = catalogue::SOLD_OUT,
            Self::DeclinedCard => payment_method = payments::DECLINED_CARD,
            Self::PendingCard => payment_method = payments::PENDING_CARD,
            Self::UnservedPostcode => address.postcode = shipping::UNSERVED_POSTCODE.to_owned(),
        }
        let quantity = if rand::random_ratio(3, 4) { 1 } else { rand::random_range(2..=3) };
        let amount = product.price(currency) * i64::from(quantity);
        Purchase { customer, address, sku: product.sku, quantity, amount, currency, payment_method }
    }
}
