//! The two ways to start a run. They are plain forms, which the server answers with the run's page.

use crate::loading::{Answer, Content, draw, follow};
use crate::visit::{Notice, Notices, visit};
use leptos::prelude::*;
use sagadesk_core::access::Permission;
use sagadesk_core::reconciliation::ProviderView;
use sagadesk_core::words::{listed, span};

#[server(prefix = "/fn", endpoint = "providers")]
async fn read_providers() -> Answer<Vec<ProviderView>> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::providers(&desk, &caller).await }).await
}

impl Content for Vec<ProviderView> {
    /// No order concerns it.
    fn order_hint(&self) -> Option<u32> {
        Some(1)
    }
}

pub fn forms() -> AnyView {
    draw(follow(|| (), |()| read_providers()), |providers| {
        if let Err(refusal) = visit().caller.require(Permission::Reconcile) {
            return view! { <p class="dim">{format!("You cannot start a run. {refusal}")}</p> }.into_any();
        }
        let askable: Vec<_> = providers.iter().filter(|one| one.reconciled_every_seconds.is_some()).cloned().collect();
        view! {
            <Refusal />
            <div class="halves">
                <AskForm providers=askable />
                <FileForm providers />
            </div>
        }
        .into_any()
    })
}

/// Why the form that led here was refused.
#[component]
pub fn Refusal() -> impl IntoView {
    let Notices(notice) = expect_context();
    move || match notice.get() {
        Some(Notice::Refused { why, .. }) => Some(view! {
            <p class="problem" role="alert">
                {why}
            </p>
        }),
        _ => None,
    }
}

#[component]
fn AskForm(providers: Vec<ProviderView>) -> impl IntoView {
    let schedules = providers.iter().filter_map(|provider| {
        let every = chrono::TimeDelta::try_seconds(provider.reconciled_every_seconds?.try_into().ok()?)?;
        Some(format!("{} every {}", provider.id, span(every)))
    });
    let (about, is_possible) = match providers.is_empty() {
        true => (
            "No provider in the config can be asked. Stripe can, and so can a service with a `statement` address."
                .to_owned(),
            false,
        ),
        false => (
            format!("The desk asks {} by itself. With no days given, it checks the last three.", listed(schedules)),
            true,
        ),
    };
    let fields = is_possible.then(|| {
        view! {
            <Period providers />
            <div class="buttons">
                <button class="button main">"Reconcile now"</button>
            </div>
        }
    });
    view! {
        <form
            class="card starter"
            method="post"
            action="/reconcile"
            enctype="multipart/form-data"
            aria-label="Ask the provider"
        >
            <h2>"Ask the provider"</h2>
            <p class="dim">{about}</p>
            {fields}
        </form>
    }
}

#[component]
fn FileForm(providers: Vec<ProviderView>) -> impl IntoView {
    view! {
        <form
            class="card starter"
            method="post"
            action="/reconcile"
            enctype="multipart/form-data"
            aria-label="Check a file"
        >
            <h2>"Check a file"</h2>
            <p class="dim">"A CSV export from any provider. Give days only if it holds every payment of those days."</p>
            <Period providers />
            <label class="check">
                <input type="checkbox" name="pick_columns" />
                "Pick its columns afresh"
            </label>
            <div class="buttons">
                <input type="file" name="file" required aria-label="File" accept=".csv,.tsv,.txt,text/csv" />
                <button class="button main">"Check file"</button>
            </div>
        </form>
    }
}

#[component]
fn Period(providers: Vec<ProviderView>) -> impl IntoView {
    let unchosen = (providers.len() != 1).then(|| view! { <option value="">"Choose one"</option> });
    let options = providers.into_iter().map(|provider| view! { <option>{provider.id}</option> }).collect_view();
    view! {
        <div class="fields">
            <label class="field">
                "Provider" <select name="provider" required>
                    {unchosen}
                    {options}
                </select>
            </label>
            <label class="field">"From" <input type="date" name="from" /></label>
            <label class="field">"To" <input type="date" name="to" /></label>
        </div>
    }
}
