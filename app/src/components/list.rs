//! A list's table and paging. Its rows update in place, and none is added or removed until the reader asks.

use super::Empty;
use crate::address::{Here, here};
use crate::live::Live;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use sagadesk_core::listing::{Filter, Page};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub trait Row: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// A heading that ends in `#` is over numbers, and an empty one over buttons.
    const HEADINGS: &[&str];
    /// The title and text of the list when it has no rows and no filter.
    const WHEN_EMPTY: (&str, &str);

    fn id(&self) -> String;
    fn cells(self) -> AnyView;

    fn draw_all(rows: Vec<Self>) -> AnyView {
        table(rows)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Rows<R> {
    page: Page<R>,
    is_outdated: bool,
}

impl<R: Row> Content for Rows<R> {
    fn refreshed(&self, fresh: Self) -> Self {
        let (shown, latest) = (&self.page.items, &fresh.page.items);
        if shown.is_empty() || shown.iter().map(R::id).eq(latest.iter().map(R::id)) {
            return fresh;
        }
        let items = shown.iter().map(|row| latest.iter().find(|other| other.id() == row.id()).unwrap_or(row).clone());
        Self { page: Page { items: items.collect(), next: self.page.next.clone() }, is_outdated: true }
    }
}

pub fn list<R: Row, Reading>(read: impl Fn(Filter) -> Reading + Copy + Send + Sync + 'static) -> AnyView
where
    Reading: Future<Output = Answer<Page<R>>> + Send + 'static,
{
    let address = expect_context::<Here>().address;
    let read_rows = move |filter| async move { Ok(read(filter).await?.map(|page| Rows { page, is_outdated: false })) };
    draw(follow(move || address.read().filter(), read_rows), |Rows { page, is_outdated }| {
        let actions = expect_context::<Live>().actions;
        let show_latest = move |_| actions.update(|count| *count += 1);
        view! {
            <section class="card list">
                {is_outdated
                    .then(|| {
                        view! {
                            <button class="outdated" on:click=show_latest>
                                "The list has changed. Show it"
                            </button>
                        }
                    })} {if page.items.is_empty() { nothing(R::WHEN_EMPTY) } else { R::draw_all(page.items) }}
                <Paging next=page.next />
            </section>
        }
        .into_any()
    })
}

pub fn table<R: Row>(rows: Vec<R>) -> AnyView {
    let headings = R::HEADINGS.iter().map(|heading| match heading.strip_suffix('#') {
        _ if heading.is_empty() => view! {
            <th scope="col">
                <span class="unseen">"Actions"</span>
            </th>
        }
        .into_any(),
        number => view! {
            <th scope="col" class:number=number.is_some()>
                {number.unwrap_or(heading)}
            </th>
        }
        .into_any(),
    });
    view! {
        <table class="rows">
            <thead>
                <tr>{headings.collect_view()}</tr>
            </thead>
            <tbody>{rows.into_iter().map(|row| view! { <tr>{row.cells()}</tr> }).collect_view()}</tbody>
        </table>
    }
    .into_any()
}

/// For rows that are beside a page's main list. With none, there is no card.
pub fn card_of<R: Row>(title: &'static str, rows: Vec<R>) -> Option<AnyView> {
    (!rows.is_empty()).then(|| {
        view! {
            <section class="card list" aria-label=title>
                <h2>{title}</h2>
                {R::draw_all(rows)}
            </section>
        }
        .into_any()
    })
}

fn nothing((title, text): (&'static str, &'static str)) -> AnyView {
    let here = here();
    if here.pairs().iter().all(|(_, value)| value.is_empty()) {
        return view! { <Empty title>{text}</Empty> }.into_any();
    }
    view! {
        <Empty title="Nothing matches these filters">
            <a href=here.page.href()>"Clear the filters"</a>
        </Empty>
    }
    .into_any()
}

#[component]
pub fn Paging(next: Option<String>) -> impl IntoView {
    let here = here();
    let first = here.get("after").map(|_| here.clone().with("after", "").href());
    let next = next.map(|cursor| here.with("after", cursor).href());
    (first.is_some() || next.is_some()).then(|| {
        view! {
            <nav class="buttons paging" aria-label="Pages">
                {first
                    .map(|href| {
                        view! {
                            <a class="button" href=href>
                                "First page"
                            </a>
                        }
                    })}
                {next
                    .map(|href| {
                        view! {
                            <a class="button" href=href rel="next">
                                "Next page"
                            </a>
                        }
                    })}
            </nav>
        }
    })
}

#[component]
pub fn ListHeading(
    title: &'static str,
    about: &'static str,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="page-heading">
            <h1>{title}</h1>
            <span class="dim">{about}</span>
            {children.map(|children| view! { <div class="buttons">{children()}</div> })}
        </div>
    }
}
