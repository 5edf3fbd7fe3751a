//! Messages that we gave up on.

use super::delivery::{stake, subject};
use super::{Finding, ONE_TOO_MANY, Watch, named, path};
use crate::db::Connection;
use crate::message::RouteName;
use crate::order::OrderId;
use crate::{DateTime, Result, words};
use chrono::TimeDelta;
use std::collections::BTreeMap;

/// An older dead letter does not explain why its route is failing now.
const RECENT: TimeDelta = TimeDelta::minutes(15);

struct Group {
    group_id: String,
    letters: i64,
    since: DateTime,
    grew_at: DateTime,
    route: String,
    service: String,
    message_type: String,
    orders: Vec<OrderId>,
    cause: Option<String>,
}

/// What one alert is about. The cause is in our own words: what a service said might be personal, so it stays at the desk.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Failure {
    service: String,
    step: Option<String>,
    cause: Option<String>,
}

impl Watch<'_> {
    pub(super) async fn dead_letters(
        &mut self,
        db: &mut Connection,
        before: DateTime,
        are_undos: bool,
    ) -> Result<Vec<Finding>> {
        let query = sqlx::query_as!(
            Group,
            r#"select group_id, letters as "letters!", since as "since!", grew_at as "grew_at!", route, service,
                      type as message_type, coalesce(orders, '{}') as "orders!: Vec<OrderId>",
                      (select cause from sagadesk.dead_letters where message_id = id and route not like 'sources/%')
               from (select group_id, count(*) as letters, min(died_at) as since, max(seen_at) as grew_at,
                            (array_agg(order_id) filter (where order_id is not null))[:$2] as orders,
                            (array_agg(message_id))[1] as sample
                     from sagadesk.dead_letters where state = 'open' and seen_at <= $1 group by 1) groups
               join sagadesk.messages on id = sample"#,
            before,
            ONE_TOO_MANY,
        );
        let mut failures = BTreeMap::<Failure, Vec<Group>>::new();
        let groups = query.fetch_all(db).await?;
        for group in groups.into_iter().filter(|group| RouteName::is_of_an_undo(&group.route) == are_undos) {
            // A source may have hundreds of types, which fail together.
            let step = group.cause.is_some().then(|| group.message_type.clone());
            let failure = Failure { service: group.service.clone(), step, cause: group.cause.clone() };
            failures.entry(failure).or_default().push(group);
        }
        let findings = failures.iter().map(|(failure, groups)| self.finding_of(failure, groups, are_undos)).collect();
        let recent = failures.into_values().flatten().filter(|group| self.now - group.grew_at < RECENT);
        self.explained.extend(recent.map(|group| group.route));
        Ok(findings)
    }

    fn finding_of(&self, Failure { service, step, cause }: &Failure, groups: &[Group], are_undos: bool) -> Finding {
        let types = Vec::from_iter(groups.iter().map(|group| group.message_type.clone()));
        let count = groups.iter().map(|group| group.letters).sum();
        let parts = [Some(subject(&groups[0].route, service)), step.clone(), cause.clone()];
        Finding {
            subject: Vec::from_iter(parts.into_iter().flatten()).join(" · "),
            headline: format!(
                "{} {} failed at {service}{}, leaving {}",
                named(&types),
                if types.iter().all(|name| *name == types[0]) { "has" } else { "have" },
                cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default(),
                words::count(count, "dead letter"),
            ),
            since: groups.iter().map(|group| group.since).min().unwrap_or(self.now),
            grew_at: groups.iter().map(|group| group.grew_at).max(),
            count,
            orders: groups.iter().flat_map(|group| group.orders.clone()).collect(),
            stake: stake(are_undos, types),
            path: match groups {
                [only] => format!("/dead-letters/groups/{}", only.group_id),
                _ => path("dead-letters", &[("service", service)]),
            },
            is_explained: groups.iter().all(|group| self.explained.contains(&group.route)),
        }
    }
}
