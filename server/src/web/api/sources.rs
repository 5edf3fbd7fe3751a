use super::endpoint::prelude::*;
use sagadesk_core::view::SourceView;

endpoints! {
    Read => list_sources, get_source;
}

list! {
    /// List the attached databases, and how current each is
    list_sources, "/sources", SourceView, read::sources
}

item! {
    /// Get a source by its name
    get_source, "/sources/{id}", SourceView, read::source
}
