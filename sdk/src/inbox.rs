//! A mark that commits with your handler's change, so that a message which comes twice takes effect once.
//!
//! ```no_run
//! # async fn handle(pool: sqlx::PgPool, message_id: &str) -> sqlx::Result<()> {
//! let mut transaction = pool.begin().await?;
//! if sagadesk_sdk::inbox::mark(&mut transaction, "mark paid", message_id).await? {
//!     sqlx::query("update orders set is_paid = true where id = 'A-1'").execute(&mut *transaction).await?;
//! }
//! transaction.commit().await
//! # }
//! ```
//!
//! Marks stay until you delete them, by `handled_at`. Keep them for as long as someone may retry a dead letter.

use sqlx::{PgTransaction, Result};

/// Creates the table, unless it is there.
pub const SCHEMA: &str = include_str!("inbox.sql");

/// Says whether `handler` has yet to handle this message. A duplicate that comes meanwhile waits here, and gets its
/// turn only if the first rolls back.
pub async fn mark(transaction: &mut PgTransaction<'_>, handler: &str, message_id: &str) -> Result<bool> {
    let insert = sqlx::query("insert into sagadesk_inbox (handler, message_id) values ($1, $2) on conflict do nothing");
    Ok(insert.bind(handler).bind(message_id).execute(&mut **transaction).await?.rows_affected() == 1)
}
