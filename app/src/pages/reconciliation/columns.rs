//! Asks which column of an unknown layout holds what.

use leptos::prelude::*;
use sagadesk_core::reconciliation::{ColumnQuestion, RunId};
use sagadesk_core::statement::Field;

#[component]
pub fn ColumnForm(run: RunId, question: ColumnQuestion, problem: Option<String>) -> impl IntoView {
    let ColumnQuestion { heading, guess } = question;
    let fields = Field::ALL.iter().map(|field| {
        let names = heading.names.iter().map(|name| (name.clone(), name.clone()));
        let options = std::iter::once((String::new(), "None".to_owned())).chain(names).collect();
        let chosen = guess.by_field.get(field).cloned().unwrap_or_default();
        view! { <Select name=field.to_string() label=field.label() options chosen /> }
    });
    let choices =
        |pairs: &[(&str, &str)]| pairs.iter().map(|(value, text)| (value.to_string(), text.to_string())).collect();
    let units = choices(&[("false", "Whole units, like 12.50"), ("true", "Minor units, like 1250")]);
    let dates =
        choices(&[("", "As the file shows"), ("true", "Day first, like 31/01"), ("false", "Month first, like 01/31")]);
    view! {
        <form class="card starter" method="post" action=format!("/reconcile/{run}") aria-label="Columns">
            <h2>"Which column holds what?"</h2>
            {problem
                .map(|why| {
                    view! {
                        <p class="problem" role="alert">
                            {why}
                        </p>
                    }
                })}
            <p class="dim">
                "It takes an amount, a currency, and a reference or an order id. Later files with these headers are read the same way."
            </p>
            <div class="fields">{fields.collect_view()}</div>
            <div class="fields">
                <label class="field">
                    "Currency, if no column has it"
                    <input
                        name="file_currency"
                        value=guess.currency.map(String::from)
                        maxlength="3"
                        autocomplete="off"
                    />
                </label>
                <Select
                    name="in_minor_units".to_owned()
                    label="Amounts are in"
                    options=units
                    chosen=guess.in_minor_units.to_string()
                />
                <Select
                    name="day_first".to_owned()
                    label="Dates are"
                    options=dates
                    chosen=guess.day_first.map(|is| is.to_string()).unwrap_or_default()
                />
            </div>
            <div class="buttons">
                <button class="button main">"Check file"</button>
            </div>
        </form>
    }
}

#[component]
fn Select(name: String, label: &'static str, options: Vec<(String, String)>, chosen: String) -> impl IntoView {
    let options = options.into_iter().map(|(value, text)| {
        let is_chosen = value == chosen;
        view! {
            <option value=value selected=is_chosen>
                {text}
            </option>
        }
    });
    view! { <label class="field">{label} <select name=name>{options.collect_view()}</select></label> }
}
