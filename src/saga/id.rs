use crate::DateTime;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The low bits of a saga's id are zero. Its messages put their round, step and direction there.
pub(crate) const MESSAGE_BITS: u128 = 0xff_ffff;

/// A version 7 UUID, so that ids sort by start time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(sqlx::Type, utoipa::ToSchema), sqlx(transparent))]
pub struct SagaId(pub(crate) Uuid);

impl SagaId {
    pub fn new(started_at: DateTime, random: [u8; 10]) -> Self {
        let millis = started_at.timestamp_millis().unsigned_abs();
        Self::within(uuid::Builder::from_unix_timestamp_millis(millis, &random).into_uuid())
    }

    /// Sorts before every saga that started at `time` or later.
    pub fn first_at(time: DateTime) -> Self {
        Self::new(time, [0; 10])
    }

    /// No message of this saga sorts after it.
    pub fn last_message(self) -> crate::message::MessageId {
        crate::message::MessageId(Uuid::from_u128(self.0.as_u128() | MESSAGE_BITS))
    }

    /// A dispute has no message, so its id ends in a digit that is no direction's.
    pub fn dispute(self, number: usize) -> crate::message::MessageId {
        crate::message::MessageId(Uuid::from_u128(self.0.as_u128() | ((number as u128) << 4 | 0xd) & MESSAGE_BITS))
    }

    /// The saga that an id of one of its messages belongs to.
    pub(crate) fn within(id: Uuid) -> Self {
        Self(Uuid::from_u128(id.as_u128() & !MESSAGE_BITS))
    }
}

impl std::fmt::Display for SagaId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl std::str::FromStr for SagaId {
    type Err = crate::Problem;

    fn from_str(id: &str) -> crate::Result<Self> {
        id.parse().map(Self).map_err(|_| crate::Problem::not_found("saga", id))
    }
}
