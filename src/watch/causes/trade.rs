//! Orders that do not go as they should.

use super::{Finding, ONE_TOO_MANY, Stake, Watch, path};
use crate::alert::AlertKind;
use crate::config::Rule;
use crate::db::Connection;
use crate::message::RouteName;
use crate::order::OrderId;
use crate::saga::SagaId;
use crate::{DateTime, Result};

/// Refusals have jumped when they are this many times as common as before.
const JUMP: i64 = 3;
const FEWEST_TO_COMPARE_WITH: i64 = 20;
const MOST_SAMPLED: i64 = 5000;

struct Refused {
    saga: String,
    /// `None` for a source's saga, which does not say.
    step: Option<String>,
    orders: Vec<OrderId>,
    since: DateTime,
    /// The sagas of this name in the sample.
    of: i64,
}

/// Among the latest sagas that started in the period. Each name also has a row with no orders.
async fn refused(db: &mut Connection, from: DateTime, to: DateTime) -> Result<Vec<Refused>> {
    let query = sqlx::query_as!(
        Refused,
        r#"select name as "saga!", step, min(started_at) as "since!", max(of) as "of!",
                  coalesce(array_agg(order_id) filter (where is_refused), '{}') as "orders!: _"
           from (select name, order_id, started_at, count(*) over (partition by name) as of,
                        (select definition #>> array['steps', refused, 'name'] from sagadesk.definitions
                         where id = definition_id and refused is not null) as step,
                        refused is not null or is_attached and state in ('compensating', 'compensated') as is_refused
                 from (select name, order_id, started_at, state, definition_id,
                              case when state <> 'completed' then progress #>> '{course,backward,refused_step}' end as refused,
                              state <> 'completed' and progress -> 'attachment' is not null as is_attached
                       from sagadesk.sagas where id >= $1 and id < $2 and not is_ledger order by id desc limit $3) latest
                ) sample group by name, step, is_refused"#,
        SagaId::first_at(from) as _,
        SagaId::first_at(to) as _,
        MOST_SAMPLED,
    );
    Ok(query.fetch_all(db).await?)
}

