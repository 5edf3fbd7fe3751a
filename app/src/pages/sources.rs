use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::view::{QueryView, SourceState, SourceView};
use sagadesk_core::words::{capitalised, count, listed};

#[server(prefix = "/fn", endpoint = "sources", input = Json)]
async fn read_sources() -> Answer<Vec<SourceView>> {
    let filter = sagadesk_core::listing::Filter { limit: Some("500".to_owned()), ..Default::default() };
    crate::loading::answer(|desk, caller| async move {
        Ok(sagadesk_core::read::sources(&desk, &caller, &filter).await?.items)
    })
    .await
}

impl Content for Vec<SourceView> {}

pub fn page() -> AnyView {
    let sources = draw(follow(|| (), |()| read_sources()), |sources| match sources.is_empty() {
        true => view! {
            <section class="card">
                <Empty title="No database is attached">
                    <code>"sagadesk attach URL"</code>
                    " looks at one of yours, and prints the config that brings its orders here."
                </Empty>
            </section>
        }
        .into_any(),
        false => sources.into_iter().map(source).collect_view().into_any(),
    });
    view! {
        <ListHeading title="Sources" about="The databases that the desk mirrors, and how current each is">
            <Download list="/sources" />
        </ListHeading>
        {sources}
    }
    .into_any()
}

fn source(SourceView { id, state, writes, queries, not_watched, .. }: SourceView) -> AnyView {
    let not_watched = listed(not_watched.iter().map(|kind| kind.plural()));
    view! {
        <section class="card source" aria-label=id.clone()>
            <div class="saga-name">
                <h2>{id.clone()}</h2>
                <Tag tone=state.tone() text=label(state) />
                <span class="dim">{if writes { "Writes are allowed" } else { "Read-only" }}</span>
            </div>
            {table(queries)}
            {(!not_watched.is_empty()).then(|| view! { <p class="dim">{format!("Not watched: {not_watched}.")}</p> })}
        </section>
    }
    .into_any()
}

impl Row for QueryView {
    const HEADINGS: &[&str] = &["Query", "State", "Remarks", "Read up to"];
    const WHEN_EMPTY: (&str, &str) = ("No queries", "");

    fn id(&self) -> String {
        self.name.clone()
    }

    fn cells(self) -> AnyView {
        let imported =
            (self.state == SourceState::Importing).then(|| format!("{} so far", count(self.imported_rows, "row")));
        let kind = (self.name != self.kind.as_ref()).then(|| format!(" · {}", self.kind.plural()));
        let progress =
            self.percent.map(|percent| view! { <progress max="100" value=percent aria-label="Import"></progress> });
        view! {
            <td class="tight">
                <span>
                    <b>{self.name}</b>
                    <span class="dim">{kind}</span>
                </span>
            </td>
            <td>
                <Tag tone=self.state.tone() text=label(self.state) />
            </td>
            <td class="wide">
                {progress} {imported.map(|rows| view! { <p class="dim">{rows}</p> })}
                {self.problem.map(|problem| view! { <p>{capitalised(&problem.to_string())}</p> })}
                {self.row_problem.map(|problem| view! { <p class="dim">{problem.to_string()}</p> })}
            </td>

            <td>{self.read_at.map(|at| view! { <When at /> })}</td>
        }
        .into_any()
    }
}
