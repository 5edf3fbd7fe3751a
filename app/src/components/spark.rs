use leptos::prelude::*;

const HEIGHT: i64 = 22;

/// Small bars, oldest first. Each is a whole, and the part of it that is bad.
#[component]
pub fn Spark(bars: Vec<(i64, i64)>, label: String) -> impl IntoView {
    let (top, width) = (bars.iter().map(|(whole, _)| *whole).max().unwrap_or(0).max(1), 4 * bars.len());
    let bar = move |place: usize, class: &'static str, count: i64, least: i64| {
        let height = (count * HEIGHT / top).max(if count > 0 { 2 } else { least });
        view! { <rect class=class x=4 * place y=HEIGHT - height width="3" height=height /> }
    };
    let bars = bars
        .into_iter()
        .enumerate()
        .map(|(place, (whole, bad))| [bar(place, "plain", whole, 1), bar(place, "bad", bad, 0)]);
    view! {
        <svg class="spark" role="img" aria-label=label.clone() width=width height=HEIGHT>
            {leptos::svg::title().child(label.clone())}
            {bars.collect_view()}
        </svg>
    }
}
