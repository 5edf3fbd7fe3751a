//! Times, in the reader's zone.

use crate::loading::now;
use crate::visit::visit;
use chrono::{Datelike, NaiveDateTime, Timelike};
use leptos::prelude::*;
use sagadesk_core::{DateTime, words};

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

pub fn local(time: DateTime) -> NaiveDateTime {
    visit().caller.zone.local(time)
}

pub fn minute(time: DateTime) -> String {
    let time = local(time);
    format!("{:02}:{:02}", time.hour(), time.minute())
}

pub fn day(time: DateTime) -> String {
    let time = local(time);
    let year = if time.year() == local(now()).year() { String::new() } else { format!(" {}", time.year()) };
    format!("{} {}{year}", time.day(), MONTHS[time.month0() as usize])
}

/// With the day, unless that is today.
fn exact(time: DateTime) -> String {
    let second = format!("{}:{:02}", minute(time), local(time).second());
    if local(time).date() == local(now()).date() { second } else { format!("{}, {second}", day(time)) }
}

/// The exact time, with how long ago it was.
#[component]
pub fn When(at: DateTime) -> impl IntoView {
    view! {
        <time datetime=at.to_rfc3339() title=format!("{} {}", local(at), visit().caller.zone.name)>
            <span>{exact(at)}</span>
            " "
            <span class="dim">{words::relative(at, now())}</span>
        </time>
    }
}
