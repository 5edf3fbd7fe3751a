mod banners;
mod confirmation;
mod filters;
mod links;
mod list;
mod navigation;
mod offers;
mod states;
mod tags;
mod time;
mod top_bar;

pub use {banners::*, confirmation::*, filters::*, links::*, list::*, navigation::*};
pub use {offers::*, states::*, tags::*, time::*, top_bar::*};
