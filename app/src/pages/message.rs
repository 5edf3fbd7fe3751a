use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::access::Verb;
use sagadesk_core::message::Envelope;
use sagadesk_core::view::{Entry, Header, MessageDetail, Tone};

#[server(prefix = "/fn", endpoint = "message", input = Json)]
async fn read_message(id: String) -> Answer<MessageDetail> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::message(&desk, &caller, &id).await }).await
}

impl Content for MessageDetail {
    fn order_hint(&self) -> Option<u32> {
        self.envelope.order_id.as_ref().map(|order| order.hint())
    }
}

pub fn page(id: String) -> AnyView {
    draw(follow(move || id.clone(), read_message), message)
}

fn message(message: MessageDetail) -> AnyView {
    let MessageDetail { envelope, status, tone, outlook, address, headers, payload, attempts, cause, caused, .. } =
        message;
    let (reveal, offers): (Vec<_>, Vec<_>) = message.offers.into_iter().partition(|offer| offer.action == Verb::Reveal);
    let masking = match message.is_revealed {
        true => view! { <Tag tone=Tone::Waiting text="Revealed" /> }.into_any(),
        false => view! { <Offers offers=reveal /> }.into_any(),
    };
    let is_own = !envelope.is_received();
    let missing = if is_own { "It has been erased." } else { "Its source gives none." };
    let payload = payload.map_or_else(|| missing.to_owned(), |payload| payload.to_string());
    view! {
        <div class="page-heading">
            <h1>{format!("Message “{}”", envelope.message_type)}</h1>
            <Tag tone text=status />
            {message
                .dead_letter
                .map(|state| view! { <Tag tone=dead_letter_tone(state) text=format!("Dead letter, {state}") /> })}
            {envelope
                .order_id
                .as_ref()
                .map(|order| view! { <span class="dim">"for order " {order_link(order)}</span> })}
            <Offers offers />
        </div>
        <div class="split">
            <div class="stack">
                <Attempts attempts outlook title=if is_own { "Attempts" } else { "What was seen" } />
                <section class="card">
                    <div class="card-heading">
                        <h2>"Payload"</h2>
                        {masking}
                    </div>
                    <pre tabindex="0">{payload}</pre>
                </section>
                {(!headers.is_empty()).then(|| view! { <Headers headers /> })}
            </div>
            <div class="stack">
                {envelope.their_id.is_none().then(|| view! { <Causes cause caused /> })} <Whereabouts envelope address />
            </div>
        </div>
    }
    .into_any()
}

#[component]
fn Attempts(attempts: Vec<Entry>, outlook: Option<String>, title: &'static str) -> impl IntoView {
    let is_untried = attempts.is_empty();
    let rows = attempts.into_iter().map(|entry| {
        let is_reply = entry.kind == "attempt";
        let is_long = entry.detail.as_ref().is_some_and(|detail| detail.excerpt() != *detail);
        let reply = entry.detail.clone().filter(|_| is_reply || is_long);
        let words = Entry {
            detail: entry.detail.as_ref().filter(|_| !is_reply).map(|detail| detail.excerpt()),
            ..entry.clone()
        };
        view! {
            <li>
                <When at=entry.at />
                <i class=format!("dot {}", entry.tone)></i>
                <div>
                    {super::order::entry_words(&words)}
                    {reply
                        .map(|reply| {
                            view! {
                                <details>
                                    <summary>{if is_reply { "Reply" } else { "In full" }}</summary>
                                    <pre tabindex="0">{reply.to_string()}</pre>
                                </details>
                            }
                        })}
                </div>
            </li>
        }
    });
    view! {
        <section class="card">
            <h2>{title}</h2>
            <ol class="history">{rows.collect_view()}</ol>
            {is_untried.then(|| view! { <p class="dim">"No attempt has ended yet."</p> })}
            {outlook.map(|outlook| view! { <p class="outlook">{outlook}</p> })}
        </section>
    }
}

#[component]
fn Causes(cause: Option<Envelope>, caused: Vec<Envelope>) -> impl IntoView {
    let cause = cause.map_or_else(|| "The saga's start, or a person".into_any(), |cause| envelope_link(&cause));
    let caused = match caused.is_empty() {
        true => "Nothing".into_any(),
        false => caused.iter().map(|message| view! { <p>{envelope_link(message)}</p> }).collect_view().into_any(),
    };
    view! {
        <section class="card">
            <h2>"Cause and effect"</h2>
            <dl class="facts stacked">
                <Fact name="Caused by">{cause}</Fact>
                <Fact name="Led to">{caused}</Fact>
            </dl>
        </section>
    }
}

#[component]
fn Whereabouts(envelope: Envelope, address: Option<String>) -> impl IntoView {
    let (id, is_own) = (envelope.message_id(), !envelope.is_received());
    let Envelope { route, service, created_at, .. } = envelope;
    let address = is_own.then(|| address.unwrap_or_else(|| "none in the config".to_owned()));
    view! {
        <section class="card">
            <h2>"Details"</h2>
            <dl class="facts stacked">
                <Fact name="MessageId">
                    <code>{id}</code>
                </Fact>
                <Fact name=if is_own { "Service" } else { "Source" }>{service}</Fact>
                {address
                    .map(|address| {
                        view! {
                            <Fact name="Address">
                                <code>{address}</code>
                            </Fact>
                        }
                    })}
                <Fact name="Route">
                    <code>{route}</code>
                </Fact>
                <Fact name="Made">
                    <span class="inline-time">
                        <When at=created_at />
                    </span>
                </Fact>
            </dl>
        </section>
    }
}

#[component]
fn Headers(headers: Vec<Header>) -> impl IntoView {
    let rows = headers.into_iter().map(|Header { name, value }| {
        view! {
            <Fact name>
                <code>{value}</code>
            </Fact>
        }
    });
    view! {
        <section class="card">
            <h2>"Headers"</h2>
            <dl class="facts headers">{rows.collect_view()}</dl>
        </section>
    }
}
