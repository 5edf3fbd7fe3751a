//! Filters. They live in the address, so a filtered list can be shared and works without scripts.

use super::label;
use crate::address::{Address, Here};
use leptos::prelude::*;

/// Links that each set `key`. The first is the list's default, and leaves the key out.
#[component]
pub fn Tabs(key: &'static str, #[prop(into)] first: String, rest: Vec<(String, String)>) -> impl IntoView {
    let tabs = move || {
        let here = expect_context::<Here>().address.get().with("after", "");
        let chosen = here.get(key).unwrap_or_default();
        let tabs = std::iter::once((String::new(), first.clone())).chain(rest.clone()).enumerate().map(
            |(place, (value, text))| {
                let is_chosen = chosen == value || place == 0 && chosen.eq_ignore_ascii_case(&text);
                let href = here.clone().with(key, value).href();
                view! {
                    <a href=href data-noscroll="" aria-current=is_chosen.then_some("true")>
                        {text}
                    </a>
                }
            },
        );
        tabs.collect_view()
    };
    view! {
        <nav class="tabs" aria-label=label(key)>
            {tabs}
        </nav>
    }
}

pub fn tabs_for(values: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<(String, String)> {
    values.into_iter().map(|value| (value.as_ref().to_owned(), label(value))).collect()
}

#[derive(Clone, Copy)]
pub enum Input {
    Text,
    Day,
    OneOf(fn() -> Vec<(String, String)>),
}

#[derive(Clone, Copy)]
pub struct Field {
    pub key: &'static str,
    pub label: &'static str,
    pub input: Input,
}

pub const ORDER: Field = Field { key: "order_id", label: "Order", input: Input::Text };
pub const ROUTE: Field = Field { key: "route", label: "Route", input: Input::Text };
pub const SERVICE: Field = Field { key: "service", label: "Service", input: Input::Text };
pub const FROM: Field = Field { key: "from", label: "From", input: Input::Day };
pub const TO: Field = Field { key: "to", label: "To", input: Input::Day };

#[component]
pub fn FilterForm(fields: &'static [Field], #[prop(default = "Filter")] submit: &'static str) -> impl IntoView {
    move || {
        let here = expect_context::<Here>().address.get().with("after", "");
        let others = fields.iter().fold(here.clone(), |address, field| address.with(field.key, ""));
        let is_filtered = fields.iter().any(|field| here.get(field.key).is_some());
        view! {
            <form class="filters" action=here.page.clone().href()>
                {hidden_fields(&others)}
                {fields
                    .iter()
                    .map(|field| view! { <label>{field.label} {input(*field, here.get(field.key))}</label> })
                    .collect_view()}
                <button class="button">{submit}</button>
                {is_filtered.then(|| view! { <a href=others.href()>"Clear"</a> })}
            </form>
        }
    }
}

/// So that a form keeps the rest of the address.
pub fn hidden_fields(address: &Address) -> AnyView {
    let pairs = address.pairs().iter().cloned();
    pairs.map(|(name, value)| view! { <input type="hidden" name=name value=value /> }).collect_view().into_any()
}

fn input(field: Field, value: Option<String>) -> AnyView {
    let kind = match field.input {
        Input::OneOf(choices) => {
            let options = choices().into_iter().map(|(choice, text)| {
                let is_chosen = Some(&choice) == value.as_ref();
                view! {
                    <option value=choice selected=is_chosen>
                        {text}
                    </option>
                }
            });
            return view! {
                <select name=field.key>
                    <option value="">"Any"</option>
                    {options.collect_view()}
                </select>
            }
            .into_any();
        }
        // The chart links to exact times, which a date field would drop.
        Input::Day if value.as_ref().is_none_or(|value| !value.contains('T')) => "date",
        Input::Day | Input::Text => "text",
    };
    view! { <input type=kind name=field.key value=value.clone() prop:value=value.unwrap_or_default() dir="auto" /> }
        .into_any()
}
