use crate::components::*;
use leptos::prelude::*;
use sagadesk_core::listing::Page;
use sagadesk_core::timeline::Topic;
use sagadesk_core::view::Entry;

/// More would crowd out the words, so further services share the last lane.
const MOST_LANES: usize = 6;

#[component]
pub fn Timeline(timeline: Page<Entry>) -> impl IntoView {
    let Page { items: entries, next } = timeline;
    let mut lanes = vec![None];
    for entry in &entries {
        if !lanes.contains(&entry.service) {
            lanes.push(entry.service.clone());
        }
    }
    if lanes.len() > MOST_LANES {
        lanes.splice(MOST_LANES - 1.., [Some("others".to_owned())]);
    }
    let headings = lanes.iter().map(|lane| lane.clone().unwrap_or_else(|| "desk".to_owned()));
    let headings = headings
        .map(|name| {
            view! {
                <th scope="col" class="lane" title=name.clone()>
                    {name.clone()}
                </th>
            }
        })
        .collect_view();
    let body = match entries.is_empty() {
        true => {
            view! { <Empty title="Nothing of this kind has happened">"Choose All to see the whole timeline."</Empty> }
                .into_any()
        }
        false => view! {
            <table class="timeline">
                <thead>
                    <tr>
                        <th scope="col">"Time"</th>
                        {headings}
                        <th scope="col">"What happened"</th>
                        <th scope="col" class="number">
                            "Message"
                        </th>
                    </tr>
                </thead>
                <tbody>{entries.into_iter().map(|entry| row(entry, &lanes)).collect_view()}</tbody>
            </table>
        }
        .into_any(),
    };
    view! {
        <section class="card" aria-labelledby="timeline">
            <div class="card-heading">
                <h2 id="timeline">"Timeline"</h2>
                <Tabs key="show" first="All" rest=tabs_for(Topic::ALL) />
            </div>
            {body}
            <Paging next />
        </section>
    }
}

fn row(entry: Entry, lanes: &[Option<String>]) -> AnyView {
    let own_lane = lanes.iter().position(|lane| *lane == entry.service).unwrap_or(lanes.len() - 1);
    let lanes = (0..lanes.len()).map(|lane| {
        let dot = (lane == own_lane).then(
            || view! { <i class=format!("dot {}", entry.tone) role="img" aria-label=entry.tone.to_string()></i> },
        );
        view! {
            <td class="lane" class:own=lane == own_lane>
                {dot}
            </td>
        }
    });
    let cause = entry.caused_by.filter(|_| entry.service.is_some());
    view! {
        <tr>
            <td>
                <When at=entry.at />
            </td>
            {lanes.collect_view()}
            <td class="wide">{entry_words(&entry)}</td>
            <td class="number ids">
                {entry.message_id.map(message_link)}
                {entry.case_id.filter(|_| entry.message_id.is_none()).map(case_link)}
                {cause.map(|cause| view! { <p class="dim">"after " {message_link(cause)}</p> })}
            </td>
        </tr>
    }
    .into_any()
}

pub fn entry_words(entry: &Entry) -> AnyView {
    let took =
        entry.took_ms.map(|ms| format!(" in {}", sagadesk_core::words::span(chrono::TimeDelta::milliseconds(ms))));
    view! {
        <p>{entry.text.clone()} <span class="dim">{took}</span></p>
        {entry
            .detail
            .as_ref()
            .map(|detail| {
                view! {
                    <p class="said" dir="auto">
                        {detail.to_string()}
                    </p>
                }
            })}
        {entry.remark.clone().map(|remark| view! { <p class="dim">{remark}</p> })}
    }
    .into_any()
}
