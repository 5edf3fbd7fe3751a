use crate::harness::*;
use reqwest::Method;

const PASSWORD: &str = "correct+horse+battery";

async fn status_with(desk: &Client, signed_in: &Reply) -> u16 {
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    Reply::to(desk.anonymous(Method::GET, "/orders").header("cookie", cookie)).await.status
}

fn path_of(link: &str) -> &str {
    &link[link.find("/welcome/").unwrap()..]
}

#[tokio::test(flavor = "multi_thread")]
async fn the_first_start_prints_a_link_that_makes_one_admin_once() {
    let (world, mut desk) = World::with_steps(&[]).await;
    let link = desk.printed_address();
    assert_eq!(desk.submit(path_of(&link), "name=first&password=short").await.status, 422);
    let signed_in = desk.submit(path_of(&link), &format!("name=first&password={PASSWORD}")).await;
    assert!(signed_in.header("set-cookie").contains("HttpOnly; SameSite=Lax"));
    assert_eq!(status_with(&desk, &signed_in).await, 200);
    assert_eq!(desk.submit(path_of(&link), &format!("name=second&password={PASSWORD}")).await.status, 404);
    assert_eq!(desk.post("/people/first/disable", json!({})).await.status, 409);

    let stored = "select (select string_agg(p::text, '') from sagadesk.people p)
                      || (select string_agg(c::text, '') from sagadesk.credentials c)";
    let stored: String = sqlx::query_scalar(stored).fetch_one(&mut world.sql().await).await.unwrap();
    assert!(stored.contains("$argon2id$") && !stored.contains("horse") && !stored.contains("sgd_"));
}

#[tokio::test(flavor = "multi_thread")]
async fn signing_out_disabling_and_revoking_take_effect_at_once() {
    let (world, desk) = World::with_steps(&[]).await;
    let link = world.cli(&["user", "add", "Helper", "--role", "support"]);
    let first = desk.submit(path_of(&link), &format!("password={PASSWORD}")).await;
    let second = desk.submit("/sign-in", &format!("name=+helper&password={PASSWORD}&next=//elsewhere.example")).await;
    assert_eq!(second.header("location"), "/");
    let cookie = first.header("set-cookie").split(';').next().unwrap();
    Reply::to(desk.anonymous(Method::POST, "/sign-out").header("cookie", cookie)).await;
    assert_eq!((status_with(&desk, &first).await, status_with(&desk, &second).await), (303, 200));

    let as_helper = world.as_role(&desk, "helper", "admin");
    assert_eq!(
        (as_helper.page("/api/v1/orders").await.status, as_helper.page("/api/v1/people").await.status),
        (200, 403)
    );
    desk.post("/people/Helper/disable", json!({})).await.ok();
    assert_eq!((status_with(&desk, &second).await, as_helper.page("/api/v1/orders").await.status), (303, 401));

    let token = desk.post("/tokens", json!({"name": "job", "role": "auditor"})).await.ok();
    let job = Client::new(&desk.url, token["secret"].as_str().unwrap());
    job.get("/orders").await;
    desk.post(&format!("/tokens/{}/revoke", token["id"].as_str().unwrap()), json!({})).await.ok();
    assert_eq!(job.page("/api/v1/orders").await.status, 401);
}

