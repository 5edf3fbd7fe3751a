//! The real thing under fire. The usual tests run it small, and `scripts/chaos` at full size.

mod database;
mod fire;
mod pressure;
mod soak;
