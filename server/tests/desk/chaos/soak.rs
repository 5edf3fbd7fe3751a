//! Slow clients, and abandoned pages, streams and downloads, for as long as `SOAK_MINUTES` says.

use crate::harness::*;
use std::collections::VecDeque;
use std::time::{Duration, Instant};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

/// Longer than the desk bears with a silent client, so that it is the desk that must let go.
const HELD_FOR: Duration = Duration::from_secs(150);

#[tokio::test(flavor = "multi_thread")]
#[ignore = "scripts/chaos soak runs it, for an hour"]
async fn slow_clients_and_abandoned_pages_leak_nothing() {
    let length = Duration::from_mins(std::env::var("SOAK_MINUTES").map_or(60, |minutes| minutes.parse().unwrap()));
    let (_world, desk) = World::with_steps(&[step("a", "")]).await;
    desk.start_many(0..1100).await;
    let head = |line| format!("{line} HTTP/1.1\r\nhost: desk\r\nauthorization: Bearer {}\r\n", desk.token);
    let open = async |text: String| {
        let mut stream = TcpStream::connect(desk.url.trim_start_matches("http://")).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    };
    let (began, mut held, mut warm, mut clients) = (Instant::now(), VecDeque::new(), None, 0);
    for turn in (0..).take_while(|_| began.elapsed() < length) {
        let silent = [
            String::new(),
            head("GET /"),
            head("POST /api/v1/sagas") + "content-length: 900\r\n\r\n{",
            head("GET /healthz") + "\r\n",
        ];
        for text in silent {
            held.push_back((Instant::now(), open(text).await));
        }
        let abandoned = ["GET /live", "GET /orders/A-1", ["GET /", "GET /orders", "GET /api/v1/audit.csv"][turn % 3]];
        for line in abandoned {
            let _stream = open(head(line) + "\r\n").await;
            tokio::time::sleep(Duration::from_millis(rand::random_range(0..20))).await;
        }
        clients += 7;
        held.retain(|(since, _)| since.elapsed() < HELD_FOR);
        desk.start(&format!("later-{turn}")).await;
        if began.elapsed() > length / 4 {
            warm.get_or_insert_with(|| desk.megabytes("VmRSS"));
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let (warm, last) = (warm.unwrap(), desk.megabytes("VmRSS"));
    tokio::time::sleep(Duration::from_secs(70)).await;
    println!(
        "{clients} bad clients: {warm} MB after a quarter of the time, {last} MB at the end, {} files open",
        desk.open_files()
    );
    assert!(desk.open_files() < 50 && !held.is_empty() && last <= warm + 10);
    assert!(!desk.log().contains("panicked") && !desk.log().contains("internal error"));
}
