use crate::address::{Address, Here, query_of};
use leptos::prelude::*;

/// A link to the whole of a list, as it is filtered now. `list` is its path in the API.
#[component]
pub fn Download(
    #[prop(into)] list: String,
    /// For a page that shows other rows than its address alone would give.
    #[prop(optional)]
    adjust: Option<fn(Address) -> Address>,
) -> impl IntoView {
    let address = expect_context::<Here>().address;
    let href = move || {
        let here = adjust.unwrap_or(|here| here)(address.get().with("after", "").with("limit", ""));
        let sought = ["q", "day", "total", "card"].into_iter().filter_map(|key| Some((key, here.get(key)?)));
        let query = query_of(here.filter().into_pairs().into_iter().chain(sought.filter(|_| list == "/search")));
        format!("/api/v1{list}.csv?{query}").trim_end_matches('?').to_owned()
    };
    view! {
        <a class="button download" rel="external" href=href>
            "Download CSV"
        </a>
    }
}
