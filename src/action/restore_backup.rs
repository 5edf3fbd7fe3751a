//! Makes a restored database safe to run. It knows nothing of what the desk did after the backup was taken.

use crate::access::{Caller, Verb, credentials};
use crate::audit::store::{self as audit, NewRecord};
use crate::{Desk, Result, destination, outbox, words};
use std::collections::BTreeSet;

/// Gives the summary that it put on the audit record.
pub async fn hold_everything(desk: &Desk) -> Result<String> {
    let (mut db, now, config) = (desk.db.bulk().await?, desk.clock.now(), desk.config.load_full());
    let addresses = BTreeSet::from_iter(config.targets().map(|target| &target.address));
    for address in &addresses {
        destination::store::pause(&mut db, address, "a restore from a backup", now).await?;
    }
    let doubted = outbox::store::doubt_all(&mut db, now).await?;
    credentials::revoke_all_but_tokens(&mut db, now).await?;
    let summary = format!(
        "Restored a backup, paused {} and put {} in doubt",
        words::count(addresses.len() as i64, "destination"),
        words::count(doubted as i64, "unsent message"),
    );
    let actor = Caller::command_line().name;
    audit::append(&mut db, &[NewRecord::plain(&actor, Verb::RestoreBackup, "", &summary)], now).await?;
    db.commit().await?;
    Ok(summary)
}
