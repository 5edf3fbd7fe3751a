use crate::harness::*;
use std::collections::HashMap;

async fn rows(desk: &Client, path: &str) -> Vec<HashMap<String, String>> {
    let file = desk.request(reqwest::Method::GET, &format!("/api/v1{path}")).send().await.unwrap();
    assert_eq!(file.status(), 200, "{path}");
    let bytes = file.bytes().await.unwrap();
    assert!(bytes.starts_with("\u{feff}".as_bytes()) && bytes.ends_with(b"\r\n"), "{path}");
    csv::Reader::from_reader(&bytes[..]).deserialize().map(Result::unwrap).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn every_list_has_its_file() {
    let (_world, desk) = World::with_steps(&[step("a", "")]).await;
    let paths = desk.page("/api/openapi.json").await.json["paths"].as_object().unwrap().clone();
    let is_list = |path: &Value| path["get"]["responses"]["200"].to_string().contains("/Page_");
    let lists = Vec::from_iter(paths.iter().filter(|(_, path)| is_list(path)).map(|(name, _)| name));
    let without = Vec::from_iter(lists.iter().filter(|name| !paths.contains_key(&format!("{name}.csv"))));
    assert_eq!(without, [&"/api/v1/providers", &"/api/v1/saga-types"]);
    for list in lists.iter().filter(|name| !name.contains('{') && !without.contains(name)) {
        rows(&desk, &format!("{}.csv", list.trim_start_matches("/api/v1"))).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_has_every_row_that_matches_masked_and_as_text() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    let odd = ["=1+1", "00123", "Größe, \"XL\""];
    for order in odd {
        world.service.on_order("/a", order, [Answer::status(400).saying("@SUM(1)\nfor private@example.com")]);
        desk.start(order).await;
    }
    desk.start_many(0..1100).await;
    desk.until_count("completed", 1100).await;
    desk.act("/orders/00123/reveal").await.ok();

    let orders = rows(&desk, "/orders.csv?state=completed&limit=5").await;
    assert_eq!(std::collections::HashSet::<_>::from_iter(orders.iter().map(|row| &row["order_id"])).len(), 1100);
    assert_eq!((orders.len(), orders[0]["total"].as_str(), orders[0]["currency"].as_str()), (1100, "50.00", "EUR"));
    let mut letters = rows(&desk, "/dead-letters.csv").await;
    letters.sort_by_key(|row| row["order_id"].clone());
    assert_eq!(Vec::from_iter(letters.iter().map(|row| &row["order_id"])), ["'00123", "'=1+1", odd[2]]);
    assert_eq!(letters[0]["detail"], "'@SUM(1) for p•••@example.com");
    assert_eq!(rows(&desk, "/orders/00123/timeline.csv").await[1]["detail"], letters[0]["detail"]);
    assert_eq!(desk.page("/api/v1/orders.csv?state=odd").await.refusal(), "422 invalid");
    assert_eq!(world.as_role(&desk, "shop", "service").page("/api/v1/orders.csv").await.status, 403);
}
