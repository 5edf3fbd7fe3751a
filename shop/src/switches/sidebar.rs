//! Beside the switches: placing orders, the pace of trading, and the books.

use super::html::{card, escape, form};
use crate::basket::Basket;
use crate::books::Totals;
use crate::currency::{Currency, with_thousands};
use crate::shop::Shop;
use crate::trading::Pace;

pub async fn render(shop: &Shop) -> String {
    // The switches must stay usable while a database is away.
    let books = match Totals::read(&shop.parts.databases).await {
        Ok(totals) => [counts(&totals), takings(&totals)].concat(),
        Err(error) => format!(r#"<p class="dim">The books cannot be read: {}</p>"#, escape(&error.to_string())),
    };
    [baskets(), trading(*shop.parts.pace.borrow()), card("The books", &books)].concat()
}

fn baskets() -> String {
    let buttons = Basket::ALL.map(|basket| {
        let name = basket.name();
        let fate = match basket {
            Basket::Ordinary => "completes",
            Basket::SoldOut => "refused at once",
            Basket::DeclinedCard => "stock is released",
            Basket::PendingCard => "waits until settled",
            Basket::UnservedPostcode => "is refunded",
            Basket::Stripe => "held, then captured",
            Basket::StripeDeclined => "stock is released",
            Basket::StripeThreeDSecure => "waits 3 minutes",
            Basket::StripeRefundFails => "a refund will fail",
            Basket::StripeDisputed => "is charged back",
        };
        format!(r#"<button name="basket" value="{name}">{name} <span class="dim">{fate}</span></button>"#)
    });
    let place = form("place", &format!(r#"<div class="baskets">{}</div>"#, buttons.concat()));
    let settle = form("settle", "<button>Settle pending charges</button>");
    card("Place an order", &[place, settle].concat())
}

fn trading(pace: Pace) -> String {
    let (state, control) = if pace.paused {
        ("Paused".to_owned(), form("resume", "<button>Resume trading</button>"))
    } else {
        (format!("{} orders a minute", pace.orders_per_minute), form("pause", "<button>Pause trading</button>"))
    };
    card("Trading", &format!(r#"<div class="row"><p class="dim">{state}</p>{control}</div>"#))
}

fn counts(totals: &Totals) -> String {
    let entries = [
        ("Orders placed", totals.placed),
        ("Orders confirmed", totals.confirmed),
        ("Units reserved", totals.reserved),
        ("Parcels booked", totals.bookings),
        ("Charges pending", totals.pending_charges),
    ]
    .map(|(label, count)| format!("<dt>{label}</dt><dd>{}</dd>", with_thousands(count)));
    format!(r#"<dl class="counts">{}</dl>"#, entries.concat())
}

fn takings(totals: &Totals) -> String {
    let rows = Currency::ALL.map(|currency| {
        let code = currency.code();
        let takings = totals.takings.iter().find(|takings| takings.currency == code);
        let charged = currency.figure(takings.map_or(0, |takings| takings.charged));
        let refunded = currency.figure(takings.map_or(0, |takings| takings.refunded));
        format!(r#"<tr><th scope="row">{code}</th><td>{charged}</td><td>{refunded}</td></tr>"#)
    });
    format!(
        "<table>
           <thead><tr><th>Not via Stripe</th><th>Charged</th><th>Refunded</th></tr></thead>
           <tbody>{}</tbody>
         </table>",
        rows.concat()
    )
}
