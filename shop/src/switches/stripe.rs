//! The Stripe simulator's switches. Their words differ from the services', so that no label could mean either.

use super::html::form;
use crate::shop::Shop;
use crate::stripe::{Fault, Operation};

pub const EXPORT_FILE: &str = "stripe-payments.csv";

const ROWS: [(Operation, &str); 5] = [
    (Operation::Charge, "authorisations"),
    (Operation::Capture, "captures"),
    (Operation::Cancel, "cancellations"),
    (Operation::Refund, "refunds"),
    (Operation::Read, "look-ups"),
];

struct Position {
    fault: Option<Fault>,
    name: &'static str,
    tone: &'static str,
    meaning: &'static str,
}

const POSITIONS: [Position; 6] = [
    Position {
        fault: Some(Fault::ThreeDSecure),
        name: "3-D Secure",
        tone: "wait",
        meaning: "Asks each customer to authenticate, which takes them three minutes.",
    },
    Position {
        fault: Some(Fault::FailLater),
        name: "late failure",
        tone: "bad",
        meaning: "Refunds, and a minute later the bank sends the money back.",
    },
    Position { fault: None, name: "normal", tone: "ok", meaning: "Does the work and answers." },
    Position {
        fault: Some(Fault::LoseReply),
        name: "lost answers",
        tone: "wait",
        meaning: "Does the work, then drops the connection.",
    },
    Position {
        fault: Some(Fault::Stored500 { takes_effect: true }),
        name: "stored 500s",
        tone: "bad",
        meaning: "Does the work but answers 500, and again to each repeat of that key.",
    },
    Position {
        fault: Some(Fault::RateLimited),
        name: "rate limited",
        tone: "wait",
        meaning: "Answers 429 and does nothing.",
    },
];

pub fn setting_named(row: &str, position: &str) -> Option<(Operation, Option<Fault>)> {
    let (operation, _) = ROWS.into_iter().find(|(_, name)| *name == row)?;
    Some((operation, positions(operation).find(|known| known.name == position)?.fault))
}

pub fn is_disturbed(shop: &Shop) -> bool {
    let stripe = shop.stripe();
    stripe.are_webhooks_paused() || ROWS.iter().any(|(operation, _)| stripe.standing_fault(*operation).is_some())
}

pub fn card(shop: &Shop) -> String {
    let export = format!(r#"<a href="{}/{EXPORT_FILE}">Download the payments export</a>"#, shop.switches_url());
    let expire = form("expire_stripe_keys", "<button>Expire idempotency keys</button>");
    let rows = ROWS.map(|(operation, name)| operation_row(shop, operation, name)).concat();
    let webhooks = webhooks_row(shop);
    let legend = POSITIONS.map(|Position { name, meaning, .. }| format!("<dt>{name}</dt><dd>{meaning}</dd>")).concat();
    format!(
        r#"<section class="card service stripe">
             <div class="switch"><h2>Stripe simulator</h2>{export}{expire}</div>
             {rows}{webhooks}
             <dl class="legend">{legend}</dl>
           </section>"#
    )
}

fn positions(operation: Operation) -> impl Iterator<Item = Position> {
    POSITIONS.into_iter().filter(move |position| match position.fault {
        Some(Fault::ThreeDSecure) => operation == Operation::Charge,
        Some(Fault::FailLater) => operation == Operation::Refund,
        _ => true,
    })
}

fn operation_row(shop: &Shop, operation: Operation, row: &str) -> String {
    let current = shop.stripe().standing_fault(operation);
    let buttons: String = positions(operation)
        .map(|Position { fault, name, tone, .. }| button(row, name, tone, fault == current))
        .collect();
    let controls = form("set_stripe", &format!(r#"<input type="hidden" name="row" value="{row}">{buttons}"#));
    format!(r#"<div class="switch"><span>{row}</span><span></span>{controls}</div>"#)
}

fn webhooks_row(shop: &Shop) -> String {
    let (is_paused, waiting) = (shop.stripe().are_webhooks_paused(), shop.stripe().webhooks_waiting());
    let buttons = [button("webhooks", "sent", "ok", !is_paused), button("webhooks", "paused", "wait", is_paused)];
    let controls = form("set_stripe_webhooks", &buttons.concat());
    format!(r#"<div class="switch"><span>webhooks</span><span class="dim">{waiting} waiting</span>{controls}</div>"#)
}

fn button(row: &str, name: &str, tone: &str, is_pressed: bool) -> String {
    let state = format!(r#"aria-label="Stripe {row}: {name}" aria-pressed="{is_pressed}""#);
    format!(r#"<button name="position" value="{name}" class="{tone}" {state}>{name}</button>"#)
}
