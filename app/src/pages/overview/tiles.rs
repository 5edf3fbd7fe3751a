use crate::address::Page;
use crate::loading::now;
use leptos::prelude::*;
use sagadesk_core::saga::SagaState;
use sagadesk_core::source::Kind;
use sagadesk_core::view::{Overview, SourceState};
use sagadesk_core::words::{count, grouped, span};

#[component]
pub fn Tiles(overview: Overview) -> impl IntoView {
    let [to_sagas, to_payments, to_outbox] =
        [Kind::Sagas, Kind::Payments, Kind::Outbox].map(|kind| Blind::to(kind, &overview));
    let Overview { stuck, stuck_since, others_with_dead_letters, unknown, owed, outbox, open, .. } = overview;
    let otherwise = match others_with_dead_letters {
        0 => count(open.open_cases, "open case"),
        orders => format!("dead letters on {}", count(orders, "order")),
    };
    let attention = Page::Orders.with("state", SagaState::NeedsAttention).href();
    let backlog =
        format!("{}{} undelivered", if outbox.is_capped { "over " } else { "" }, count(outbox.messages, "message"));
    let (owed_figure, owed_elsewhere) = match owed.worth.sums() {
        [] => ("Nothing".to_owned(), String::new()),
        [first, rest @ ..] => (first.to_string(), rest.iter().map(|sum| format!("+ {sum} ")).collect()),
    };
    view! {
        <div class="tiles">
            <Tile
                href=attention
                name="Orders needing attention"
                blind=to_sagas
                figure=grouped(stuck.count.unsigned_abs())
                note=stuck_since.map_or(otherwise, |since| format!("longest for {}", span(now() - since)))
            />
            <Tile
                href=Page::Orders.with("money", "unknown").href()
                name="Payment outcome unknown"
                blind=to_payments
                figure=grouped(unknown.count.unsigned_abs())
                note=if unknown.count == 0 { "none is in doubt".to_owned() } else { unknown.worth.to_string() }
            />
            <Tile
                href=Page::Orders.with("money", "owed").href()
                name="Owed to customers"
                blind=to_payments
                figure=owed_figure
                note=format!("{owed_elsewhere}on {}", count(owed.count, "charge"))
            />
            <Tile
                href=Page::Outbox.href()
                name="Oldest undelivered message"
                blind=to_outbox
                figure=outbox.oldest_queued_at.map_or_else(|| "None".to_owned(), |since| span(now() - since))
                note=backlog
            />
        </div>
    }
}

/// Why a zero would be a claim.
#[derive(Clone, Copy)]
enum Blind {
    NotWatched,
    NotCurrent,
}

impl Blind {
    fn to(kind: Kind, overview: &Overview) -> Option<Self> {
        let mut queries = overview.sources.iter().flat_map(|source| &source.queries);
        match overview.not_watched.contains(&kind) {
            true => Some(Self::NotWatched),
            false => {
                queries.any(|query| query.kind == kind && query.state != SourceState::Live).then_some(Self::NotCurrent)
            }
        }
    }
}

#[component]
fn Tile(href: String, name: &'static str, figure: String, note: String, blind: Option<Blind>) -> impl IntoView {
    let is_zero = ["0", "None", "Nothing"].contains(&figure.as_str());
    let (figure, note) = match blind {
        Some(Blind::NotWatched) if is_zero => ("Not watched".to_owned(), "no query covers it".to_owned()),
        Some(Blind::NotCurrent) if is_zero => ("Not known".to_owned(), "a source is not current".to_owned()),
        _ => (figure, note),
    };
    view! {
        <a class="card tile" href=href>
            <span class="dim">{name}</span>
            <span class="figure">{figure}</span>
            <span class="dim">{note}</span>
        </a>
    }
}
