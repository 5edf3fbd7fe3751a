//! The switches themselves: a row of modes for each endpoint and each service, and what the modes mean.

use std::mem::discriminant;
use std::time::Duration;

use super::html::{card, form};
use crate::currency::with_thousands;
use crate::endpoint::Endpoint;
use crate::service::Service;
use crate::shop::Shop;
use crate::switchboard::Mode;

struct Position {
    mode: Mode,
    name: &'static str,
    tone: &'static str,
    meaning: &'static str,
}

const POSITIONS: [Position; 7] = [
    Position { mode: Mode::Healthy, name: "healthy", tone: "ok", meaning: "Does the work and answers." },
    Position {
        mode: Mode::Slow(Duration::from_secs(7)),
        name: "slow",
        tone: "wait",
        meaning: "Does the work after 7 s, when the desk has hung up.",
    },
    Position { mode: Mode::Down, name: "down", tone: "bad", meaning: "Answers 503 and does nothing." },
    Position { mode: Mode::Refusing, name: "refusing", tone: "bad", meaning: "Says no to each new request, for good." },
    Position {
        mode: Mode::LosingReplies,
        name: "losing replies",
        tone: "wait",
        meaning: "Does the work, then drops the connection.",
    },
    Position {
        mode: Mode::Stalling,
        name: "stalling",
        tone: "wait",
        meaning: "Does the work and holds the reply until you switch.",
    },
    Position { mode: Mode::Missing, name: "missing", tone: "bad", meaning: "Answers 404, as after a bad deploy." },
];

pub fn mode_named(name: &str) -> Option<Mode> {
    POSITIONS.iter().find(|position| position.name == name).map(|position| position.mode)
}

pub fn services(shop: &Shop) -> String {
    Service::ALL.map(|service| service_card(shop, service)).concat()
}

pub fn legend() -> String {
    let entries = POSITIONS.map(|Position { name, meaning, .. }| format!("<dt>{name}</dt><dd>{meaning}</dd>"));
    card("What the modes do", &format!(r#"<dl class="legend">{}</dl>"#, entries.concat()))
}

fn service_card(shop: &Shop, service: Service) -> String {
    let name = service.name();
    let whole = buttons(name, &format!("all of {name}"), None);
    let rows: String = service.endpoints().map(|endpoint| endpoint_row(shop, endpoint)).collect();
    format!(
        r#"<section class="card service">
             <div class="switch whole"><h2>{name}</h2><span class="dim">set all to</span>{whole}</div>
             {rows}
           </section>"#
    )
}

fn endpoint_row(shop: &Shop, endpoint: Endpoint) -> String {
    let name = endpoint.name();
    let switch = shop.parts.switchboard.of(endpoint);
    let calls = match switch.calls() {
        1 => "1 call".to_owned(),
        calls => format!("{} calls", with_thousands(calls.cast_signed())),
    };
    let modes = buttons(name, name, Some(switch.mode()));
    format!(r#"<div class="switch"><span>{name}</span><span class="dim">{calls}</span>{modes}</div>"#)
}

/// A whole service has no mode of its own, so its buttons show none as pressed.
fn buttons(target: &str, label: &str, current: Option<Mode>) -> String {
    let buttons = POSITIONS.map(|Position { mode, name, tone, .. }| {
        // By variant, since a slowness of any length is slow.
        let is_current = current.map(|current| discriminant(&current) == discriminant(&mode));
        let pressed = is_current.map(|pressed| format!(r#" aria-pressed="{pressed}""#)).unwrap_or_default();
        format!(
            r#"<button name="mode" value="{name}" class="{tone}" aria-label="{label}: {name}"{pressed}>{name}</button>"#
        )
    });
    form("set", &format!(r#"<input type="hidden" name="target" value="{target}">{}"#, buttons.concat()))
}
