//! A payment provider's statement: the CSV export that says which charges and refunds it made.

mod columns;
#[cfg(feature = "db")]
mod file;

pub use columns::{Columns, Field, Heading, Layout};
#[cfg(feature = "db")]
pub use file::{Coverage, Line, LineKind, Standing, Survey, read, survey};
