//! Whole responses, signed in, on random keys, over a small history and a large one.

use crate::harness::track::Track;
use crate::harness::views::{VIEWS, in_api, paths};
use crate::harness::{Client, Instance, World, history};
use crate::race::RACE_SAGAS;
use std::time::{Duration, Instant};

const SAMPLES: usize = 100;
const LONGEST_SAMPLING: Duration = Duration::from_secs(10);
const SMALL: usize = 10_000;

pub async fn time_all() {
    let (track, large) = (Track::open().await, crate::setting("ORDERS", 10_000_000));
    let (mut columns, mut facts) = (Vec::new(), Vec::new());
    for orders in [SMALL, large] {
        let (world, desk) = with_history(&track, orders).await;
        let disk = world.count("select pg_database_size(current_database())").await >> 20;
        facts.push(format!("{orders} orders take {disk} MB"));
        let mut pages = Vec::new();
        for view in VIEWS {
            pages.push(paths(&world, *view, SAMPLES).await);
        }
        let api = pages.iter().map(|paths| paths.iter().map(|path| in_api(path)).collect()).collect();
        columns.extend([time_paths(&desk, pages.clone()).await, time_paths(&desk, api).await]);
        facts.push(match orders {
            SMALL => crate::open_pages::database_load(&world, &desk).await,
            _ => crate::open_pages::in_the_browser(&desk),
        });

        let mut rates = Vec::new();
        for _ in 0..3 {
            rates.push(race(&track, &desk).await);
        }
        facts.push(format!("{rates:?} sagas a second beside them, and a peak of {} MB", desk.megabytes("VmHWM")));
        if orders == large {
            // On a thread of its own, since the load keeps this one busy.
            let reader = Client::new(&desk.url, &desk.token);
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            let timing = std::thread::spawn(move || runtime.block_on(time_paths(&reader, pages)));
            while !timing.is_finished() {
                race(&track, &desk).await;
            }
            columns.push(timing.join().unwrap());
        }
    }
    println!("\n| 95th percentile, in ms | Page at {SMALL} | API | Page at {large} | API | Page, engine flat out |");
    println!("|---|---|---|---|---|---|");
    for (row, (name, ..)) in VIEWS.iter().enumerate() {
        println!("| {name} |{}", String::from_iter(columns.iter().map(|times| format!(" {:.1} |", times[row]))));
    }
    facts.iter().for_each(|fact| println!("- {fact}"));
}

/// With `HISTORY`, the large one is kept in that folder, and the next run finds it there.
async fn with_history(track: &Track, orders: usize) -> (World, Instance) {
    let folder = tempfile::tempdir().unwrap();
    let mut is_built = false;
    if let Some(kept) = std::env::var_os("HISTORY").filter(|_| orders != SMALL) {
        let kept = std::path::absolute(kept).unwrap().join(orders.to_string());
        is_built = kept.exists();
        std::fs::create_dir_all(&kept).unwrap();
        std::os::unix::fs::symlink(kept, folder.path().join("postgres")).unwrap();
    }
    let world = World::in_folder(folder).await;
    let desk = if is_built { world.serve(&track.config()) } else { history::build(&world, track, orders).await };
    (world, desk)
}

async fn race(track: &Track, desk: &Client) -> u64 {
    track.race(desk, "checkout", &format!("R{}", chrono::Utc::now().timestamp()), RACE_SAGAS).await
}

async fn time_paths(desk: &Client, all: Vec<Vec<String>>) -> Vec<f64> {
    let mut times = Vec::new();
    for paths in all {
        times.push(percentile_95(desk, paths).await);
    }
    times
}

pub async fn percentile_95(desk: &Client, paths: Vec<String>) -> f64 {
    let (mut times, deadline) = (Vec::new(), Instant::now() + LONGEST_SAMPLING);
    for path in paths.into_iter().take_while(|_| Instant::now() < deadline) {
        let began = Instant::now();
        let response = desk.request(reqwest::Method::GET, &path).send().await.unwrap();
        assert!(response.status().as_u16() < 400, "{path}: {}", response.status());
        response.bytes().await.unwrap();
        times.push(began.elapsed());
    }
    slow_end(times)
}

pub fn slow_end(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() * 95 / 100].as_secs_f64() * 1000.0
}
