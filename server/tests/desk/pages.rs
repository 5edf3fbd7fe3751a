//! What the server renders. The browser's side is in `end2end/`.

use crate::harness::*;
use crate::reading::escaped;
use reqwest::Method;

#[tokio::test(flavor = "multi_thread")]
async fn any_order_id_works_in_every_address_and_stays_text() {
    let (_world, desk) = World::with_steps(&[step("a", "")]).await;
    for id in ["#1001", "2027/01 A", "הזמנה-7", "50%25", "a+b?c=d&e", "</title></script><img src=x>"] {
        desk.start(id).await;
        let path = format!("/orders/{}", escaped(id));
        assert_eq!(desk.get(&path).await["order_id"], id);
        assert!(!desk.list(&format!("{path}/timeline")).await.is_empty());
        let found_at = desk.page(&format!("/search?q={}", escaped(id))).await.header("location").to_owned();
        let as_html = id.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        for page in [desk.page(&path).await, desk.page(&found_at).await] {
            assert!(
                page.status == 200 && page.text.replace("<!>", "").contains(&format!("<bdi>{as_html}</bdi></h1>")),
                "{id}"
            );
            assert!(!page.text.contains("<img"), "{id}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_page_that_cannot_be_shown_says_why_with_the_right_status() {
    let (_world, desk) = World::with_steps(&[]).await;
    let cases = [
        ("/", 200, "Three steps bring the first one here"),
        ("/dead-letters", 200, "No open dead letters"),
        ("/sagas?state=waiting", 200, "Nothing matches these filters"),
        ("/sagas?state=odd", 422, "must be one of"),
        ("/orders/A-404", 404, "There is no order “A-404”"),
        ("/messages/x", 404, "There is no message"),
        ("/cases/7", 404, "There is no case"),
        ("/no/such/page", 404, "There is no page"),
    ];
    for (path, status, text) in cases {
        let page = desk.page(path).await;
        let drawn = page.text.split("</main>").next().unwrap();
        assert!(page.status == status && drawn.contains(text), "{path}: {}", page.status);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refused_form_comes_back_with_what_was_typed_as_text_and_leads_nowhere_but_here() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    world.service.on("/a", [Answer::status(202)]);
    let saga = desk.start("A-1").await;
    let form = format!(
        "form[verb]=compensate&form[target]={saga}&form[version]=99&form[once]=1&form[reason]=%3C/textarea%3E%3Cb%3E"
    );
    let post = async |back: &str| {
        let request = desk
            .request(Method::POST, "/fn/act")
            .header("accept", "text/html")
            .header("referer", format!("{}/", desk.url));
        Reply::to(request.body(format!("{form}&form[back]={back}"))).await
    };
    let refused = post("/orders/A-1").await;
    assert_eq!(refused.headers.get_all("location").iter().count(), 1);
    let cookie = refused.header("set-cookie").split(';').next().unwrap();
    let page = Reply::to(desk.request(Method::GET, refused.header("location")).header("cookie", cookie)).await;
    assert!(
        page.text.contains("It has changed since you looked") && page.text.contains("&lt;/textarea>&lt;b></textarea>")
    );
    for back in ["//elsewhere.example/x", "/%0d%0aset-cookie:x"] {
        assert!(post(back).await.header("location").starts_with("/?do=compensate"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn pages_that_are_abandoned_do_not_pile_up_in_memory() {
    use std::io::Write;
    let (_world, desk) = World::with_steps(&[step("a", "")]).await;
    futures::future::join_all((0..50).map(async |order| desk.start(&order.to_string()).await)).await;
    let request = format!("GET /orders HTTP/1.1\r\nhost: desk\r\nauthorization: Bearer {}\r\n\r\n", desk.token);
    let abandon = async |pages: u64| {
        for page in 0..pages {
            let mut connection = std::net::TcpStream::connect(desk.url.trim_start_matches("http://")).unwrap();
            connection.write_all(request.as_bytes()).unwrap();
            // Hang up at different points of the rendering.
            tokio::time::sleep(std::time::Duration::from_millis(1 + page % 12)).await;
            drop(connection);
            if page % 4 == 0 {
                desk.page("/orders").await;
            }
        }
    };
    abandon(100).await;
    let before = desk.megabytes("RssAnon");
    abandon(500).await;
    let growth = desk.megabytes("RssAnon").saturating_sub(before);
    assert!(growth < 15, "it grew by {growth} MB");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_wasm_is_sent_in_the_smallest_form_that_a_browser_takes_and_kept_for_good() {
    let (_world, desk) = World::with_steps(&[]).await;
    let page = desk.page("/").await.text;
    let folder = &page[page.find("/assets/").unwrap()..][.."/assets/".len() + 16];
    for (takes, gets) in [("gzip, deflate, br", "br"), ("gzip, br;q=0", "gzip"), ("identity", "")] {
        let request = desk.anonymous(reqwest::Method::GET, &format!("{folder}/sagadesk_bg.wasm"));
        let reply = Reply::to(request.header("accept-encoding", takes)).await;
        assert_eq!((reply.header("content-encoding"), reply.text.starts_with("\0asm")), (gets, gets.is_empty()));
        assert!(reply.header("cache-control").contains("immutable"));
    }
}
