//! What waits for a person.

use super::{Finding, ONE_TOO_MANY, Stake, path};
use crate::alert::AlertKind;
use crate::db::Connection;
use crate::order::OrderId;
use crate::{DateTime, Result, words};

fn have_waited(count: i64, noun: &str) -> String {
    format!("{} {} waited", words::count(count, noun), if count == 1 { "has" } else { "have" })
}

pub(super) async fn cases(db: &mut Connection, kind: AlertKind, before: DateTime) -> Result<Vec<Finding>> {
    let (only, noun, waits_for) = match kind {
        AlertKind::Differences => (Some("difference"), "reconciliation difference", "to be put right"),
        AlertKind::Questions => (Some("question"), "question", "for on-call"),
        _ => (None, "case", "to be resolved"),
    };
    let query = sqlx::query!(
        r#"select count(*) as "cases!", min(opened_at) as "since!", max(opened_at) as latest,
                  coalesce((array_agg(order_id) filter (where order_id is not null))[:$3], '{}') as "orders!: Vec<OrderId>"
           from sagadesk.cases where resolution is null and opened_at <= $1
             and (kind = $2 and (kind <> 'question' or owner is null) or $2 is null and kind <> 'difference')
           having count(*) > 0"#,
        before,
        only,
        ONE_TOO_MANY,
    );
    let finding = query.fetch_optional(db).await?.map(|row| Finding {
        headline: format!("{} {waits_for}", have_waited(row.cases, noun)),
        since: row.since,
        grew_at: only.and(row.latest),
        count: row.cases,
        orders: row.orders,
        path: only.map_or("/cases".to_owned(), |kind| path("cases", &[("kind", kind)])),
        ..Finding::default()
    });
    Ok(Vec::from_iter(finding))
}

pub(super) async fn requests(db: &mut Connection, before: DateTime) -> Result<Vec<Finding>> {
    let query = sqlx::query!(
        r#"select count(*) as "requests!", min(requested_at) as "since!", (array_agg(order_id))[:$2] as "orders!: Vec<OrderId>"
           from sagadesk.requests where state = 'requested' and requested_at <= $1 having count(*) > 0"#,
        before,
        ONE_TOO_MANY,
    );
    let finding = query.fetch_optional(db).await?.map(|row| Finding {
        headline: format!("{} for an approver", have_waited(row.requests, "request")),
        since: row.since,
        count: row.requests,
        orders: row.orders,
        stake: Stake::Requested,
        path: "/refunds".to_owned(),
        ..Finding::default()
    });
    Ok(Vec::from_iter(finding))
}
