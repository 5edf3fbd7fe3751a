use crate::address::Page;
use leptos::prelude::*;
use sagadesk_core::case::CaseId;
use sagadesk_core::message::MessageId;
use sagadesk_core::money::Money;
use sagadesk_core::order::OrderId;

pub fn order_link(id: &OrderId) -> AnyView {
    view! {
        <a class="id" href=Page::Order(id.to_string()).href()>
            <bdi>{id.to_string()}</bdi>
        </a>
    }
    .into_any()
}

pub fn case_link(id: CaseId) -> AnyView {
    view! { <a href=Page::Case(id.to_string()).href()>{format!("Case {id}")}</a> }.into_any()
}

pub fn request_link(id: sagadesk_core::approval::RequestId) -> AnyView {
    view! { <a href=Page::Request(id.to_string()).href()>{format!("Request {id}")}</a> }.into_any()
}

pub fn message_href(id: MessageId) -> String {
    Page::Message(id.to_string()).href()
}

pub fn message_link(id: MessageId) -> AnyView {
    named_message_link(id, id.to_string())
}

/// Of a long id only the end, which is the part that differs within an order.
pub fn named_message_link(id: MessageId, whole: String) -> AnyView {
    let cut = whole.char_indices().rev().nth(7).map_or(0, |(cut, _)| cut);
    let end = if cut > 2 { format!("…{}", &whole[cut..]) } else { whole.clone() };
    view! {
        <a href=message_href(id) title=whole>
            <code>{end}</code>
        </a>
    }
    .into_any()
}

pub fn money_or_dash(money: Option<Money>) -> String {
    money.map_or_else(|| "–".to_owned(), |money| money.to_string())
}

pub fn sums_or(sums: &sagadesk_core::money::Totals, otherwise: &str) -> String {
    if sums.is_empty() { otherwise.to_owned() } else { sums.to_string() }
}

/// To one of the team's own tools.
pub fn outside_link(url: String, text: impl Into<String>) -> AnyView {
    view! {
        <a href=url rel="external noreferrer" target="_blank">
            {text.into()}
        </a>
    }
    .into_any()
}

/// What a person or a service said.
pub fn said(words: impl ToString) -> AnyView {
    view! {
        <p class="said" dir="auto">
            {words.to_string()}
        </p>
    }
    .into_any()
}

/// One to a line.
pub fn sums(sums: &sagadesk_core::money::Totals) -> AnyView {
    sums.sums().iter().map(|sum| view! { <p>{sum.to_string()}</p> }).collect_view().into_any()
}

/// One line of a `<dl class="facts">`.
#[component]
pub fn Fact(#[prop(into)] name: String, children: Children) -> impl IntoView {
    view! {
        <div>
            <dt>{name}</dt>
            <dd>{children()}</dd>
        </div>
    }
}

pub fn envelope_link(envelope: &sagadesk_core::message::Envelope) -> AnyView {
    view! {
        <span class="envelope">
            <a href=message_href(envelope.id)>{envelope.message_type.clone()}</a>
            <span class="dim">{format!(" · {}", envelope.service)}</span>
        </span>
    }
    .into_any()
}
