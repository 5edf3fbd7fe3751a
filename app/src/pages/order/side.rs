//! The order's money, customer, cases and references.

use crate::address::Page;
use crate::components::*;
use leptos::prelude::*;
use sagadesk_core::action::Verb;
use sagadesk_core::money::Money;
use sagadesk_core::view::{Balance, CustomerView, OrderDetail, OrderView, Tone};

#[component]
pub fn Side(detail: OrderDetail) -> impl IntoView {
    let OrderDetail { order, payments, cases, customer, is_revealed, offers, .. } = detail;
    let reveal = match is_revealed {
        true => view! { <Tag tone=Tone::Waiting text="Revealed" /> }.into_any(),
        false => view! { <Offers offers=offers.into_iter().filter(|offer| offer.action == Verb::Reveal).collect() /> }
            .into_any(),
    };
    let payments = payments.into_iter().filter_map(|payment| {
        let reference = payment.reference?;
        Some(view! {
            <Fact name=label(payment.kind)>
                <a href=message_href(payment.id)>
                    <code>{reference}</code>
                </a>
            </Fact>
        })
    });
    let sagas = order.sagas.clone().into_iter().map(|saga| {
        view! {
            <Fact name="Saga">
                <code>{saga.id.to_string()}</code>
            </Fact>
            <Fact name="Trace">
                <code>{saga.trace_id}</code>
            </Fact>
        }
    });
    let case_rows = cases.iter().map(|case| {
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
        <div class="stack">
            <MoneyCard order />
            {(!cases.is_empty())
                .then(|| {
                    view! {
                        <section class="card">
                            <h2>"Cases"</h2>
                            <ul class="plain-list">{case_rows.collect_view()}</ul>
                        </section>
                    }
                })}
            <section class="card">
                <div class="card-heading">
                    <h2>"Customer"</h2>
                    {reveal}
                </div>
                <Customer customer />
            </section>
            <section class="card">
                <h2>"References"</h2>
                <dl class="facts stacked">{payments.collect_view()} {sagas.collect_view()}</dl>
            </section>
        </div>
    }
}

#[component]
fn MoneyCard(order: OrderView) -> impl IntoView {
    let has_no_evidence = order.money.currency.is_none();
    let balances = std::iter::once(order.money).chain(order.other_money).flat_map(lines);
    let balances = balances.map(|(name, figure)| view! { <Fact name>{figure}</Fact> }).collect_view();
    view! {
        <section class="card" aria-label="Money">
            <h2>"Money"</h2>
            <dl class="facts">
                <Fact name="Order total">
                    {order.total.map_or_else(|| "Not given".to_owned(), |total| total.to_string())}
                </Fact>
                {balances}
            </dl>
            {has_no_evidence.then(|| view! { <p class="dim">"No payment for this order goes through the desk."</p> })}
        </section>
    }
}

fn lines(balance: Balance) -> Vec<(&'static str, String)> {
    let Some(currency) = balance.currency else { return Vec::new() };
    let figure = |amount: Option<i64>| {
        amount.map_or_else(|| "Not known yet".to_owned(), |amount| Money { amount, currency }.to_string())
    };
    let is_some = |amount: Option<i64>| amount != Some(0);
    let lines = [
        ("On hold", balance.held, is_some(balance.held)),
        ("Charged", balance.captured, true),
        ("Charge asked for", balance.charge_unknown, is_some(balance.charge_unknown)),
        ("Refunded", balance.refunded, is_some(balance.refunded) || is_some(balance.owed)),
        ("Refund asked for", balance.refund_unknown, is_some(balance.refund_unknown)),
        ("Still owed", balance.owed, is_some(balance.owed) && balance.owed != balance.refund_unknown),
    ];
    lines.into_iter().filter(|(.., is_shown)| *is_shown).map(|(name, amount, _)| (name, figure(amount))).collect()
}

#[component]
fn Customer(customer: CustomerView) -> impl IntoView {
    let CustomerView { id, email, name } = customer;
    if id.is_none() && email.is_none() && name.is_none() {
        return view! { <p class="dim">"None was given."</p> }.into_any();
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
