use crate::components::*;
use leptos::prelude::*;
use sagadesk_core::listing::Page;
use sagadesk_core::timeline::Topic;
use sagadesk_core::view::Entry;

/// More would crowd out the words, so further services share the last lane.
const MOST_LANES: usize = 6;

#[component]
pub fn Timeline(timeline: Page<Entry>, list: String) -> impl IntoView {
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
                <tbody>{without_repeated_sightings(entries).map(|entry| row(entry, &lanes)).collect_view()}</tbody>
            </table>
        }
        .into_any(),
    };
    view! {
        <section class="card" aria-labelledby="timeline">
            <div class="card-heading">
                <h2 id="timeline">"Timeline"</h2>
                <div class="buttons">
                    <Tabs key="show" first="All" rest=tabs_for(Topic::ALL) />
                    <Download list />
                </div>
            </div>
            {body}
            <Paging next />
        </section>
    }
}

/// An import sees a whole history at once, which is worth saying once.
fn without_repeated_sightings(entries: Vec<Entry>) -> impl Iterator<Item = Entry> {
    let mut last_minute = None;
    entries.into_iter().map(move |entry| {
        let minute = entry.seen_at.map(|seen| seen.timestamp() / 60);
        let is_repeat = minute.is_some() && std::mem::replace(&mut last_minute, minute) == minute;
        Entry { seen_at: entry.seen_at.filter(|_| !is_repeat), ..entry }
    })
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
                {entry.message.zip(entry.message_id.clone()).map(|(id, name)| named_message_link(id, name))}
                {entry.case_id.filter(|_| entry.message_id.is_none()).map(case_link)}
                {cause.map(|cause| view! { <p class="dim">"after " {message_link(cause)}</p> })}
                {entry.trace_url.map(|url| view! { <p class="dim">{outside_link(url, "trace")}</p> })}
            </td>
        </tr>
    }
    .into_any()
}

pub fn entry_words(entry: &Entry) -> AnyView {
    // Where the desk saw it about when it happened, saying so again would only be noise.
    let seen = entry.seen_at.filter(|seen| (*seen - entry.at).num_seconds() > 60);
    let remarks = Vec::from_iter(
        entry
            .remark
            .clone()
            .into_iter()
            .chain(seen.map(|seen| format!("First seen by the desk on {} at {}", day(seen), minute(seen)))),
    );
    let took =
        entry.took_ms.map(|ms| format!(" in {}", sagadesk_core::words::span(chrono::TimeDelta::milliseconds(ms))));
    view! {
        <p>{entry.text.clone()} <span class="dim">{took}</span></p>
        {entry.detail.as_ref().map(said)}
        {(!remarks.is_empty()).then(|| view! { <p class="dim">{remarks.join(" · ")}</p> })}
    }
    .into_any()
}
