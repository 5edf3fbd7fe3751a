use crate::address::{Here, here};
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow, now};
use chrono::{Datelike, Days};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::listing::Filter;
use sagadesk_core::money::Totals;
use sagadesk_core::view::{Register, RegisterEntry};

#[server(prefix = "/fn", endpoint = "register", input = Json)]
async fn read_register(filter: Filter) -> Answer<Register> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::register(&desk, &caller, &filter).await })
        .await
}

/// It is oldest first, so a new refund moves no row.
impl Content for Register {}

pub fn page() -> AnyView {
    let address = expect_context::<Here>().address;
    view! {
        <ListHeading title="Refund register" about="Every refund of a period, and who or what decided it">
            <Download list="/refund-register" />
        </ListHeading>
        <div class="list-controls">
            <FilterForm fields=&[FROM, TO, ORDER] />
        </div>
        {draw(follow(move || address.read().filter(), read_register), register)}
    }
    .into_any()
}

fn register(Register { from, to, owed_at_start, owed_at_end, refunded, page }: Register) -> AnyView {
    let last = to - chrono::TimeDelta::milliseconds(1);
    let end =
        if here().get("to").is_some() { format!("Owed at the end of {}", day(last)) } else { "Owed now".to_owned() };
    let entries = match page.items.is_empty() {
        true => view! { <Empty title="No refund in this period">"Choose other days above."</Empty> }.into_any(),
        false => table(page.items),
    };
    view! {
        <Months />
        <div class="tiles thirds">
            <Sums name=format!("Owed at the start of {}", day(from)) sums=owed_at_start />
            <Sums name=format!("Refunded, {} to {}", day(from), day(last)) sums=refunded />
            <Sums name=end sums=owed_at_end />
        </div>
        <section class="card list">{entries} <Paging next=page.next /></section>
    }
    .into_any()
}

#[component]
fn Months() -> impl IntoView {
    let today = local(now()).date();
    let end = today - Days::new(today.day().into());
    let last_month = here().with("after", "").with("from", end - Days::new(end.day0().into())).with("to", end);
    let this_month = last_month.clone().with("from", "").with("to", "");
    let months = [("This month", this_month), ("Last month", last_month)].map(|(name, own)| {
        let is_chosen = ["from", "to"].iter().all(|key| here().get(key) == own.get(key));
        view! {
            <a href=own.href() aria-current=is_chosen.then_some("true")>
                {name}
            </a>
        }
    });
    view! {
        <nav class="tabs" aria-label="Period">
            {months}
        </nav>
    }
}

#[component]
fn Sums(name: String, sums: Totals) -> impl IntoView {
    let figures = sums.sums().iter().map(|sum| view! { <b>{sum.to_string()}</b> }).collect_view();
    view! {
        <div class="card tile">
            <span class="dim">{name}</span>
            <span class="sums">{figures} {sums.is_empty().then(|| view! { <b>"Nothing"</b> })}</span>
        </div>
    }
}

impl Row for RegisterEntry {
    const HEADINGS: &[&str] =
        &["When", "Order", "Amount#", "State", "Who or what decided, and on what evidence", "Reference"];
    const WHEN_EMPTY: (&str, &str) = ("", "");

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn cells(self) -> AnyView {
        let requester = self.requested_by.unwrap_or_default();
        let decided = match (self.request_id, self.approved_by) {
            (Some(id), Some(approver)) => view! {
                {request_link(id)}
                " by "
                <bdi>{requester}</bdi>
                ", approved by "
                <bdi>{approver}</bdi>
            }
            .into_any(),
            _ if requester.is_empty() => self.rule.into_any(),
            _ => view! {
                {self.rule}
                ", by "
                <bdi>{requester}</bdi>
            }
            .into_any(),
        };
        view! {
            <td class="stacked-time">
                <When at=self.created_at />
            </td>
            <td>{order_link(&self.order_id)}</td>
            <td class="number">{self.money.to_string()}</td>
            <td>
                <Tag tone=self.state.tone() text=label(self.state) />
            </td>
            <td class="wide">
                <p>{decided}</p>
                {self.reason.map(said)}
                {self.access_note.map(|note| view! { <p class="warning">{note}</p> })}
                <p class="dim">{self.evidence}</p>
            </td>
            <td class="tight">
                <code>{self.reference}</code>
                <span class="dim">
                    {if self.origin == sagadesk_core::payment::Origin::Elsewhere {
                        "made elsewhere".to_owned()
                    } else {
                        self.provider
                    }}
                </span>
            </td>
        }
        .into_any()
    }
}
