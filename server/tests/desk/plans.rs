//! No page reads more as history grows.

use crate::harness::track::Track;
use crate::harness::views::{VIEWS, in_api, paths};
use crate::harness::*;

/// A tenth of them wait in the outbox, and sums over those are no fault.
const ORDERS: usize = 30_000;
const MOST_ROWS: f64 = 10_000.0;

#[tokio::test(flavor = "multi_thread")]
async fn no_page_scans_a_large_table() {
    let (world, track) = (World::new().await, Track::open().await);
    drop(history::build(&world, &track, ORDERS).await);
    let explain = "alter role sagadesk set session_preload_libraries = auto_explain;
        alter role sagadesk set auto_explain.log_min_duration = 0; alter role sagadesk set auto_explain.log_analyze = on;
        alter role sagadesk set auto_explain.log_timing = off; alter role sagadesk set auto_explain.log_format = json";
    world.run_sql(explain).await;
    let desk = world.serve(&(track.config() + "[alerts]\ncheck_every = \"1h\""));
    let log = || std::fs::read_to_string(world.folder.path().join("postgres/server/log")).unwrap();
    for view in VIEWS {
        let path = paths(&world, *view, 1).await.remove(0);
        let before = log().len();
        for path in [&path, &in_api(&path)] {
            assert!(desk.page(path).await.status < 400, "{path}");
        }
        assert_eq!(large_scans(&log()[before..]), [""; 0], "{path}");
    }

    let before = log().len();
    world.count("select count(*) from sagadesk.orders where name = 'nobody'").await;
    assert_eq!(large_scans(&log()[before..]).len(), 1, "the test cannot see a scan");
}

/// The queries in Postgres's log that went through too many rows of a table, by any kind of scan.
fn large_scans(log: &str) -> Vec<String> {
    fn is_large(node: &Value) -> bool {
        let figure = |name: &str| node[name].as_f64().unwrap_or_default();
        let rows = (figure("Actual Rows") + figure("Rows Removed by Filter")) * figure("Actual Loops");
        node["Relation Name"].is_string() && rows > MOST_ROWS
            || node["Plans"].as_array().into_iter().flatten().any(is_large)
    }
    let plans = log.split(" plan:\n").skip(1);
    let plans = plans.filter_map(|entry| serde_json::Deserializer::from_str(entry).into_iter::<Value>().next()?.ok());
    plans.filter(|own| is_large(&own["Plan"])).map(|own| own["Query Text"].to_string()).collect()
}
