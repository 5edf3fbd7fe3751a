//! Money that others have moved. Each charge gets a hidden saga, so that its refunds follow the same rules and lock.

pub mod books;
pub mod placing;
