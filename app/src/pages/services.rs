use crate::address::Page as Place;
use crate::components::*;
use crate::loading::{Answer, now};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::destination::Condition;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::view::{DestinationView, Tone};
use sagadesk_core::words::{grouped, span};

#[server(prefix = "/fn", endpoint = "destinations", input = Json)]
async fn read_destinations(filter: Filter) -> Answer<Page<DestinationView>> {
    crate::loading::answer(
        |desk, caller| async move { sagadesk_core::read::destinations(&desk, &caller, &filter).await },
    )
    .await
}

pub fn page() -> AnyView {
    view! {
        <ListHeading title="Services" about="Each address that the desk calls, and each broker, over the last 15 minutes">
            <Download list="/destinations" />
        </ListHeading>
        {list(read_destinations)}
    }
    .into_any()
}

/// The worst that can be said of it, if anything can.
pub fn trouble(condition: &Condition) -> Option<(Tone, &'static str)> {
    match condition {
        Condition { paused_by: Some(_), .. } => Some((Tone::Waiting, "Paused")),
        Condition { down_since: Some(_), .. } => Some((Tone::Bad, "Down")),
        Condition { failing: Some(_), .. } if condition.broker_itself().is_some() => {
            Some((Tone::Waiting, "Needs a look"))
        }
        Condition { failing: Some(_), .. } => Some((Tone::Waiting, "Last call failed")),
        _ => None,
    }
}

impl Row for DestinationView {
    const HEADINGS: &[&str] = &["Destination", "Calls a minute", "Errors#", "Latency#", "Backlog#", ""];
    const WHEN_EMPTY: (&str, &str) =
        ("The desk calls nothing", "The addresses of the config's sagas and providers appear here.");

    fn id(&self) -> String {
        self.id.clone()
    }

    fn cells(self) -> AnyView {
        let Self { service, condition, traffic, minutes, backlog, is_capped, oldest_queued_at, offers, .. } = self;
        let tag = trouble(&condition).map(|(tone, text)| view! { <Tag tone text /> });
        let why = match (condition.paused_by.zip(condition.paused_at), condition.down_since) {
            (Some((person, at)), _) => Some(format!("By {person}, for {}", span(now() - at))),
            (_, Some(since)) => condition.failing.map(|why| format!("{why}, for {}", span(now() - since))),
            _ => condition.failing,
        };
        let tenths = 10 * traffic.calls.unsigned_abs() / minutes.len().max(1) as u64;
        let rate = if tenths < 100 { format!("{}.{}", tenths / 10, tenths % 10) } else { grouped(tenths / 10) };
        let per_call = |sum: i64, unit: &str| {
            sum.checked_div(traffic.calls).map_or("–".to_owned(), |mean| format!("{mean}{unit}"))
        };
        // Rounded up, so that one failure is not shown as none.
        let errors = per_call(100 * traffic.failures + (traffic.calls - 1).max(0), "%");
        let bars = minutes.iter().map(|minute| (minute.calls, minute.failures)).collect();
        let waiting = (backlog > 0).then(|| Place::Outbox.with("service", &service).href());
        view! {
            <td class="wide">
                <b>{service}</b>
                " "
                {tag}
                " "
                <span class="dim">{why}</span>
                <p class="dim">
                    <code>{condition.address}</code>
                </p>
            </td>
            <td class="trend" data-label="Calls a minute">
                <Spark bars label="Calls and failures in each minute".to_owned() />
                " "
                {rate}
            </td>
            <td class="number" data-label="Errors">
                {errors}
            </td>
            <td class="number" data-label="Latency">
                {per_call(traffic.total_ms, " ms")}
                <p class="dim">{(traffic.calls > 0).then(|| format!(" up to {} ms", traffic.slowest_ms))}</p>
            </td>
            <td class="number" data-label="Backlog">
                <a href=waiting>{grouped(backlog.unsigned_abs())} {is_capped.then_some("+")}</a>
                <p class="dim">{oldest_queued_at.map(|at| format!(" for {}", span(now() - at)))}</p>
            </td>
            <td>
                <Offers offers />
            </td>
        }
        .into_any()
    }
}
