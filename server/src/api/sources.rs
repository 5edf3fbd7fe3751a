use super::endpoint::prelude::*;
use sagadesk_core::view::SourceView;

pub fn routes() -> OpenApiRouter<Site> {
    OpenApiRouter::new().routes(routes!(list_sources)).routes(routes!(get_source))
}

list! {
    /// List the attached databases, and how current each is
    list_sources, "/sources", SourceView, read::sources
}

item! {
    /// Get a source by its name
    get_source, "/sources/{id}", SourceView, read::source
}
