//! Finds who is behind a secret. Nothing is cached, so revoking takes effect at once; lookups share a query instead.

use super::batch::Job;
use crate::access::{Caller, CredentialKind, credentials};
use crate::{Desk, Result};

pub struct Lookup {
    kind: CredentialKind,
    secret_hash: Vec<u8>,
}

impl Desk {
    pub async fn identify(&self, kind: CredentialKind, secret: &str) -> Result<Option<Caller>> {
        let lookups = &self.lookups[usize::from(crate::readers::is_current())];
        lookups.submit(self, Lookup { kind, secret_hash: credentials::hash(secret) }).await
    }
}

impl Job for Lookup {
    type Output = Option<Caller>;

    fn bytes(&self) -> usize {
        self.secret_hash.len()
    }

    async fn run(desk: &Desk, lookups: &[Self]) -> Result<Vec<Result<Option<Caller>>>> {
        let mut hashes: Vec<_> = lookups.iter().map(|lookup| lookup.secret_hash.clone()).collect();
        hashes.dedup();
        let now = desk.clock.now();
        let valid = credentials::valid(&mut *desk.db.errand().await?, &hashes, now).await?;
        let callers = lookups.iter().map(|lookup| {
            let found = valid.iter().find(|known| known.secret_hash == lookup.secret_hash && known.kind == lookup.kind);
            Ok(found.map(|credential| credential.caller(now)))
        });
        Ok(callers.collect())
    }
}
