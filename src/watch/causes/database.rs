//! What slows the desk's own database.

use super::Finding;
use crate::db::Connection;
use crate::{DateTime, Result};

/// Another user's start is hidden without `pg_read_all_stats`, so its age is then counted in transactions.
const MANY_TRANSACTIONS: i32 = 100_000;

/// While it is open, vacuum cannot clear delivered messages out of the outbox.
pub(super) async fn old_transaction(db: &mut Connection, before: DateTime, now: DateTime) -> Result<Vec<Finding>> {
    let query = sqlx::query!(
        r#"select pid as "pid!", xact_start from pg_stat_activity
           where datname = current_database() and usename is not null and pid <> pg_backend_pid()
             and (backend_xmin is not null or backend_xid is not null)
             and coalesce(xact_start <= $1, greatest(age(backend_xmin), age(backend_xid)) > $2)
           order by xact_start limit 1"#,
        before,
        MANY_TRANSACTIONS,
    );
    let finding = query.fetch_optional(db).await?.map(|row| Finding {
        headline: format!("Postgres process {} has held back vacuum with an open transaction", row.pid),
        since: row.xact_start.unwrap_or(now),
        count: 1,
        path: "/outbox".to_owned(),
        ..Finding::default()
    });
    Ok(Vec::from_iter(finding))
}