#[tokio::test(flavor = "multi_thread")]
async fn guessing_is_slowed_and_another_site_cannot_post() {
    let (_world, desk) = World::with_steps(&[]).await;
    let guesses =
        futures::future::join_all((0..12).map(|_| desk.submit("/sign-in", "name=someone&password=guess"))).await;
    let with_status = |status| guesses.iter().filter(|reply| reply.status == status).count();
    assert_eq!((with_status(401), with_status(429)), (10, 2));

    for (header, value) in
        [("sec-fetch-site", "cross-site"), ("sec-fetch-site", "same-site"), ("origin", "http://elsewhere.example")]
    {
        let forged = desk
            .request(Method::POST, "/api/v1/tokens")
            .header(header, value)
            .json(&json!({"name": "x", "role": "admin"}));
        assert_eq!(Reply::to(forged).await.status, 403);
    }
    let policy = desk.page("/").await.header("content-security-policy").to_owned();
    assert!(
        policy.starts_with("default-src 'none'") && policy.contains("'nonce-") && !policy.contains("'unsafe-"),
        "{policy}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn personal_data_is_masked_everywhere_until_one_person_reveals_it_on_the_record() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    world.service.on("/a", [Answer::status(400).saying("cannot mail private@example.com")]);
    let customer = json!({"email": "Private@example.com", "name": "Private Customer"});
    let input = json!({"shipping": {"address": {"street": "1 Private Road"}}, "gift_note": "from private@example.com"});
    desk.post("/sagas", json!({"saga": "checkout", "order_id": "A-1", "customer": customer, "input": input}))
        .await
        .ok();
    let message = desk.only("/dead-letters").await;
    desk.post("/cases", json!({"order_id": "A-1", "reason": "private@example.com called"})).await.ok();

    let of_the_order = [
        "/orders/A-1".to_owned(),
        format!("/messages/{message}"),
        format!("/dead-letters/{message}"),
        "/cases/1".to_owned(),
    ];
    let lists = ["/orders", "/sagas", "/dead-letters", "/cases", "/audit"].map(str::to_owned);
    let shows_it = async |client: &Client, path: &str| {
        let (page, api) = (client.page(path).await, client.page(&format!("/api/v1{path}")).await);
        assert_eq!((page.status, api.status), (200, 200), "{path}");
        [page, api].map(|reply| reply.text.to_lowercase().contains("private"))
    };
    let support = world.as_role(&desk, "helper", "support");
    support.act("/orders/A-1/reveal").await.ok();
    for path in of_the_order.iter().chain(&lists) {
        assert_eq!(shows_it(&desk, path).await, [false; 2], "{path}");
        assert_eq!(shows_it(&support, path).await, [of_the_order.contains(path); 2], "{path}");
    }
    assert_eq!(desk.list("/audit?action=reveal").await[0]["actor"], "helper (token)");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sign_in_ends_after_twelve_hours() {
    let (world, desk) = World::with_steps(&[]).await;
    let link = world.cli(&["user", "add", "helper", "--role", "support"]);
    let signed_in = desk.submit(path_of(&link), &format!("password={PASSWORD}")).await;
    for (passed, status) in [("11 h 59 min", 200), ("1 min", 303)] {
        world.run_sql(&format!("update sagadesk.credentials set expires_at = expires_at - interval '{passed}'")).await;
        assert_eq!(status_with(&desk, &signed_in).await, status);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_on_another_instance_tells_nothing_more_once_its_person_is_disabled() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    let other = world.serve(&step("a", ""));
    let mut stream = world.as_person(&other, "helper", "support").request(Method::GET, "/live").send().await.unwrap();
    assert_eq!(stream.chunk().await.unwrap().unwrap(), "data: *\n\n");
    desk.post("/people/helper/disable", json!({})).await.ok();
    desk.start("A-1").await;
    assert_eq!(stream.text().await.unwrap(), "data: signed out\n\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_download_breaks_off_when_its_token_is_revoked() {
    let (world, desk) = World::with_steps(&[]).await;
    // More than the sockets between the two can hold.
    let records = "insert into sagadesk.audit (at, actor, action, target, summary, fingerprint)
                   select now(), 'someone', 'note', '', repeat('x', 2000), 0 from generate_series(1, 20000)";
    world.run_sql(records).await;
    let token = desk.post("/tokens", json!({"name": "job", "role": "auditor"})).await.ok();
    let job = Client::new(&desk.url, token["secret"].as_str().unwrap());
    let download = job.request(Method::GET, "/api/v1/audit.csv").send().await.unwrap();
    desk.post(&format!("/tokens/{}/revoke", token["id"].as_str().unwrap()), json!({})).await.ok();
    assert!(download.status() == 200 && download.bytes().await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bulk_action_ends_when_whoever_started_it_is_disabled() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    world.service.on("/a", [Answer::status(404)]);
    desk.start_many(0..30).await;
    desk.until_count("needs_attention", 30).await;
    world.service.on("/a", [Answer::status(200).held()]);
    let run = world.as_person(&desk, "leaver", "oncall").bulk(json!({"action": "retry", "filter": {}})).await;
    world.service.call("/a", 31).await;
    desk.post("/people/leaver/disable", json!({})).await.ok();
    desk.until_at(&run, "/state", "cancelled").await;
    assert_eq!(desk.list("/dead-letters").await.len(), 20);
}

#[tokio::test(flavor = "multi_thread")]
async fn forwarded_headers_count_only_from_a_trusted_proxy() {
    let world = World::new().await;
    let link = world.cli(&["user", "add", "helper", "--role", "support"]);
    let (plain, proxied) = (world.serve(""), world.serve_with("", &["--trusted-proxy", "127.0.0.1,10.0.0.0/8"]));
    plain.submit(path_of(&link), &format!("password={PASSWORD}")).await;
    let sign_in = async |desk: &Client, password: &str| {
        let request = desk.anonymous(Method::POST, "/sign-in").form(&[("name", "helper"), ("password", password)]);
        let hops = "192.0.2.66, 198.51.100.7:4000, 10.1.1.1";
        Reply::to(request.header("x-forwarded-for", hops).header("x-forwarded-proto", "https")).await
    };
    for (desk, is_secure, peer) in [(&plain, false, "127.0.0.1"), (&proxied, true, "198.51.100.7")] {
        let cookie = sign_in(desk, "correct horse battery").await.header("set-cookie").to_owned();
        assert_eq!((cookie.contains("HttpOnly"), cookie.ends_with("; Secure")), (true, is_secure));
        sign_in(desk, "wrong").await;
        assert!(desk.log().contains(&format!(r#""peer":"{peer}""#)), "{}", desk.log());
    }
    let public = world.serve_with("", &["--public-url", "https://desk.example"]);
    assert!(sign_in(&public, "correct horse battery").await.header("set-cookie").ends_with("; Secure"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_outlives_neither_the_providers_word_nor_its_maker_unseen() {
    let (world, desk) = World::with_steps(&[]).await;
    world.as_person(&desk, "stayer", "admin");
    let leaver = world.as_person(&desk, "leaver", "admin");
    leaver.post("/tokens", json!({"name": "job", "role": "admin"})).await.ok();
    let warnings = &desk.get("/preview?action=disable_person&target=leaver").await["warnings"];
    assert_eq!(*warnings, json!(["They have also seen the secret of “job”. Revoke and replace each."]));
    for (ago, status) in [("29 days", 200), ("31 days", 401)] {
        world.hand_to_provider("leaver", ago).await;
        assert_eq!(leaver.page("/api/v1/orders").await.status, status);
    }
}
