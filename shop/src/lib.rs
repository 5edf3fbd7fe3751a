//! A small shop that trades through sagadesk, for the demo and the tests.
//!
//! Its four services each have a port and a database of their own, and know the desk only by its HTTP protocol.
//! Every endpoint has a switch that makes it fail in one of the ways that real services do.
//! A fifth, wholesale, runs its own sagas, and the desk attaches to its database.
//! The marketplace is choreographed by events, and the kiosk sells inside one request.
//! Some orders are paid through a simulator of Stripe instead, which tests can also run alone.

mod basket;
mod books;
mod call;
mod catalogue;
mod currency;
mod customer;
mod database;
mod desk;
mod endpoint;
mod gateway;
mod kiosk;
mod listener;
mod marketplace;
mod reply;
mod service;
mod shop;
pub mod stripe;
mod switchboard;
mod switches;
mod trading;
mod wholesale;

pub use basket::Basket;
pub use books::Books;
pub use endpoint::Endpoint;
pub use service::orders::Placed;
pub use shop::Shop;
pub use switchboard::Mode;
