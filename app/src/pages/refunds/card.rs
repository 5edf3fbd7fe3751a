//! A request beside its evidence.

use crate::components::*;
use leptos::prelude::*;
use sagadesk_core::approval::{Evidence, RequestState};
use sagadesk_core::view::{OtherRequest, RequestView};

pub fn request(request: RequestView) -> AnyView {
    let outcome = outcome(&request);
    let RequestView { id, order_id, title, state, requested_at, requested_by, reason, .. } = request;
    let RequestView { evidence, other_requests, offers, reference, message_id, .. } = request;
    let warnings = offers.iter().flat_map(|offer| offer.warnings.clone());
    let warnings = warnings.map(|warning| view! { <p class="warning">{warning}</p> }).collect_view();
    let reference = reference.map(|reference| view! { <p class="dim">"Reference " <code>{reference}</code></p> });
    let message = message_id.map(|id| view! { <p class="dim">"Message " {message_link(id)}</p> });
    view! {
        <article class="request" tabindex="-1" aria-label=format!("Request {id}")>
            <div class="asked">
                <div class="request-title">
                    <h2>{title}</h2>
                    <RequestTag state />
                </div>
                <p class="dim inline-time">
                    {request_link(id)} " by " <bdi>{requested_by}</bdi> ", " <When at=requested_at />
                </p>
                {said(reason)}
                {outcome}
                {reference}
                {message}
                {warnings}
                <Offers offers />
            </div>
            <div class="evidence">
                <p>
                    <b>"Order "</b>
                    {order_link(&order_id)}
                    <span class="dim">
                        {(state != RequestState::Requested).then_some(" as it stood at the decision")}
                    </span>
                </p>
                <Figures evidence />
                <ul class="others">{other_requests.into_iter().map(other).collect_view()}</ul>
            </div>
        </article>
    }
    .into_any()
}

fn outcome(request: &RequestView) -> Option<AnyView> {
    let (by, at) = request.decided_by.clone().zip(request.decided_at)?;
    let (did, since) = match request.state {
        RequestState::Withdrawn => ("Withdrawn", ""),
        RequestState::Rejected => ("Rejected", ""),
        RequestState::Sent => ("Approved", "It has been sent, and the provider has not confirmed it."),
        RequestState::Failed => ("Approved", "The refund has failed and is still owed. Its case is on the order."),
        RequestState::PaidOtherwise => ("Approved", "The money has gone back in another way."),
        RequestState::WrittenOff => ("Approved", "The refund was then written off."),
        RequestState::Requested | RequestState::Approved | RequestState::Succeeded => ("Approved", ""),
    };
    let note = request.decision_note.as_ref().map(said);
    let outcome = view! {
        <p class="dim inline-time">{did} " by " <bdi>{by}</bdi> ", " <When at /></p>
        {note}
        {request.access_note.clone().map(|note| view! { <p class="warning">{note}</p> })}
        {(!since.is_empty()).then(|| view! { <p>{since}</p> })}
    };
    Some(outcome.into_any())
}

#[component]
fn Figures(evidence: Evidence) -> impl IntoView {
    let figures = evidence.figures().map(|(name, sum)| {
        view! {
            <div class:dim=sum.is_empty()>
                <dt>{name}</dt>
                <dd>{sums_or(sum, "None")}</dd>
            </div>
        }
    });
    view! {
        <p>{evidence.verdict.clone()}</p>
        <dl class="figures">{figures.collect_view()}</dl>
    }
}

fn other(OtherRequest { id, title, state, requested_by, .. }: OtherRequest) -> AnyView {
    view! {
        <li>
            <span>{request_link(id)} {format!(": {title}, by ")} <bdi>{requested_by}</bdi></span>
            <RequestTag state />
        </li>
    }
    .into_any()
}
