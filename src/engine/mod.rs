//! The desk's own work, which spans subjects: taking in starts and events, delivering messages, and mirroring sources.

pub(crate) mod batch;
pub(crate) mod brokers;
pub(crate) mod delivery;
pub(crate) mod events;
mod halving;
pub(crate) mod identify;
pub(crate) mod lease;
mod ledgers;
pub(crate) mod live;
pub(crate) mod load;
pub(crate) mod mirror;
pub(crate) mod observe;
pub(crate) mod reconcile;
pub(crate) mod retention;
pub(crate) mod start;
mod stripe;
pub(crate) mod tidying;
pub(crate) mod upkeep;
pub(crate) mod work;

pub(crate) use brokers::parcel_of;
pub use delivery::call::MOST_REPLY_BYTES;
pub(crate) use delivery::call::{key_of, own_headers};
pub use delivery::reply::Reply;
pub use events::{Receipt, Refused};
pub(crate) use live::Generation;
pub use live::{Changes, Live};
pub use reconcile::{Picking, Upload};
pub use start::{Start, StartOptions, Started};
