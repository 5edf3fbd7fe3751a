//! Who buys. Customers are plainly placeholders, and all about one follows from their number, so they recur.

use serde::Serialize;

use crate::currency::Currency;

const CUSTOMERS: u32 = 600;
const RIGHT_TO_LEFT_ONE_IN: u32 = 25;

#[derive(Serialize)]
pub struct Customer {
    #[serde(skip)]
    number: u32,
    pub id: String,
    email: String,
    name: String,
}

#[derive(Serialize)]
pub struct Address {
    street: String,
    city: &'static str,
    pub postcode: String,
    country: &'static str,
}

impl Customer {
    pub fn random() -> Self {
        let number = rand::random_range(1..=CUSTOMERS);
        let title = if number.is_multiple_of(RIGHT_TO_LEFT_ONE_IN) { "לקוח" } else { "Customer" };
        Self {
            number,
            id: format!("C-{number:04}"),
            email: format!("customer{number:04}@example.com"),
            name: format!("{title} {number:04}"),
        }
    }

    pub fn currency(&self) -> Currency {
        self.market().1
    }

    pub fn address(&self) -> Address {
        Address {
            street: format!("{} Example Street", self.number % 97 + 1),
            city: "Example Town",
            postcode: (10_000 + self.number * 37).to_string(),
            country: self.market().0,
        }
    }

    fn market(&self) -> (&'static str, Currency) {
        match self.number % 21 {
            0..=6 => ("DE", Currency::Eur),
            7..=11 => ("FR", Currency::Eur),
            12..=15 => ("US", Currency::Usd),
            16..=18 => ("GB", Currency::Gbp),
            19 => ("JP", Currency::Jpy),
            _ => ("KW", Currency::Kwd),
        }
    }
}
