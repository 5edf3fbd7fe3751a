use super::endpoint::prelude::*;
use sagadesk_core::view::DeadLetter;

pub fn routes() -> OpenApiRouter<Site> {
    OpenApiRouter::new()
        .routes(routes!(list_dead_letters))
        .routes(routes!(get_dead_letter))
        .routes(routes!(retry_dead_letter))
        .routes(routes!(archive_dead_letter))
        .routes(routes!(restore_dead_letter))
        .routes(routes!(discard_dead_letter))
}

list! {
    /// List dead letters, newest first: the open ones, unless `state` says otherwise
    list_dead_letters, "/dead-letters", DeadLetter, read::dead_letters
}

item! {
    /// Get a dead letter with its payload
    get_dead_letter, "/dead-letters/{id}", DeadLetter, read::dead_letter
}

action! {
    /// Send a dead letter again
    retry_dead_letter, "/dead-letters/{id}/retry", RetryDeadLetter, Reasoned
}

action! {
    /// Take a dead letter off the open list
    archive_dead_letter, "/dead-letters/{id}/archive", Archive, Reasoned
}

action! {
    /// Put an archived dead letter back
    restore_dead_letter, "/dead-letters/{id}/restore", Restore, Reasoned
}

action! {
    /// Have a dead letter removed from its source. The desk keeps its copy
    discard_dead_letter, "/dead-letters/{id}/discard", Discard, Reasoned
}
