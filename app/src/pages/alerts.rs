use crate::address::{Page as Place, here};
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::access::Verb;
use sagadesk_core::alert::{AlertKind, AlertState};
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::view::{AlertView, Alerting, ReceiverView, Tone};
use sagadesk_core::words;

#[server(prefix = "/fn", endpoint = "alerts", input = Json)]
async fn read_alerts(filter: Filter) -> Answer<Page<AlertView>> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::alerts(&desk, &caller, &filter).await })
        .await
}

#[server(prefix = "/fn", endpoint = "alert", input = Json)]
async fn read_alert(id: String) -> Answer<AlertView> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::alert(&desk, &caller, &id).await }).await
}

#[server(prefix = "/fn", endpoint = "alerting", input = Json)]
async fn read_alerting() -> Answer<Alerting> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::alerting(&desk, &caller).await }).await
}

impl Content for AlertView {}
impl Content for Alerting {}

pub fn page() -> AnyView {
    view! {
        <ListHeading title="Alerts" about="One for each cause. Each resolves by itself">
            <Download list="/alerts" />
        </ListHeading>
        <div class="list-controls">
            <Tabs key="state" first="Open" rest=tabs_for(["resolved", "all"]) />
        </div>
        {list(read_alerts)}
        {draw(follow(|| (), |()| read_alerting()), receivers)}
    }
    .into_any()
}

pub fn alert_page(id: String) -> AnyView {
    draw(follow(move || id.clone(), read_alert), |alert| {
        view! {
            <div class="page-heading">
                <h1>{format!("Alert {}", alert.id)}</h1>
            </div>
            <section class="card">{alert.cells()}</section>
        }
        .into_any()
    })
}

impl Row for AlertView {
    const HEADINGS: &[&str] = &[];
    const WHEN_EMPTY: (&str, &str) = ("No open alerts", "The desk watches its sagas, payments, services and sources.");

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn cells(self) -> AnyView {
        let tone = self.tone();
        let Self { id, kind, state, summary, cause, fired_at, is_clearing, offers, .. } = self;
        let standing = match (self.acknowledged_by, self.snoozed_until, self.resolved_at) {
            (.., Some(at)) => Some(format!("That was its worst. Resolved on {} at {}.", day(at), minute(at))),
            _ if is_clearing => Some("Its cause is gone. It resolves if that lasts.".to_owned()),
            (_, Some(until), _) => Some(format!("Snoozed until {}, {}.", day(until), minute(until))),
            (person, ..) => person.map(|person| format!("{person} is on it.")),
        };
        let tag = if state == AlertState::Firing { label(cause.severity) } else { label(state) };
        let own_page = Some(Place::Alert(id.to_string())).filter(|page| *page != here().page).map(Place::href);
        view! {
            <article class="alert" aria-label=format!("Alert {id}")>
                <div>
                    <p class="dim inline-time">
                        <Tag tone text=tag /> " " <a href=own_page>{label(kind)}</a> ", fired " <When at=fired_at />
                    </p>
                    <h2>{words::capitalised(&summary)}</h2>
                    <p class="dim">{standing}</p>
                </div>
                <div class="buttons">
                    <Offers offers />
                    {(kind != AlertKind::Test).then(|| view! { <a class="button" href=cause.path>"See the list"</a> })}
                    {cause.runbook.map(|url| outside_link(url, "Runbook"))}
                </div>
            </article>
        }
        .into_any()
    }

    fn draw_all(alerts: Vec<Self>) -> AnyView {
        view! { <div>{alerts.into_iter().map(Self::cells).collect_view()}</div> }.into_any()
    }
}

fn receivers(Alerting { checked_at, is_overdue, receivers }: Alerting) -> AnyView {
    let (title, text) = ReceiverView::WHEN_EMPTY;
    let checked = match checked_at {
        Some(at) => format!("Last checked {}", words::relative(at, crate::loading::now())),
        None => "Not checked yet".to_owned(),
    };
    view! {
        <section class="card list" aria-label="Receivers">
            <div class="card-heading">
                <h2>"Receivers"</h2>
                <span class="dim">{checked}</span>
            </div>
            {is_overdue
                .then(|| view! { <p class="problem">"The checks are failing, so alerts may be missing. The log has the cause."</p> })}
            {if receivers.is_empty() { view! { <Empty title>{text}</Empty> }.into_any() } else { table(receivers) }}
        </section>
    }
    .into_any()
}

impl Row for ReceiverView {
    const HEADINGS: &[&str] = &["Receiver", "Last call", "When", ""];
    const WHEN_EMPTY: (&str, &str) = (
        "Alerts are shown here, and sent nowhere",
        "Add a [receivers.NAME] to the config for Alertmanager, Slack, PagerDuty or a webhook.",
    );

    fn id(&self) -> String {
        self.id.clone()
    }

    fn cells(self) -> AnyView {
        let (tone, text) = match (&self.failing, self.called_at) {
            (Some(_), _) => (Tone::Bad, "Failed"),
            (None, Some(_)) => (Tone::Good, "Delivered"),
            (None, None) => (Tone::Plain, "None yet"),
        };
        let only = self.only.map(|only| format!(", only {only}")).unwrap_or_default();
        view! {
            <td class="tight">
                <span>
                    <b>{self.id.clone()}</b>
                    <span class="dim">{format!(" · {}{only}", self.kind)}</span>
                </span>
            </td>
            <td class="wide">
                <Tag tone text />
                " "
                {self.failing}
            </td>
            <td>{self.called_at.map(|at| view! { <When at /> })}</td>
            <td>
                <ActionButton verb=Verb::TestAlert target=self.id label="Send a test" />
            </td>
        }
        .into_any()
    }
}
