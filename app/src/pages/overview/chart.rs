//! Stacked bars. Widths are percentages, so the chart fills its card and its text keeps its size.

use crate::address::Page;
use crate::components::{Tabs, day, minute};
use leptos::prelude::*;
use sagadesk_core::DateTime;
use sagadesk_core::saga::SagaState;
use sagadesk_core::view::{Bar, Period};
use sagadesk_core::words::grouped;

const HEIGHT: f32 = 140.0;
const TIME_LABELS: usize = 4;

#[component]
pub fn Chart(period: Period, series: Vec<Bar>) -> impl IntoView {
    let title = match period {
        Period::Hour => "Sagas per minute",
        Period::Day => "Sagas per hour",
        Period::Month => "Sagas per half day",
    };
    let top =
        round_up(series.iter().map(|bar| bar.completed + bar.compensated + bar.needs_attention).max().unwrap_or(0));
    let sum = |part: fn(&Bar) -> i64| grouped(series.iter().map(part).sum::<i64>().unsigned_abs());
    let since = series.first().map(|bar| exactly(bar.from)).unwrap_or_default();
    let orders = |state: SagaState| Page::Orders.with("state", state);
    let legend = [
        (
            "completed",
            format!("{} completed", sum(|bar| bar.completed)),
            orders(SagaState::Completed).with("from", &since),
        ),
        (
            "undone",
            format!("{} undone", sum(|bar| bar.compensated)),
            orders(SagaState::Compensated).with("from", &since),
        ),
        ("stuck", format!("{} got stuck", sum(|bar| bar.needs_attention)), orders(SagaState::NeedsAttention)),
    ];
    let legend = legend.map(|(class, text, orders)| {
        view! {
            <li class=class>
                <a href=orders.href()>{text}</a>
            </li>
        }
    });
    let time = |bar: &Bar| if period == Period::Month { day(bar.from) } else { minute(bar.from) };
    let times =
        series.iter().step_by((series.len() / TIME_LABELS).max(1)).map(|bar| view! { <span>{time(bar)}</span> });
    let width = 100.0 / series.len() as f32;
    let bars = series.iter().enumerate().map(|(place, bar)| stack(bar, place as f32 * width, width, top));
    let periods = vec![(Period::Day.to_string(), "24 h".to_owned()), (Period::Month.to_string(), "30 days".to_owned())];
    view! {
        <section class="card">
            <div class="card-heading">
                <h2>{title}</h2>
                <Tabs key="period" first="1 h" rest=periods />
            </div>
            <div class="chart" aria-hidden="true">
                <div class="counts">
                    {[top, top / 2, 0].map(|count| view! { <span>{grouped(count.unsigned_abs())}</span> })}
                </div>
                <svg height=px(HEIGHT) width="100%">
                    {[0.5, HEIGHT / 2.0, HEIGHT - 0.5].map(|y| view! { <line x1="0" x2="100%" y1=px(y) y2=px(y) /> })}
                    {bars.collect_view()}
                </svg>
                <div class="times">{times.collect_view()}</div>
            </div>
            <ul class="legend">{legend}</ul>
        </section>
    }
}

fn stack(bar: &Bar, x: f32, width: f32, top: i64) -> AnyView {
    let Bar { from, to, completed, compensated, needs_attention } = *bar;
    let mut y = HEIGHT;
    let parts = [("completed", completed), ("undone", compensated), ("stuck", needs_attention)].map(|(class, count)| {
        // One stuck order among thousands must still be seen.
        let height = (count as f32 / top as f32 * HEIGHT).max(if count > 0 { 2.0 } else { 0.0 });
        y -= height;
        view! { <rect class=class x=percent(x + width * 0.12) width=percent(width * 0.76) y=px(y) height=px(height) /> }
    });
    let [completed, undone, stuck] =
        [completed, compensated, needs_attention].map(|count| grouped(count.unsigned_abs()));
    let values = format!("{}, {}: {completed} completed, {undone} undone, {stuck} got stuck", day(from), minute(from));
    let orders = Page::Orders.with("from", exactly(from)).with("to", exactly(to));
    let drawing = view! {
        <rect class="hover" x=percent(x) width=percent(width) y="0" height=px(HEIGHT) />
        {parts}
        <text y="-9">{values}</text>
    };
    // The legend's links serve the keyboard.
    leptos::svg::a().attr("href", orders.href()).attr("tabindex", "-1").child(drawing).into_any()
}

fn exactly(time: DateTime) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// Hundredths are written as integers, which keeps float formatting out of the wasm.
fn px(length: f32) -> String {
    let hundredths = (length.max(0.0) * 100.0) as u32;
    format!("{}.{:02}", hundredths / 100, hundredths % 100)
}

fn percent(share: f32) -> String {
    format!("{}%", px(share))
}

/// To a number whose half is round too.
fn round_up(count: i64) -> i64 {
    let steps = (0..18).flat_map(|power| [2, 4, 6, 8, 10].map(|step| step * 10_i64.pow(power)));
    steps.into_iter().find(|top| *top >= count).unwrap_or(count)
}
