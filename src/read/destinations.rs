//! Each service's addresses: their rate, errors, latency and backlog.

use super::Snapshot;
use crate::access::{Caller, Permission, Verb};
use crate::action::pause;
use crate::destination::{self, Traffic};
use crate::listing::{Filter, Page};
use crate::outbox::store::{MOST_COUNTED, backlogs};
use crate::view::DestinationView;
use crate::{Desk, Problem, Result};
use chrono::{DurationRound, TimeDelta};
use std::collections::BTreeMap;

const MINUTES: i64 = 15;

/// The troubled ones first.
pub async fn destinations(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<DestinationView>> {
    let mut all = Snapshot::take(desk, caller, Permission::Read).await?.destinations().await?;
    all.sort_by_key(|own| (own.condition.down_since.is_none(), own.condition.failing.is_none()));
    filter.page_of_all(all)
}

pub async fn destination(desk: &Desk, caller: &Caller, id: &str) -> Result<DestinationView> {
    let all = Snapshot::take(desk, caller, Permission::Read).await?.destinations().await?;
    all.into_iter().find(|destination| destination.id == id).ok_or_else(|| Problem::not_found("destination", id))
}

impl Snapshot<'_> {
    pub(super) async fn destinations(&mut self) -> Result<Vec<DestinationView>> {
        let this_minute = self.now.duration_trunc(TimeDelta::minutes(1)).map_err(Problem::internal)?;
        let starts = Vec::from_iter((0..MINUTES).rev().map(|ago| this_minute - TimeDelta::minutes(ago)));
        let traffic = destination::store::traffic(&mut self.db, starts[0]).await?;
        let (backlogs, outlook) = (backlogs(&mut self.db).await?, self.outlook().await?);
        let targets = outlook.config.targets().map(|target| ((&target.service_name, &target.address), target));
        let views = BTreeMap::from_iter(targets).into_values().map(|target| {
            let of_minute = |start: &_| traffic.get(&(target.address.clone(), *start)).copied().unwrap_or_default();
            let minutes = Vec::from_iter(starts.iter().map(of_minute));
            let goes_here =
                |route: &str| outlook.config.route(route).is_some_and(|own| own.target.address == target.address);
            let waiting = Vec::from_iter(backlogs.iter().filter(|(route, ..)| goes_here(route)));
            let (backlog, condition) =
                (waiting.iter().map(|(_, count, _)| count).sum::<i64>(), outlook.condition(target));
            let is_paused = condition.paused_by.is_some();
            let verb = if is_paused { Verb::ResumeDestination } else { Verb::PauseDestination };
            DestinationView {
                id: target.id(),
                service: target.service_name.clone(),
                condition,
                traffic: minutes.iter().copied().fold(Traffic::default(), Traffic::plus),
                minutes,
                backlog: backlog.min(MOST_COUNTED),
                is_capped: backlog > MOST_COUNTED,
                oldest_queued_at: waiting.iter().filter_map(|(.., oldest)| *oldest).min(),
                offers: self.as_offered([pause::offer(verb, target, is_paused)]),
            }
        });
        Ok(views.collect())
    }
}
