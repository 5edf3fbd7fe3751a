//! What an open page is told. Any other message is the hints of the orders that have changed, with spaces between them.

pub const EVERYTHING: &str = "*";
/// Too many have changed to name.
pub const ORDERS: &str = "orders";
pub const LISTS: &str = "lists";
pub const SIGNED_OUT: &str = "signed out";
pub const DATABASE_DOWN: &str = "database down";
