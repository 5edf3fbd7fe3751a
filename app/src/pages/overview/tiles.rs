use crate::address::Page;
use crate::loading::now;
use leptos::prelude::*;
use sagadesk_core::saga::SagaState;
use sagadesk_core::view::Overview;
use sagadesk_core::words::{count, grouped, span};

#[component]
pub fn Tiles(overview: Overview) -> impl IntoView {
    let Overview { stuck, stuck_since, unknown, owed, outbox, open, .. } = overview;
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
                figure=grouped(stuck.count.unsigned_abs())
                note=stuck_since
                    .map_or_else(
                        || count(open.open_cases, "open case"),
                        |since| format!("longest for {}", span(now() - since)),
                    )
            />
            <Tile
                href=Page::Orders.with("money", "unknown").href()
                name="Payment outcome unknown"
                figure=grouped(unknown.count.unsigned_abs())
                note=if unknown.count == 0 { "none is in doubt".to_owned() } else { unknown.worth.to_string() }
            />
            <Tile
                href=Page::Orders.with("money", "owed").href()
                name="Owed to customers"
                figure=owed_figure
                note=format!("{owed_elsewhere}on {}", count(owed.count, "charge"))
            />
            <Tile
                href=Page::Outbox.href()
                name="Oldest undelivered message"
                figure=outbox.oldest_queued_at.map_or_else(|| "None".to_owned(), |since| span(now() - since))
                note=backlog
            />
        </div>
    }
}

#[component]
fn Tile(href: String, name: &'static str, figure: String, note: String) -> impl IntoView {
    view! {
        <a class="card tile" href=href>
            <span class="dim">{name}</span>
            <span class="figure">{figure}</span>
            <span class="dim">{note}</span>
        </a>
    }
}
