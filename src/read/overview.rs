//! Is anything wrong, and where do I start?

use super::Snapshot;
use super::memo::Sharing;
use crate::access::{Caller, Permission};
use crate::alert::AlertState;
use crate::listing::Filter;
use crate::saga::{self, SagaState, tally};
use crate::source::Kind;
use crate::standing::sources;
use crate::view::{Amounts, Bar, OpenCounts, OutboxBacklog, Overview, Period, ServiceHealth, Tone};
use crate::{DateTime, Desk, Problem, Result, case, dead_letter, outbox, payment, words};
use chrono::{DurationRound, TimeDelta};
use std::collections::BTreeMap;

pub async fn overview(desk: &Desk, caller: &Caller, period: Period) -> Result<Overview> {
    let shared = shared_as(Sharing::ExactSum, desk, caller, period).await?;
    // Their offers and times are the reader's own.
    Ok(Overview { alerts: super::alerts(desk, caller, &first_ten()).await?.items, ..shared })
}

pub(super) async fn shared_as(sharing: Sharing, desk: &Desk, caller: &Caller, period: Period) -> Result<Overview> {
    let read = move |desk, caller| async move { read(&desk, &caller, period).await };
    desk.shared_reads.overviews.get((desk, caller), sharing, period, read).await
}

pub async fn open_counts(desk: &Desk, caller: &Caller) -> Result<OpenCounts> {
    let read =
        |desk, caller| async move { Snapshot::take(&desk, &caller, Permission::Read).await?.open_counts().await };
    desk.shared_reads.open_counts.get((desk, caller), Sharing::Sum, (), read).await
}

fn first_ten() -> Filter {
    Filter { limit: Some("10".to_owned()), ..Filter::default() }
}

async fn read(desk: &Desk, caller: &Caller, period: Period) -> Result<Overview> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let stuck = saga::lists::stuck(&mut at.db).await?;
    let unsettled = payment::store::unsettled(&mut at.db).await?;
    let backlog = outbox::store::backlog(&mut at.db, at.now).await?;
    let (sources, config) = (sources::all(desk, &mut at.db).await?, desk.config.load_full());
    let is_watched = |kind: &Kind| match kind {
        _ if sources.is_empty() || sources.iter().any(|source| sources::covers(&source.queries, *kind)) => true,
        Kind::DeadLetters if config.brokers().any(|broker| !broker.dead_letters.is_empty()) => true,
        Kind::Payments => config.definitions().any(|saga| saga.moves_money()),
        _ => !config.sagas.is_empty(),
    };
    let not_watched = [Kind::Sagas, Kind::Outbox, Kind::DeadLetters, Kind::Payments]
        .into_iter()
        .filter(|kind| !is_watched(kind))
        .collect();
    let mut overview = Overview {
        summary: String::new(),
        explanation: Vec::new(),
        tone: Tone::Plain,
        stuck: Amounts { count: stuck.orders, worth: stuck.worth },
        stuck_since: stuck.since,
        stuck_with_no_total: stuck.with_no_total,
        others_with_dead_letters: dead_letter::store::count_orders_not_stuck(&mut at.db).await?,
        unknown: Amounts { count: unsettled.unknown, worth: unsettled.unknown_worth },
        owed: Amounts { count: unsettled.owed, worth: unsettled.owed_worth },
        outbox: OutboxBacklog {
            messages: backlog.messages.min(outbox::store::MOST_COUNTED),
            is_capped: backlog.messages > outbox::store::MOST_COUNTED,
            oldest: backlog.oldest,
            oldest_queued_at: backlog.oldest_queued_at,
        },
        open: at.open_counts().await?,
        sagas: tally::by_state(&mut at.db).await?,
        period,
        series: at.series(period).await?,
        failures: dead_letter::groups::list(&mut at.db, &first_ten(), at.now).await?.items,
        alerts: at.alerts(&first_ten()).await?.items,
        services: at.services().await?,
        configured_sagas: config.sagas.keys().cloned().collect(),
        sources,
        not_watched,
    };
    (overview.summary, overview.tone) = summary(&overview);
    overview.explanation = explanation(&overview, at.now);
    Ok(overview)
}

