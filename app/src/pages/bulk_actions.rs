use crate::address::{Page as Place, under};
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::view::{BulkItem, BulkView};
use sagadesk_core::words::grouped;

#[server(prefix = "/fn", endpoint = "bulk-actions", input = Json)]
async fn read_bulk_actions(filter: Filter) -> Answer<Page<BulkView>> {
    crate::loading::answer(
        |desk, caller| async move { sagadesk_core::read::bulk_actions(&desk, &caller, &filter).await },
    )
    .await
}

#[server(prefix = "/fn", endpoint = "bulk-action", input = Json)]
async fn read_bulk_action(id: String) -> Answer<BulkView> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::bulk_action(&desk, &caller, &id).await })
        .await
}

#[server(prefix = "/fn", endpoint = "bulk-items", input = Json)]
async fn read_items(id: String, filter: Filter) -> Answer<Page<BulkItem>> {
    crate::loading::answer(
        |desk, caller| async move { sagadesk_core::read::bulk_items(&desk, &caller, &id, &filter).await },
    )
    .await
}

impl Content for BulkView {}

pub fn page() -> AnyView {
    view! {
        <ListHeading title="Bulk actions" about="Started from the dead letters or the sagas, newest first">
            <Download list="/bulk-actions" />
        </ListHeading>
        {list(read_bulk_actions)}
    }
    .into_any()
}

pub fn run_page(id: String) -> AnyView {
    let id = StoredValue::new(id);
    view! {
        {draw(follow(move || id.get_value(), read_bulk_action), run)}
        {list(move |filter| read_items(id.try_get_value().unwrap_or_default(), filter))}
    }
    .into_any()
}

fn run(run: BulkView) -> AnyView {
    let settled = run.settled();
    let BulkView {
        id, title, state, summary, total, counts, per_second, started_by, reason, started_at, offers, ..
    } = run;
    let tab = |(state, items): (&_, &i64)| {
        (format!("{state}"), format!("{} {}", label(state), grouped(items.unsigned_abs())))
    };
    let states: Vec<_> = counts.iter().map(tab).collect();
    view! {
        <div class="page-heading">
            <h1>{title}</h1>
            <Tag tone=state.tone() text=label(state) />
            <Offers offers />
        </div>
        <section class="card" aria-label="Progress">
            <p class="verdict" role="status">
                {summary}
            </p>
            <p class="explanation inline-time">
                {format!("Bulk action {id}, started by ")} <bdi>{started_by}</bdi> ", " <When at=started_at />
                {per_second.map(|pace| format!(". At most {pace} a second"))}
            </p>
            {said(reason)}
            {(!state.has_ended()).then(|| view! { <progress max=total value=settled aria-label="Items with an outcome"></progress> })}
        </section>
        <div class="list-controls">
            <Tabs key="state" first=format!("All {}", grouped(total.unsigned_abs())) rest=states />
            <Download list=under("bulk-actions", &id.to_string()) + "/items" />
        </div>
    }
    .into_any()
}

impl Row for BulkView {
    const HEADINGS: &[&str] = &["Action", "State", "How it stands", "By", "Started"];
    const WHEN_EMPTY: (&str, &str) =
        ("No bulk action yet", "Start one from a group of dead letters, or from the sagas that are stuck.");

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn cells(self) -> AnyView {
        view! {
            <td>
                <a class="id" href=Place::Bulk(self.id.to_string()).href()>
                    {self.title}
                </a>
            </td>
            <td>
                <Tag tone=self.state.tone() text=label(self.state) />
            </td>
            <td class="wide">{self.summary}</td>
            <td class="tight">
                <bdi>{self.started_by}</bdi>
            </td>
            <td>
                <When at=self.started_at />
            </td>
        }
        .into_any()
    }
}

impl Row for BulkItem {
    const HEADINGS: &[&str] = &["Order", "Outcome", "Why", "Message", "Sent"];
    const WHEN_EMPTY: (&str, &str) = ("No items", "");

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn cells(self) -> AnyView {
        view! {
            <td>{self.order_id.as_ref().map(order_link)}</td>
            <td>
                <Tag tone=self.state.tone() text=label(self.state) />
            </td>
            <td class="wide">{self.why} {self.since.map(|since| view! { <p class="dim">{since}</p> })}</td>
            <td class="tight">{self.message.map(message_link)}</td>
            <td>{self.sent_at.map(|at| view! { <When at /> })}</td>
        }
        .into_any()
    }
}
