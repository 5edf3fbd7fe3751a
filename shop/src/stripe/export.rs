//! The payments export of Stripe's Dashboard, in its newer layout. Stripe publishes no schema for it.

use chrono::DateTime;

use super::amount::major_units;
use super::charge::{Charge, DECLINE_CODE};
use super::intent::Intent;
use super::simulator::Simulator;

const COLUMNS: [&str; 23] = [
    "id",
    "Created date (UTC)",
    "Amount",
    "Amount Refunded",
    "Currency",
    "Captured",
    "Converted Amount",
    "Converted Amount Refunded",
    "Converted Currency",
    "Decline Reason",
    "Description",
    "Fee",
    "Refunded date (UTC)",
    "Statement Descriptor",
    "Status",
    "Seller Message",
    "Taxes On Fee",
    "Card ID",
    "Customer ID",
    "Customer Description",
    "Customer Email",
    "PaymentIntent ID",
    "order_id (metadata)",
];

impl Simulator {
    /// Newest first: a row for each charge, and one with an empty `id` for each intent that has none.
    pub fn payments_export(&self) -> String {
        let mut export = COLUMNS.join(",") + "\n";
        for intent in self.intents().iter().rev() {
            if intent.charges.is_empty() {
                export += &row(intent, None);
            }
            export.extend(intent.charges.iter().rev().map(|charge| row(intent, Some(charge))));
        }
        export
    }
}

fn row(intent: &Intent, charge: Option<&Charge>) -> String {
    let captured = charge.map(|charge| charge.amount_captured).filter(|amount| *amount > 0);
    let is_declined = charge.is_some_and(Charge::is_declined);
    let money = |amount| major_units(amount, &intent.currency);
    // The account settles in every currency and pays no fees, so the converted figures are the same.
    let cell = |column| match column {
        "id" => charge.map(|charge| charge.id.clone()),
        "Created date (UTC)" => date(charge.map_or(intent.created, |charge| charge.created)),
        "Amount" | "Converted Amount" => Some(money(captured.unwrap_or(intent.amount))),
        "Amount Refunded" | "Converted Amount Refunded" => charge.map(|charge| money(charge.amount_refunded)),
        "Currency" | "Converted Currency" => Some(intent.currency.clone()),
        "Captured" => charge.map(|_| captured.is_some().to_string()),
        "Decline Reason" => is_declined.then(|| DECLINE_CODE.to_owned()),
        "Fee" | "Taxes On Fee" => Some(money(0)),
        "Refunded date (UTC)" => charge.filter(|charge| charge.amount_refunded > 0)?.last_refunded.and_then(date),
        "Status" if is_declined => Some("Failed".to_owned()),
        "Status" if charge.is_some_and(Charge::is_fully_refunded) => Some("Refunded".to_owned()),
        "Status" if captured.is_some() => Some("Paid".to_owned()),
        "Status" => Some(intent.status.name()),
        "Card ID" => charge.map(|charge| charge.card.id().to_owned()),
        "Customer ID" => intent.customer.clone(),
        "PaymentIntent ID" => Some(intent.id.clone()),
        "order_id (metadata)" => intent.metadata.get("order_id").cloned(),
        _ => None,
    };
    COLUMNS.map(|column| cell(column).map(quote).unwrap_or_default()).join(",") + "\n"
}

fn date(time: i64) -> Option<String> {
    Some(DateTime::from_timestamp(time, 0)?.format("%Y-%m-%d %H:%M:%S").to_string())
}

fn quote(cell: String) -> String {
    if cell.contains([',', '"', '\n', '\r']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}
