//! What people and programs read. A page and the JSON API share each of these types.

mod case;
mod message;
mod order;
mod overview;
mod refund;
mod saga;
mod search;
mod source;

pub use {case::*, message::*, order::*, overview::*, refund::*, saga::*, search::*, source::*};

text_enum! {
    /// How worried to be.
    pub enum Tone { Plain, Good, Waiting, Bad }
}