impl Snapshot<'_> {
    async fn open_counts(&mut self) -> Result<OpenCounts> {
        let open_cases = case::store::count_open(&mut self.db).await?;
        let open_dead_letters = dead_letter::store::count_open(&mut self.db).await?;
        let (count, worth) = crate::approval::store::waiting(&mut self.db).await?;
        let sources = sources::all(self.desk, &mut self.db).await?;
        let source_warnings = sources.into_iter().filter_map(|source| source.warning).collect();
        let open_alerts = crate::alert::store::open(&mut self.db).await?;
        let firing_alerts = open_alerts.iter().filter(|alert| alert.state() == AlertState::Firing).count() as i64;
        Ok(OpenCounts {
            open_cases,
            open_dead_letters,
            firing_alerts,
            requested: Amounts { count, worth },
            source_warnings,
        })
    }

    async fn series(&mut self, period: Period) -> Result<Vec<Bar>> {
        let (width, bars) = match period {
            Period::Hour => (TimeDelta::minutes(1), 60),
            Period::Day => (TimeDelta::hours(1), 24),
            Period::Month => (TimeDelta::hours(12), 60),
        };
        let start = self.now.duration_trunc(width).map_err(Problem::internal)? - width * (bars - 1);
        let entered = tally::series(&mut self.db, start, width).await?;
        let bars = (0..bars).map(|bar| start + width * bar).map(|from| {
            let count =
                |state| entered.iter().find(|row| row.at == from && row.state == state).map_or(0, |row| row.sagas);
            let (completed, compensated) = (count(SagaState::Completed), count(SagaState::Compensated));
            Bar { from, to: from + width, completed, compensated, needs_attention: count(SagaState::NeedsAttention) }
        });
        Ok(bars.collect())
    }

    async fn services(&mut self) -> Result<Vec<ServiceHealth>> {
        let outlook = self.outlook().await?;
        let mut services = BTreeMap::<_, BTreeMap<_, _>>::new();
        for target in outlook.config.targets() {
            services.entry(&target.service_name).or_default().insert(&target.address, outlook.condition(target));
        }
        let health = |(name, seen): (&String, BTreeMap<_, _>)| ServiceHealth {
            name: name.clone(),
            destinations: seen.into_values().collect(),
        };
        Ok(services.into_iter().map(health).collect())
    }
}

/// A broker that is down speaks for its addresses.
fn outages(overview: &Overview) -> impl Iterator<Item = (String, DateTime)> {
    let all = overview.services.iter().flat_map(|service| &service.destinations);
    let brokers_down = BTreeMap::from_iter(all.filter_map(|own| Some((own.broker_itself()?, own.down_since?))));
    let named = Vec::from_iter(brokers_down.iter().map(|(name, since)| (format!("the broker {name}"), *since)));
    let others = overview.services.iter().filter_map(move |service| {
        let own =
            service.destinations.iter().filter(|own| own.broker().is_none_or(|name| !brokers_down.contains_key(name)));
        Some((service.name.clone(), own.filter_map(|condition| condition.down_since).min()?))
    });
    named.into_iter().chain(others)
}

fn summary(overview: &Overview) -> (String, Tone) {
    let needs =
        |count, noun| format!("{} {} a person", words::count(count, noun), if count == 1 { "needs" } else { "need" });
    let Amounts { count: stuck, worth } = &overview.stuck;
    let none_is_stuck = if overview.not_watched.contains(&Kind::Sagas) { "" } else { "No order is stuck. " };
    if *stuck > 0 {
        let at_least = if overview.stuck_with_no_total > 0 { "at least " } else { "" };
        let worth = if worth.is_empty() { String::new() } else { format!(", worth {at_least}{worth}") };
        (format!("{}{worth}.", needs(*stuck, "order")), Tone::Bad)
    } else if let Some((service, _)) = outages(overview).next() {
        (format!("Orders are waiting for {service}, which is down."), Tone::Bad)
    } else if overview.open.open_dead_letters > 0 && (!overview.sources.is_empty() || overview.open.open_cases == 0) {
        (format!("{}.", needs(overview.open.open_dead_letters, "dead letter")), Tone::Bad)
    } else if let Some(source) = overview.sources.iter().find(|source| source.warning.is_some()) {
        (format!("It is not known whether anything is wrong in {}.", source.id), source.state.tone())
    } else if overview.open.open_cases > 0 {
        (format!("{none_is_stuck}{}.", needs(overview.open.open_cases, "case")), Tone::Waiting)
    } else if overview.open.requested.count > 0 {
        (format!("{none_is_stuck}{}.", needs(overview.open.requested.count, "refund request")), Tone::Waiting)
    } else if !overview.alerts.is_empty() {
        (format!("{none_is_stuck}{} open.", words::count(overview.alerts.len() as i64, "alert")), Tone::Waiting)
    } else if none_is_stuck.is_empty() {
        ("Nothing that is watched needs a person.".to_owned(), Tone::Plain)
    } else {
        ("Nothing needs a person.".to_owned(), Tone::Good)
    }
}

fn explanation(overview: &Overview, now: DateTime) -> Vec<String> {
    let largest = overview.failures.first().map(|failure| {
        let orders = words::count(failure.orders, "order");
        format!("Start with “{}” at {}: {} on {orders}.", failure.message_type, failure.service, failure.cause)
    });
    let outages = outages(overview).map(|(service, since)| {
        format!(
            "{} has been down for {}; its messages wait in the outbox.",
            words::capitalised(&service),
            words::span(now - since)
        )
    });
    let unfinished =
        overview.sagas.iter().filter(|(state, _)| !state.has_ended() && **state != SagaState::NeedsAttention);
    let under_way = match unfinished.map(|(_, sagas)| sagas).sum() {
        0 => None,
        1 => Some("1 saga is under way.".to_owned()),
        sagas => Some(format!("{} are under way.", words::count(sagas, "saga"))),
    };
    let unwatched = words::listed(overview.not_watched.iter().map(|kind| kind.plural()));
    let unwatched = (!unwatched.is_empty()).then(|| format!("Not watched: {unwatched}."));
    let others = Some(overview.others_with_dead_letters).filter(|others| *others > 0 && overview.stuck.count > 0);
    let others = others.map(|others| format!("There are dead letters on {} too.", words::count(others, "other order")));
    largest.into_iter().chain(others).chain(outages).chain(under_way).chain(unwatched).collect()
}
