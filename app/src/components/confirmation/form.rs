//! An offer, drawn as a form.

use super::Act;
use super::amount::AmountForm;
use crate::address::here;
use crate::components::escaped;
use crate::visit::{Notice, Notices};
use leptos::prelude::*;
use sagadesk_core::access::Verb;
use sagadesk_core::bulk::BulkVerb;
use sagadesk_core::view::{AmountField, Choice, Choices, MOST_REASON_CHARACTERS, Offer, TextField};

#[component]
pub fn Impossible(title: String, why: String, back: String) -> impl IntoView {
    view! {
        <h2 id="dialog-title">{title}</h2>
        <p class="problem" role="alert">
            {why}
        </p>
        <div class="buttons">
            <a class="button" href=back data-noscroll="">
                "Close"
            </a>
        </div>
    }
}

#[component]
pub fn OfferForm(offer: Offer, once: String, action: ServerAction<Act>, back: String) -> impl IntoView {
    let Offer { action: verb, target, label, version, effects, refusal, warnings, amount, text, choices } = offer;
    if let Some(refusal) = refusal {
        return view! { <Impossible title=label why=refusal.detail back /> }.into_any();
    }
    if let Some(field) = amount.clone().filter(|field| !field.is_understood) {
        return view! { <AmountForm verb target title=label field back /> }.into_any();
    }
    let amount = amount.map(|field| view! { <SettledAmount field change=here().confirming(verb, &target).href() /> });
    // Enter approves at once, unless there is something new to read first.
    let is_first = (verb == Verb::Approve && warnings.is_empty()).then_some("");
    let submit = if matches!(verb, Verb::Approve | Verb::Reject | Verb::Withdraw) {
        super::super::label(verb)
    } else {
        label.clone()
    };
    let warnings = warnings.into_iter().map(|warning| view! { <p class="warning">{warning}</p> }).collect_view();
    let Notices(notice) = expect_context();
    let refused = move || match notice.get() {
        Some(Notice::Refused { why, reason, text }) => Some((why, reason, text)),
        _ => None,
    };
    let (typed_reason, typed_text) = untrack(refused).map(|(_, reason, text)| (reason, text)).unzip();
    // A bulk action's pace is seldom wanted, so it does not take the focus.
    let text = text.map(|field| view! { <TextInput field typed=typed_text /> });
    let (first_text, last_text) = if BulkVerb::started_by(verb).is_some() { (None, text) } else { (text, None) };
    view! {
        <ActionForm action>
            <h2 id="dialog-title">{label}</h2>
            {move || refused().map(|(why, ..)| refusal_notice(why))}
            {warnings}
            {amount}
            <Effects effects />
            <input type="hidden" name="form[verb]" value=verb.to_string() />
            <input type="hidden" name="form[target]" value=target />
            <input type="hidden" name="form[once]" value=once />
            <input type="hidden" name="form[back]" value=back.clone() />
            {version.map(|version| view! { <input type="hidden" name="form[version]" value=version /> })}
            {first_text}
            {choices.map(|choices| view! { <ChoiceInputs choices /> })}
            {verb.needs_reason().then(|| view! { <ReasonInput verb typed=typed_reason.unwrap_or_default() /> })}
            {last_text}
            <div class="buttons">
                <a class="button" href=back data-noscroll="">
                    "Cancel"
                </a>
                <button class="button main" data-first=is_first disabled=move || action.pending().get()>
                    {submit}
                </button>
            </div>
        </ActionForm>
    }
    .into_any()
}

fn refusal_notice(why: String) -> impl IntoView {
    view! {
        <p class="problem" role="alert">
            {why}
        </p>
    }
}

#[component]
fn SettledAmount(field: AmountField, change: String) -> impl IntoView {
    view! {
        <input type="hidden" name="form[amount]" value=field.value />
        <p class="dim">
            {field.hint} " " <a href=change data-noscroll="">
                "Change the amount"
            </a>
        </p>
    }
}

#[component]
fn Effects(effects: Vec<String>) -> impl IntoView {
    let items: Vec<_> = effects.into_iter().map(|effect| view! { <li>{effect}</li> }).collect();
    (!items.is_empty()).then(|| view! { <ul class="effects">{items}</ul> })
}

#[component]
fn TextInput(field: TextField, typed: Option<String>) -> impl IntoView {
    let suggestions = field.suggestions.into_iter().map(|value| view! { <option value=value></option> }).collect_view();
    view! {
        <label class="field">
            {field.label}
            <input
                name="form[text]"
                value=typed.unwrap_or(field.value)
                required=field.is_required
                list="suggestions"
                autocomplete="off"
                dir="auto"
            />
        </label>
        <datalist id="suggestions">{suggestions}</datalist>
    }
}

#[component]
fn ChoiceInputs(choices: Choices) -> impl IntoView {
    let Choices { question, takes_several, options, .. } = choices;
    let is_only = options.len() == 1 && !takes_several;
    let options = options.into_iter().map(|Choice { value, label, is_chosen, effects, refusal }| {
        let (kind, name) = if takes_several { ("checkbox", value.as_str()) } else { ("radio", "one") };
        view! {
            <label class="choice">
                <input
                    type=kind
                    name=format!("form[choices][{name}]")
                    value=value.clone()
                    checked=is_chosen || is_only
                    required=!takes_several
                    disabled=refusal.is_some()
                />
                <b>{label}</b>
                <span class="dim">{refusal.map_or_else(|| effects.join(" "), |refusal| refusal.detail)}</span>
            </label>
        }
    });
    view! {
        <fieldset>
            <legend>{question}</legend>
            {options.collect_view()}
        </fieldset>
    }
}

#[component]
fn ReasonInput(verb: Verb, typed: String) -> impl IntoView {
    let label = match verb {
        _ if verb.is_a_note() => "Note",
        Verb::AskOnCall => "Your question",
        Verb::OpenCase => "What is wrong?",
        Verb::RecordOutcome | Verb::ResolveCase | Verb::RecordRefund => "Reason and evidence",
        _ => "Reason",
    };
    view! {
        <label class="field">
            {label}
            <textarea
                name="form[reason]"
                rows="3"
                required
                maxlength=MOST_REASON_CHARACTERS
                dir="auto"
                inner_html=escaped(&typed)
            ></textarea>
        </label>
    }
}
