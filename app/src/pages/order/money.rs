//! The order's sums, its payments one by one, and its requests.

use crate::components::*;
use leptos::prelude::*;
use sagadesk_core::access::Verb;
use sagadesk_core::money::Money;
use sagadesk_core::payment::{Origin, Payment, PaymentKind, PaymentState};
use sagadesk_core::view::{Balance, Offer, OrderView, RequestView, Tone};

#[component]
pub fn MoneyCard(order: OrderView) -> impl IntoView {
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
            {has_no_evidence.then(|| view! { <p class="dim">"The desk has seen no payment for this order."</p> })}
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
        ("Disputed", balance.disputed, is_some(balance.disputed)),
        ("Lost in a dispute", balance.charged_back, is_some(balance.charged_back)),
        ("Written off", balance.written_off, is_some(balance.written_off)),
        ("Still owed", balance.owed, is_some(balance.owed) && balance.owed != balance.refund_unknown),
    ];
    lines.into_iter().filter(|(.., is_shown)| *is_shown).map(|(name, amount, _)| (name, figure(amount))).collect()
}

#[component]
pub fn Requests(requests: Vec<RequestView>) -> impl IntoView {
    let requests = requests.into_iter().map(
        |RequestView { id, title, state, requested_by, decision_note, mut offers, .. }| {
            offers.retain(|offer| offer.action == Verb::Withdraw);
            view! {
                <li>
                    <div class="card-heading">{request_link(id)} <RequestTag state /></div>
                    <p class="dim">{format!("{title}, by ")} <bdi>{requested_by}</bdi></p>
                    {decision_note.map(said)}
                    {(!offers.is_empty()).then(|| view! { <Offers offers /> })}
                </li>
            }
        },
    );
    view! {
        <section class="card side" aria-label="Requests">
            <h2>"Requests"</h2>
            <ul class="plain-list">{requests.collect_view()}</ul>
        </section>
    }
}

#[component]
pub fn Payments(payments: Vec<Payment>, recording: Vec<Offer>) -> impl IntoView {
    view! {
        <section class="card side" aria-label="Payments">
            <h2>"Payments"</h2>
            <ul class="plain-list">{payments.into_iter().map(payment).collect_view()}</ul>
            {(!recording.is_empty()).then(|| view! { <Offers offers=recording /> })}
        </section>
    }
}

fn payment(payment: Payment) -> AnyView {
    let tone = match (payment.kind, payment.state) {
        (PaymentKind::Dispute, PaymentState::Succeeded) => Tone::Bad,
        (_, state) => state.tone(),
    };
    let (name, status) = (format!("{} of {}", label(payment.kind), payment.money), label(payment.status()));
    let Payment { id, kind, state, origin, provider, reference, particulars, .. } = payment;
    let is_held = kind == PaymentKind::Hold && state == PaymentState::Succeeded;
    let remarks = [
        Some(match origin {
            Origin::Desk => provider,
            Origin::Elsewhere => "Made elsewhere".to_owned(),

            Origin::Observed if kind != PaymentKind::Refund => provider,
            Origin::Observed => format!("Made at {provider}, outside the desk"),
        }),
        particulars.card_last4.map(|digits| format!("card ending {digits}")),
        particulars.expires_at.filter(|_| is_held).map(|at| format!("until {}, {}", day(at), minute(at))),
        particulars.bank_reference.map(|reference| format!("bank reference {reference}")),
    ];
    view! {
        <li>
            <div class="card-heading">
                <a href=(origin == Origin::Desk).then(|| message_href(id))>{name}</a>
                <Tag tone text=status />
            </div>
            <p class="dim">{remarks.into_iter().flatten().collect::<Vec<_>>().join(" · ")}</p>
            <code>{reference.or(particulars.alias)}</code>
        </li>
    }
    .into_any()
}
