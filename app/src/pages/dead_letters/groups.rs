//! What has failed, by cause.

use crate::address::Page as Place;
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::bulk::{BulkVerb, Items};
use sagadesk_core::dead_letter::Group;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::message::RouteName;
use sagadesk_core::view::{BulkView, StuckStep};
use sagadesk_core::words::{capitalised, grouped, relative};

type Besides = (Vec<BulkView>, Vec<StuckStep>);

#[server(prefix = "/fn", endpoint = "groups", input = Json)]
async fn read_groups(filter: Filter) -> Answer<Page<Group>> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::groups(&desk, &caller, &filter).await })
        .await
}

#[server(prefix = "/fn", endpoint = "besides-groups")]
async fn read_besides() -> Answer<Besides> {
    use sagadesk_core::read::{bulk_actions, stuck_steps};
    let open = Filter { state: Some("open".to_owned()), ..Filter::default() };
    crate::loading::answer(|desk, caller| async move {
        Ok((
            bulk_actions(&desk, &caller, &open).await?.items,
            stuck_steps(&desk, &caller, &Filter::default()).await?.items,
        ))
    })
    .await
}

impl Content for Besides {}

pub fn by_cause() -> AnyView {
    let besides = draw(follow(|| (), |()| read_besides()), |(runs, steps)| {
        view! {
            {card_of("Bulk actions under way", runs)}
            {card_of("Stuck with no dead letter", steps)}
        }
        .into_any()
    });
    view! {
        {list(read_groups)}
        {besides}
    }
    .into_any()
}

pub fn cause_of(group: &Group) -> String {
    capitalised(
        &[Some(&group.cause), group.error.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>().join(": "),
    )
}

pub fn trend(group: &Group) -> AnyView {
    let label = format!("How many died, from {} until now", relative(group.trend_from, crate::loading::now()));
    view! { <Spark bars=group.trend.iter().map(|died| (*died, *died)).collect() label /> }.into_any()
}

pub fn filter_of(group: &Group) -> Filter {
    Filter { group: Some(group.id.clone()), ..Filter::default() }
}

impl Row for Group {
    const HEADINGS: &[&str] = &["Cause", "Letters#", "Orders#", "Worth#", "First and last", ""];
    const WHEN_EMPTY: (&str, &str) = ("No open dead letters", "Messages that fail alike are grouped here.");

    fn id(&self) -> String {
        self.id.clone()
    }

    fn cells(self) -> AnyView {
        let (now, cause, trend) = (crate::loading::now(), cause_of(&self), trend(&self));
        let mut times = vec![relative(self.since, now), relative(self.last_at, now)];
        times.dedup();
        let retry = bulk_button(BulkVerb::Retry, Items::DeadLetters, filter_of(&self), false);
        // Two sagas may fail alike at a step of one name.
        let saga = RouteName::parse(&self.route).map(|route| format!(" · in {}", route.saga));
        view! {
            <td class="wide">
                <a class="id-like" href=Place::Group(self.id).href()>
                    {format!("{} · {}", self.message_type, self.service)}
                </a>
                <p class="dim" dir="auto">
                    {cause}
                    {saga}
                    {self.owner.map(|owner| format!(" · {owner} owns it"))}
                </p>
            </td>
            <td class="number" data-label="Letters">
                {grouped(self.dead_letters.unsigned_abs())}
            </td>
            <td class="number" data-label="Orders">
                {grouped(self.orders.unsigned_abs())}
            </td>
            <td class="number">{sums(&self.worth)}</td>
            <td class="trend">
                {trend} <p class="dim">{times.join(" to ")}</p>
            </td>
            <td>
                <div class="buttons">{retry}</div>
            </td>
        }
        .into_any()
    }
}

impl Row for StuckStep {
    const HEADINGS: &[&str] = &["Step", "Sagas#", "Worth#", "Since", ""];
    const WHEN_EMPTY: (&str, &str) = ("", "");

    fn id(&self) -> String {
        format!("{} {:?}", self.saga, self.step)
    }

    fn cells(self) -> AnyView {
        let list = Place::Sagas.with("state", "needs_attention").with("saga", &self.saga).with("dead_letters", "none");
        let list = list.with("step", self.step.clone().unwrap_or_default());
        let (name, href) =
            (self.step.as_ref().map_or(self.saga.clone(), |step| format!("{step} · {}", self.saga)), list.href());
        // With no step to name, the filter would take in the saga's other steps too.
        let retry = self.step.is_some().then(|| bulk_button(BulkVerb::Retry, Items::Sagas, list.filter(), false));
        view! {
            <td class="wide">
                <a class="id-like" href=href>
                    {name}
                </a>
            </td>
            <td class="number" data-label="Sagas">
                {grouped(self.sagas.unsigned_abs())}
            </td>
            <td class="number">{sums(&self.worth)}</td>
            <td>
                <When at=self.since />
            </td>
            <td>
                <div class="buttons">{retry}</div>
            </td>
        }
        .into_any()
    }
}
