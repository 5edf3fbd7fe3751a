use super::endpoint::prelude::*;
use sagadesk_core::view::DestinationView;

endpoints! {
    Read => list_destinations, get_destination;
    Operate => pause_destination, resume_destination;
}

list! {
    /// List the addresses that the desk calls, with their rate, errors, latency and backlog
    list_destinations, "/destinations", DestinationView, read::destinations
}

item! {
    /// Get a destination
    get_destination, "/destinations/{id}", DestinationView, read::destination
}

action! {
    /// Stop calling a destination. Its messages wait in the outbox
    pause_destination, "/destinations/{id}/pause", PauseDestination, Reasoned
}

action! {
    /// Call a paused destination again
    resume_destination, "/destinations/{id}/resume", ResumeDestination, Reasoned
}
