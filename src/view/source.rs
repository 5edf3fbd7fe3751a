use crate::DateTime;
use crate::personal::Shown;
use crate::source::Kind;
use serde::{Deserialize, Serialize};

text_enum! {
    /// Best first.
    pub enum SourceState {
        Live,
        Importing,
        /// It has not been read for longer than it should.
        Stale,
        /// One of its queries fails.
        Failing,
        Down,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct SourceView {
    /// Its name in the config.
    pub id: String,
    pub state: SourceState,
    /// What a reader of any page must know. Null while it is live.
    pub warning: Option<String>,
    pub writes: bool,
    pub queries: Vec<QueryView>,
    pub not_watched: Vec<Kind>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct QueryView {
    pub name: String,
    pub kind: Kind,
    pub state: SourceState,
    /// Its changes up to this moment have been looked for.
    pub read_at: Option<DateTime>,
    /// By its first import.
    pub imported_rows: i64,
    /// While it imports, by the source's own estimate.
    pub percent: Option<i64>,
    /// Why it cannot be read.
    pub problem: Option<Shown>,
    /// The latest row that was not wholly understood.
    pub row_problem: Option<Shown>,
}

impl SourceState {
    pub fn tone(self) -> super::Tone {
        match self {
            Self::Live => super::Tone::Good,
            Self::Importing => super::Tone::Waiting,
            Self::Stale | Self::Failing | Self::Down => super::Tone::Bad,
        }
    }
}
