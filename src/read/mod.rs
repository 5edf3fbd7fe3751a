//! What people look at. Each function checks its caller's permission and reads from one snapshot.

mod alerts;
mod bulk;
mod cases;
mod customer_text;
mod destinations;
mod groups;
mod headers;
mod links;
mod memo;
mod messages;
mod metrics;
mod narration;
mod order;
mod orders;
mod overview;
mod purchases;
mod reconciliations;
mod records;
mod register;
mod requests;
mod runs;
mod saga_types;
mod sagas;
mod search;
pub mod shared;
mod sightings;
mod sources;
mod steps;
mod timeline;

pub use crate::standing::verdict::summary as verdict;
pub use alerts::{alert, alerting, alerts};
pub use bulk::{bulk_action, bulk_actions, bulk_items};
pub use cases::{case, cases};
pub use destinations::{destination, destinations};
pub use groups::{group, groups};
pub use messages::{dead_letter, dead_letters, message, outbox, outbox_item};
pub use metrics::metrics;
pub use order::{order, order_page};
pub use orders::orders;
pub use overview::{open_counts, overview};
pub use reconciliations::{differences, providers, reconciliation, reconciliations};
pub use records::{audit, audit_record, people, tokens};
pub use register::{register, register_csv};
pub use requests::{request, requests};
pub use saga_types::{saga_types, stuck_steps};
pub use sagas::{saga, sagas};
pub use search::search;
pub(crate) use shared::Shared;
pub use sources::{source, sources};
pub use timeline::timeline;

use crate::access::{Caller, Permission};
use crate::db::Transaction;
use crate::order::OrderId;
use crate::personal::Sight;
use crate::{DateTime, Desk, Result};

struct Snapshot<'a> {
    desk: &'a Desk,
    caller: &'a Caller,
    db: Transaction,
    now: DateTime,
}

impl<'a> Snapshot<'a> {
    async fn take(desk: &'a Desk, caller: &'a Caller, permission: Permission) -> Result<Self> {
        caller.require(permission)?;
        Ok(Self { desk, caller, db: desk.db.read().await?, now: desk.clock.now() })
    }

    /// For a read with no optional filter.
    async fn by_key(desk: &'a Desk, caller: &'a Caller, permission: Permission) -> Result<Self> {
        caller.require(permission)?;
        Ok(Self { desk, caller, db: desk.db.look_up().await?, now: desk.clock.now() })
    }

    async fn sight_of(&mut self, order: &OrderId) -> Result<Sight> {
        if self.caller.require(Permission::Reveal).is_err() {
            return Ok(Sight::Masked);
        }
        crate::audit::store::sight(&mut self.db, &self.caller.name, order, self.now - crate::action::reveal::LASTS)
            .await
    }
}
