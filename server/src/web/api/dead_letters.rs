use super::endpoint::prelude::*;
use super::orders::NoteText;
use sagadesk_core::dead_letter::Group;
use sagadesk_core::view::{DeadLetter, GroupDetail};

endpoints! {
    Read => list_dead_letters, get_dead_letter, list_groups, get_group;
    Operate => retry_dead_letter, archive_dead_letter, restore_dead_letter, discard_dead_letter;
    Annotate => claim_group, release_group, note_group;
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
    retry_dead_letter, "/dead-letters/{id}/retry", RetryDeadLetter, Retrying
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

list! {
    /// List the open dead letters by cause, largest group first
    list_groups, "/dead-letter-groups", Group, read::groups
}

item! {
    /// Get a group with its notes
    get_group, "/dead-letter-groups/{id}", GroupDetail, read::group
}

action! {
    /// Become a group's owner
    claim_group, "/dead-letter-groups/{id}/claim", ClaimGroup, Reasoned
}

action! {
    /// Leave a group with no owner
    release_group, "/dead-letter-groups/{id}/release", ReleaseGroup, Reasoned
}

action! {
    /// Write a note on a group
    note_group, "/dead-letter-groups/{id}/notes", NoteGroup, NoteText
}
