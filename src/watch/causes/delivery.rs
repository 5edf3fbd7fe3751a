//! Messages that do not get through.

use super::{Finding, ONE_TOO_MANY, Stake, Watch, path};
use crate::config::Rule;
use crate::db::Connection;
use crate::destination::Condition;
use crate::message::RouteName;
use crate::order::OrderId;
use crate::standing::explanation::Outlook;
use crate::view::SourceState;
use crate::{DateTime, Result};

/// A route's undelivered messages.
struct Queue {
    route: String,
    service: String,
    message_type: String,
    messages: i64,
    since: DateTime,
    orders: Vec<OrderId>,
}

/// Each is counted only as far as a rule or the weighing needs, so that a huge backlog does not slow the engine.
async fn queues(db: &mut Connection, before: DateTime, rule: &Rule) -> Result<Vec<Queue>> {
    let routes = crate::outbox::store::routes(db).await?;
    let query = sqlx::query_as!(
        Queue,
        r#"select route, service, type as message_type, messages as "messages!", since as "since!",
                  array(select order_id from sagadesk.messages where id = any(ids) and order_id is not null) as "orders!: _"
           from unnest($3::text[]) name, lateral (
               select count(*) as messages, min(queued_at) as since, (array_agg(message_id))[:$2] as ids
               from (select message_id, queued_at from sagadesk.outbox
                     where route = name and state in ('queued', 'held', 'in_doubt', 'attached') and queued_at <= $1
                     order by due_at limit $4) undelivered) queue
           join sagadesk.messages on id = ids[1] order by service"#,
        before,
        ONE_TOO_MANY,
        &routes,
        rule.at_least.max(ONE_TOO_MANY.into()),
    );
    Ok(query.fetch_all(db).await?)
}

/// Of one service's queues.
fn finding_of(queues: &[Queue]) -> Finding {
    let Queue { service, since, .. } = &queues[0];
    let are_undos = queues.iter().all(|queue| RouteName::is_of_an_undo(&queue.route));
    Finding {
        subject: subject(&queues[0].route, service),
        since: queues.iter().fold(*since, |earliest, queue| earliest.min(queue.since)),
        count: queues.iter().map(|queue| queue.messages).sum(),
        orders: queues.iter().flat_map(|queue| queue.orders.clone()).collect(),
        stake: stake(are_undos, queues.iter().map(|queue| queue.message_type.clone()).collect()),
        path: path("outbox", &[("service", service)]),
        ..Finding::default()
    }
}

/// A receiver's own trouble goes by its route, so that it is never sent an alert about itself.
pub(super) fn subject(route: &str, service: &str) -> String {
    if route == RouteName::of_receiver(service) { route } else { service }.to_owned()
}

pub(super) fn stake(are_undos: bool, types: Vec<String>) -> Stake {
    if are_undos { Stake::Owed } else { Stake::Waiting(types) }
}

fn condition(outlook: &Outlook, queue: &Queue) -> Condition {
    outlook.config.route(&queue.route).map(|route| outlook.condition(&route.target)).unwrap_or_default()
}

impl Watch<'_> {
    pub(super) async fn outages(&mut self, db: &mut Connection, before: DateTime, rule: &Rule) -> Result<Vec<Finding>> {
        let outlook = Outlook::read(self.desk, db).await?;
        let is_well =
            |own: &Condition| own.down_since.is_none() && own.broker_itself().and(own.failing_since).is_none();
        if outlook.destinations.values().all(is_well) {
            return Ok(Vec::new());
        }
        let mut waiting = queues(db, self.now, rule).await?;
        let brokers = self.brokers_down(&outlook, &mut waiting);
        // One that is paused is not probed, so nobody knows whether it is still down.
        waiting.retain(|queue| {
            matches!(condition(&outlook, queue), Condition { down_since: Some(_), paused_by: None, .. })
        });
        self.explained.extend(waiting.iter().map(|queue| queue.route.clone()));
        let outages = waiting.chunk_by(|one, next| one.service == next.service).filter_map(|queues| {
            let first = queues.iter().map(|queue| condition(&outlook, queue)).min_by_key(|own| own.down_since)?;
            let (service, failing) = (&queues[0].service, first.failing.unwrap_or_default());
            let headline = match failing.trim_start_matches("check: ") {
                status if status.starts_with('5') => format!("{service} has answered {}", status.get(..3)?),
                why => format!("{service} has not answered ({why})"),
            };
            Some(Finding { headline, since: first.down_since?, ..finding_of(queues) })
        });
        // A restart makes an outage look young, and must not end its alert.
        let weigh = |outage: Finding| Finding { is_explained: outage.since > before, ..outage };
        Ok(outages.chain(brokers).map(weigh).collect())
    }

    /// A broker is one cause, however many of its addresses have messages waiting, so it takes their queues. One
    /// that answers may still have a queue that is missing or cannot be read, where dead letters would gather unseen.
    fn brokers_down(&mut self, outlook: &Outlook, waiting: &mut Vec<Queue>) -> Vec<Finding> {
        let findings = outlook.config.brokers.iter().filter_map(|(name, row)| {
            let Condition { down_since, failing, failing_since, .. } = outlook.condition(row);
            let (since, why) = (failing_since?, failing?);
            let how = if down_since.is_some() { "has not answered" } else { "has not worked in full" };
            let goes_there = |queue: &mut Queue| {
                outlook
                    .config
                    .route(&queue.route)
                    .is_some_and(|route| route.target.broker().is_some_and(|own| own.name == *name))
            };
            let own = Vec::from_iter(waiting.extract_if(.., |queue| down_since.is_some() && goes_there(queue)));
            self.explained.extend(own.iter().map(|queue| queue.route.clone()));
            Some(Finding {
                subject: row.address.clone(),
                headline: format!("The broker {name} {how} ({why})"),
                since,
                count: i64::MAX,
                path: "/services".to_owned(),
                ..if own.is_empty() { Finding::default() } else { finding_of(&own) }
            })
        });
        findings.collect()
    }

    pub(super) async fn backlogs(
        &mut self,
        db: &mut Connection,
        before: DateTime,
        rule: &Rule,
    ) -> Result<Vec<Finding>> {
        let (outlook, old) = (Outlook::read(self.desk, db).await?, queues(db, before, rule).await?);
        let backlogs = old.chunk_by(|one, next| one.service == next.service).map(|queues| {
            let is_paused = queues.iter().any(|queue| condition(&outlook, queue).paused_by.is_some());
            let (service, paused) = (&queues[0].service, if is_paused { ", which is paused," } else { "" });
            Finding {
                headline: format!("Messages for {service}{paused} have been waiting in the outbox"),
                is_explained: queues.iter().all(|queue| self.explained.contains(&queue.route)),
                ..finding_of(queues)
            }
        });
        let backlogs = backlogs.collect();
        self.explained.extend(old.into_iter().map(|queue| queue.route));
        Ok(backlogs)
    }

    pub(super) async fn stale_sources(&self, db: &mut Connection, before: DateTime) -> Result<Vec<Finding>> {
        let stale = crate::standing::sources::all(self.desk, db).await?.into_iter().filter_map(|source| {
            let unread = source.queries.iter().filter(|query| query.state >= SourceState::Stale);
            let read_at = unread.map(|query| query.read_at).min()?;
            read_at.is_none_or(|at| at <= before).then(|| Finding {
                headline: format!("The source {} is {}, and has not been read in full", source.id, source.state),
                subject: source.id,
                since: read_at.unwrap_or(self.now),
                count: i64::MAX,
                path: "/sources".to_owned(),
                ..Finding::default()
            })
        });
        Ok(stale.collect())
    }
}
