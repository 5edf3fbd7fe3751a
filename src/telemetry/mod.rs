//! What the desk tells a team's monitoring.

mod metrics;
mod traces;

pub use metrics::Metrics;
pub use traces::Traces;
