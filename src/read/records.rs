//! The audit record, people and tokens.

use super::Snapshot;
use crate::access::{Caller, Permission, Person, Token, credentials};
use crate::audit::{AuditRecord, store};
use crate::listing::{Filter, Page};
use crate::{Desk, Result};

pub async fn audit(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<AuditRecord>> {
    store::list(&mut Snapshot::take(desk, caller, Permission::Read).await?.db, filter, &caller.zone).await
}

pub async fn audit_record(desk: &Desk, caller: &Caller, id: &str) -> Result<AuditRecord> {
    store::get(&mut Snapshot::take(desk, caller, Permission::Read).await?.db, id).await
}

pub async fn people(desk: &Desk, caller: &Caller) -> Result<Vec<Person>> {
    crate::access::people::all(&mut Snapshot::take(desk, caller, Permission::Manage).await?.db).await
}

pub async fn tokens(desk: &Desk, caller: &Caller) -> Result<Vec<Token>> {
    credentials::tokens(&mut Snapshot::take(desk, caller, Permission::Manage).await?.db).await
}
