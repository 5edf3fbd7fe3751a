//! The race against Restate, and how the engine does when idle and over a long run.

use crate::harness::track::Track;
use crate::harness::{Client, Instance, World, json};
use crate::race::RACE_SAGAS;
use crate::restate::Restate;
use crate::usage::{Family, own_processor_time};
use std::time::{Duration, Instant};

const RACES: usize = 3;
const REST: Duration = Duration::from_secs(20);

pub async fn time_all() {
    let (world, track) = (World::new().await, Track::open().await);
    let desk = world.serve(&track.config());
    let (ours, peer) = ([Family(desk.process.id()), Family::of_postgres(&world)], Restate::start(&track.url).await);

    println!("| Race | Sagas a second | Processor time for each, in µs |\n|---|---|---|");
    let (mut rates, mut peer_rates) = (Vec::new(), Vec::new());
    for race in 0..RACES {
        let prefix = format!("R{race}");
        rates.push(report(["sagadesk", "Postgres"], ours, track.race(&desk, "checkout", &prefix, RACE_SAGAS)).await);
        if let Some(peer) = &peer {
            let run = track.race_with(|| peer.start_request(), "checkout", &prefix, RACE_SAGAS);
            peer_rates.push(report(["Restate", "its service"], peer.processes(), run).await);
        }
    }
    println!("\n| Engine | |\n|---|---|\n| Sagas a second, median | {} |", median(&mut rates));
    println!("| The desk's peak memory, and Postgres's | {} MB, {} MB |", desk.megabytes("VmHWM"), ours[1].megabytes());
    if let Some(peer) = peer {
        let (rate, [server, service]) = (median(&mut peer_rates), peer.processes().map(Family::megabytes));
        println!("| Restate, median | {rate}, so {:.2} times |", median(&mut rates) as f64 / rate as f64);
        println!("| Its memory, and its service's | {server} MB, {service} MB |");
    }
    let disk = world.count("select pg_database_size(current_database())").await as usize;
    println!("| Disk for each order | {} bytes |", disk / (RACES * RACE_SAGAS));
    println!("| With a payment step and a customer | {} |", track.race(&desk, "paying", "P", RACE_SAGAS).await);
    println!("| One saga on an idle desk, start to end, median | {:.1} ms |", alone(&desk).await);

    let before = ours[0].processor_time();
    tokio::time::sleep(REST).await;
    println!("| An idle desk | {:.2}% of a core |", (ours[0].processor_time() - before).div_duration_f64(REST) * 100.0);
    long_run(&track, &desk).await;
}

async fn report(names: [&str; 2], processes: [Family; 2], race: impl Future<Output = u64>) -> u64 {
    let used = || [processes[0].processor_time(), processes[1].processor_time(), own_processor_time()];
    let (before, rate, after) = (used(), race.await, used());
    let [first, second, load] = [0, 1, 2].map(|at| (after[at] - before[at]).as_micros() as usize / RACE_SAGAS);
    println!("| {0} | {rate} | {0} {first}, {1} {second}, clients and steps {load} |", names[0], names[1]);
    rate
}

fn median(rates: &mut [u64]) -> u64 {
    rates.sort();
    rates[rates.len() / 2]
}

/// In milliseconds.
async fn alone(desk: &Client) -> f64 {
    let mut times = Vec::new();
    for order in 0..101 {
        tokio::time::sleep(Duration::from_millis(20)).await;
        let began = Instant::now();
        let ended =
            desk.post("/sagas?wait=10s", json!({"saga": "checkout", "order_id": format!("alone-{order}")})).await.ok();
        times.push(began.elapsed().as_micros() as u64);
        assert_eq!(ended["state"], "completed");
    }
    median(&mut times) as f64 / 1000.0
}

async fn long_run(track: &Track, desk: &Instance) {
    let (mut rates, mut races) = (Vec::new(), 0);
    for _ in 0..crate::setting("MINUTES", 10) {
        let (began, before) = (Instant::now(), races);
        while began.elapsed() < Duration::from_secs(60) {
            races += 1;
            track.race(desk, "checkout", &format!("L{races}"), RACE_SAGAS).await;
        }
        rates.push((((races - before) * RACE_SAGAS) as f64 / began.elapsed().as_secs_f64()) as u64);
    }
    println!("| Minute by minute in a long run, and peak memory | {rates:?}, {} MB |", desk.megabytes("VmHWM"));
}
