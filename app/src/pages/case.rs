use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::case::CaseKind;
use sagadesk_core::message::MessageId;
use sagadesk_core::view::{CaseDetail, CaseView, Entry};

#[server(prefix = "/fn", endpoint = "case", input = Json)]
async fn read_case(id: String) -> Answer<CaseDetail> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::case(&desk, &caller, &id).await }).await
}

impl Content for CaseDetail {
    fn order_hint(&self) -> Option<u32> {
        self.case.order_id.as_ref().map(|order| order.hint())
    }
}

pub fn page(id: String) -> AnyView {
    draw(follow(move || id.clone(), read_case), case)
}

fn case(CaseDetail { case, order, message_id, history, offers }: CaseDetail) -> AnyView {
    let advice = match case.resolution {
        Some(resolution) => format!("Resolved: {}.", resolution.phrase()),
        None => advice(case.kind).to_owned(),
    };
    let order = order.map(|order| {
        view! {
            <section class="card">
                <div class="card-heading">
                    <h2>"Order " {order_link(&order.id)}</h2>
                    {order.state.map(|state| view! { <SagaTag state /> })}
                </div>
                <p>{order.summary}</p>
            </section>
        }
    });
    view! {
        <div class="page-heading">
            <h1>{format!("Case {}", case.id)}</h1>
            <CaseTag state=case.state />
            <Offers offers />
        </div>
        <section class="card">
            <p class="verdict" dir="auto">
                {case.title.to_string()}
            </p>
            <p class="explanation">{advice}</p>
        </section>
        <div class="split">
            <div class="stack">{order} <Notes history /></div>
            <Details case message_id />
        </div>
    }
    .into_any()
}

#[component]
pub fn Notes(history: Vec<Entry>) -> impl IntoView {
    let entries = history.iter().map(|entry| {
        view! {
            <li>
                <When at=entry.at />
                <i class=format!("dot {}", entry.tone)></i>
                <div>{super::order::entry_words(entry)}</div>
            </li>
        }
    });
    let (entries, is_empty) = (entries.collect_view(), history.is_empty());
    view! {
        <section class="card">
            <h2>"Notes and history"</h2>
            <ol class="history">{entries}</ol>
            {is_empty.then(|| view! { <p class="dim">"Nobody has written a note yet."</p> })}
        </section>
    }
}

fn advice(kind: CaseKind) -> &'static str {
    match kind {
        CaseKind::UndoFailed => {
            "Mend the service and retry, or undo it by hand and resolve the case. A retry that succeeds closes it."
        }
        CaseKind::RefundFailed => {
            "Retry once the cause is gone. If the money has to go back another way, such as a bank transfer, \
             record that refund."
        }
        CaseKind::RefusedPastNoReturn => {
            "Nothing was undone. Remove the cause and retry, or do the step by hand and resolve the case."
        }
        CaseKind::ChargeUnknown => {
            "Look the charge up at the provider, and resolve the case with what you find. If it was made, it is refunded."
        }
        CaseKind::HoldKeepsLapsing => {
            "The step takes longer than its `holds_for`. Retry once the service is faster, or compensate the saga."
        }
        CaseKind::HoldExpiring => "Get the order to its capture in time, or compensate the saga to release the hold.",
        CaseKind::OverRefunded => {
            "Look at the order's refunds and disputes, and decide whether to claim the excess back."
        }
        CaseKind::Difference => {
            "Look the payment up at the provider, and put right whichever record is wrong. The run that finds the \
             difference gone closes this case."
        }
        CaseKind::Conflict => {
            "Compare the order's timeline with the service's own record, and put right whichever is wrong."
        }
        CaseKind::Stranded => {
            "Its process may have died. Compensate it, or see what each step did, mend that by hand and resolve the case."
        }
        CaseKind::Question => "Claim it, which ends its alert. Answer in a note, or in your reason as you resolve it.",
        CaseKind::Reported => "Resolve it once it has been dealt with.",
    }
}

#[component]
fn Details(case: CaseView, message_id: Option<MessageId>) -> impl IntoView {
    let CaseView { kind, owner, ticket_url, opened_at, opened_by, resolved_at, resolved_by, .. } = case;
    let or =
        |name: Option<String>, otherwise: &str| view! { <bdi>{name.unwrap_or_else(|| otherwise.to_owned())}</bdi> };
    let ticket = ticket_url.map_or_else(|| "None".into_any(), |url| outside_link(url.clone(), url));
    view! {
        <section class="card">
            <h2>"Details"</h2>
            <dl class="facts">
                <Fact name="Kind">{label(kind)}</Fact>
                <Fact name="Owner">{or(owner, "Nobody")}</Fact>
                <Fact name="Ticket">{ticket}</Fact>
                {message_id.map(|id| view! { <Fact name="Message">{message_link(id)}</Fact> })}
                <Fact name="Opened">
                    <When at=opened_at />
                </Fact>
                <Fact name="Opened by">{or(opened_by, "The desk")}</Fact>
                {resolved_at
                    .map(|at| {
                        view! {
                            <Fact name="Resolved">
                                <When at />
                            </Fact>
                            <Fact name="Resolved by">{or(resolved_by, "The desk")}</Fact>
                        }
                    })}
            </dl>
        </section>
    }
}
