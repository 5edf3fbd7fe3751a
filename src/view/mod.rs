//! What people and programs read. A page and the JSON API share each of these types.

mod alert;
mod bulk;
mod case;
mod destination;
pub mod hint;
mod message;
mod offer;
mod order;
mod overview;
mod refund;
mod saga;
mod search;
mod source;

pub use {alert::*, bulk::*, case::*, destination::*, offer::*};
pub use {message::*, order::*, overview::*, refund::*, saga::*, search::*, source::*};

text_enum! {
    /// How worried to be.
    pub enum Tone { Plain, Good, Waiting, Bad }
}
