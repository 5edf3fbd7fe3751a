//! What stands beside the timeline.

use super::money::{MoneyCard, Payments, Requests};
use crate::address::Page;
use crate::components::*;
use leptos::prelude::*;
use sagadesk_core::access::Verb;
use sagadesk_core::view::{CaseView, CustomerView, OrderDetail, SagaView, Tone};

#[component]
pub fn Side(detail: OrderDetail) -> impl IntoView {
    let OrderDetail {
        order, payments, requests, cases, customer, items, is_revealed, erased_at, links, offers, ..
    } = detail;
    let only = |verb| Vec::from_iter(offers.iter().filter(|offer| offer.action == verb).cloned());
    let (recording, erasing, sagas) = (only(Verb::RecordRefund), only(Verb::Erase), order.sagas.clone());
    let may_erase = crate::visit::visit().caller.require(Verb::Erase.permission()).is_ok();
    let links = Vec::from_iter(links.into_iter().map(|link| view! { <li>{outside_link(link.url, link.label)}</li> }));
    let reveal = match is_revealed {
        true => view! { <Tag tone=Tone::Waiting text="Revealed" /> }.into_any(),
        false => view! { <Offers offers=only(Verb::Reveal) /> }.into_any(),
    };
    view! {
        <div class="stack">
            <MoneyCard order />
            {(!requests.is_empty()).then(|| view! { <Requests requests /> })}
            {(!cases.is_empty()).then(|| view! { <Cases cases /> })}
            {(!payments.is_empty()).then(|| view! { <Payments payments recording /> })}
            {(!links.is_empty())
                .then(|| {
                    view! {
                        <section class="card" aria-label="Links">
                            <h2>"Links"</h2>
                            <ul class="plain-list">{links}</ul>
                        </section>
                    }
                })}
            <section class="card side" aria-label="Customer">
                <div class="card-heading">
                    <h2>"Customer"</h2>
                    {reveal}
                </div>
                <Customer customer erased_at />
                {(may_erase && !erasing.is_empty()).then(|| view! { <Offers offers=erasing /> })}
            </section>
            {items.map(|items| view! { <Items items=items.to_string() /> })}
            {(!sagas.is_empty()).then(|| view! { <References sagas /> })}
        </div>
    }
}

#[component]
fn Cases(cases: Vec<CaseView>) -> impl IntoView {
    let rows = cases.into_iter().map(|case| {
        view! {
            <li>
                <div class="card-heading">{case_link(case.id)} <CaseTag state=case.state /></div>
                <p class="dim" dir="auto">
                    {case.title.to_string()}
                </p>
            </li>
        }
    });
    view! {
        <section class="card">
            <h2>"Cases"</h2>
            <ul class="plain-list">{rows.collect_view()}</ul>
        </section>
    }
}

#[component]
fn Items(items: String) -> impl IntoView {
    view! {
        <section class="card">
            <h2>"Items"</h2>
            <p class="items" dir="auto">
                {items}
            </p>
        </section>
    }
}

#[component]
fn References(sagas: Vec<SagaView>) -> impl IntoView {
    let facts = sagas.into_iter().map(|saga| {
        let trace = saga.trace_id.map(|id| saga.trace_url.map_or(id.clone().into_any(), |url| outside_link(url, id)));
        view! {
            <Fact name=saga.source.map_or_else(|| "Saga".to_owned(), |source| format!("Saga in {source}"))>
                <code>{saga.their_id.unwrap_or_else(|| saga.id.to_string())}</code>
            </Fact>
            {trace
                .map(|trace| {
                    view! {
                        <Fact name="Trace">
                            <code>{trace}</code>
                        </Fact>
                    }
                })}
        }
    });
    view! {
        <section class="card">
            <h2>"References"</h2>
            <dl class="facts stacked">{facts.collect_view()}</dl>
        </section>
    }
}

#[component]
fn Customer(customer: CustomerView, erased_at: Option<sagadesk_core::DateTime>) -> impl IntoView {
    let CustomerView { id, email, name } = customer;
    if id.is_none() && email.is_none() && name.is_none() {
        let why = erased_at
            .map_or("None was given.".to_owned(), |at| format!("Their personal data was erased on {}.", day(at)));
        return view! { <p class="dim">{why}</p> }.into_any();
    }
    let details = [("Name", name), ("Email", email)].into_iter().filter_map(|(name, value)| {
        let value = value?.to_string();
        Some(view! {
            <Fact name>
                <bdi>{value}</bdi>
            </Fact>
        })
    });
    let id = id.map(|id| {
        view! {
            <Fact name="Id">
                <a href=Page::Search.with("q", &id).href()>
                    <bdi>{id.to_string()}</bdi>
                </a>
            </Fact>
        }
    });
    view! { <dl class="facts">{details.collect_view()} {id}</dl> }.into_any()
}
