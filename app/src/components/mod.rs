mod banners;
mod bulk;
mod confirmation;
mod download;
mod filters;
mod keyboard;
mod links;
mod list;
mod navigation;
mod offers;
mod spark;
mod states;
mod tags;
mod time;
mod top_bar;

pub use {banners::*, confirmation::*, filters::*, keyboard::*, links::*, list::*, navigation::*};
pub use {bulk::*, download::*, spark::*};
pub use {offers::*, states::*, tags::*, time::*, top_bar::*};

/// For the `inner_html` of a `<textarea>`, whose text Leptos does not escape, or a `<title>`, where its markers would show.
pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
