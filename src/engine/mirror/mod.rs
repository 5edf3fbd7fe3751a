//! Mirrors each source into the desk's own tables, and carries out the writes that people ask of it.

mod feed;
mod intake;
mod joining;
mod looks;
mod messages;
mod orders;
mod payments;
mod poller;
mod relay;
pub(super) mod sagas;
mod stripe;
mod update;
mod writes;

pub(crate) use stripe::QUERY_NAME as STRIPE_QUERY;
pub(super) use stripe::{mirror_intents, mirror_window};

use super::lease::while_leased;
use crate::Desk;

pub(crate) fn start(desk: &Desk) {
    let config = desk.config.load();
    for name in config.sources.keys() {
        let name = name.clone();
        desk.keep_running(move |desk| {
            let name = name.clone();
            async move { while_leased(&desk, &name, |holder| poller::run(&desk, &name, holder)).await }
        });
    }
    for name in config.accounts_to_mirror().map(|(name, _)| name.clone()) {
        desk.keep_running(move |desk| {
            let name = name.clone();
            async move { while_leased(&desk, &format!("payments/{name}"), |_| stripe::run(&desk, &name)).await }
        });
    }
    desk.keep_running(poller::retire_dropped_queries);
}