impl Watch<'_> {
    pub(super) async fn stuck_sagas(&mut self, db: &mut Connection, before: DateTime) -> Result<Vec<Finding>> {
        let query = sqlx::query!(
            r#"select name, at_step, coalesce(max(at_route), '') as "route!", count(*) as "sagas!",
                      min(state_since) as "since!", max(state_since) as grew_at,
                      (array_agg(order_id))[:$2] as "orders!: Vec<OrderId>"
               from sagadesk.sagas where state = 'needs_attention' and state_since <= $1
                 and (select bool_or(state = 'open' or state = 'retrying' and at_route is null) from sagadesk.dead_letters
                      where order_id = sagas.order_id) is not true
               group by 1, 2"#,
            before,
            ONE_TOO_MANY,
        );
        let findings = query.fetch_all(db).await?.into_iter().map(|row| {
            let (step, at) = row.at_step.map(|step| (step.clone(), format!(" at “{step}”"))).unwrap_or_default();
            Finding {
                subject: format!("{} {step}", row.name),
                headline: format!("“{}” sagas have been stuck{at}", row.name),
                since: row.since,
                grew_at: row.grew_at,
                count: row.sagas,
                orders: row.orders,
                path: path("sagas", &[("state", "needs_attention"), ("saga", &row.name), ("step", &step)]),
                stake: match RouteName::is_of_an_undo(&row.route) {
                    true => Stake::Owed,
                    false if step.is_empty() => Stake::Totals,
                    false => Stake::Waiting(vec![step]),
                },
                is_explained: self.explained.contains(&row.route),
            }
        });
        Ok(findings.collect())
    }

    /// A source's old pending payments are checkouts that were abandoned, so only a week of those counts.
    pub(super) async fn pending_payments(&self, db: &mut Connection, before: DateTime) -> Result<Vec<Finding>> {
        let query = sqlx::query!(
            r#"select provider, count(*) as "payments!", min(created_at) as "since!",
                      (array_agg(order_id))[:$2] as "orders!: Vec<OrderId>",
                      bool_and(exists (select from sagadesk.dead_letters where message_id = payments.id and state = 'open')
                          or exists (select from sagadesk.sagas where id = saga_id and state = 'needs_attention')
                          or exists (select from sagadesk.outbox where message_id = payments.id and route = any($3)))
                          as "is_explained!"
               from sagadesk.payments where state in ('pending', 'unknown') and kind <> 'dispute' and created_at <= $1
                 and (origin = 'desk' or created_at > $1 - interval '7 days')
               group by 1"#,
            before,
            ONE_TOO_MANY,
            &Vec::from_iter(self.explained.iter().cloned()),
        );
        let findings = query.fetch_all(db).await?.into_iter().map(|row| Finding {
            headline: format!("Payments at {} have had no outcome", row.provider),
            subject: row.provider,
            since: row.since,
            grew_at: None,
            count: row.payments,
            orders: row.orders,
            stake: Stake::Pending,
            path: path("orders", &[("money", "pending")]),
            is_explained: row.is_explained,
        });
        Ok(findings.collect())
    }

    /// It is compared with the time before it began, or a long incident would become its own measure.
    pub(super) async fn refusals(&self, db: &mut Connection, rule: &Rule) -> Result<Vec<Finding>> {
        let mut recent = refused(db, self.now - rule.after, self.now).await?;
        recent.retain(|own| own.orders.len() as i64 * 100 >= own.of * rule.percent);
        let mut findings = Vec::new();
        for Refused { saga, step, orders, since, of } in recent {
            let subject = format!("{saga} {}", step.as_deref().unwrap_or_default());
            let open = self.open.iter().find(|open| open.kind == AlertKind::Refusals && open.subject == subject);
            let began = open.map_or(self.now, |open| open.fired_at) - rule.after;
            let mut earlier = refused(db, DateTime::UNIX_EPOCH, began).await?;
            earlier.retain(|own| own.saga == saga);
            let Some(usual_of) = earlier.first().map(|own| own.of).filter(|of| *of >= FEWEST_TO_COMPARE_WITH) else {
                continue;
            };
            let usual: i64 = earlier.iter().filter(|own| own.step == step).map(|own| own.orders.len() as i64).sum();
            let count = orders.len() as i64;
            if count * usual_of < JUMP * usual * of {
                continue;
            }
            let how = step.map_or("cancelled".to_owned(), |step| format!("refused at “{step}”"));
            let (percent, usual_percent) = (100 * count / of, 100 * usual / usual_of);
            findings.push(Finding {
                headline: format!("{percent}% of “{saga}” sagas (usually {usual_percent}%) have been {how}"),
                path: path("sagas", &[("state", "compensated"), ("saga", &saga)]),
                subject,
                since,
                count,
                orders,
                ..Finding::default()
            });
        }
        Ok(findings)
    }

    /// A quiet night is no news, so the silence is held against the same hours a day and a week before. A desk with
    /// less than a day of history has only the stretch before the silence to go by.
    pub(super) async fn silence(&self, db: &mut Connection, before: DateTime) -> Result<Vec<Finding>> {
        let query = sqlx::query!(
            r#"select latest as "latest!", min(usual) as "usual!"
               from (select min(placed_at) as first, max(placed_at) as latest from sagadesk.orders) span,
                    lateral (values (interval '1 day', first <= latest - interval '1 day'),
                                    (interval '7 days', first <= latest - interval '7 days'),
                                    ($2::timestamptz - latest, first > latest - interval '1 day')) shifts (back, applies),
                    lateral (select count(*) as usual from (
                        select from sagadesk.orders where placed_at between latest - back and $2 - back limit $3) placed) earlier
               where latest <= $1 and applies group by 1"#,
            before,
            self.now,
            i64::from(ONE_TOO_MANY),
        );
        let silence = query.fetch_optional(db).await?.map(|row| Finding {
            headline: "No order has arrived".to_owned(),
            since: row.latest,
            count: row.usual,
            path: "/orders".to_owned(),
            ..Finding::default()
        });
        Ok(Vec::from_iter(silence))
    }
}
