//! How an order stands, in figures and in words. Pages show it, and actions are judged by it.

pub mod attached;
pub mod balance;
pub mod evidence;
pub mod explanation;
pub mod providers;
pub mod sources;
pub mod verdict;
