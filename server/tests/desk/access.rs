use crate::harness::*;
use reqwest::Method;

const PASSWORD: &str = "correct+horse+battery";

async fn submit(desk: &Client, path: &str, form: &str) -> Reply {
    Reply::to(
        desk.anonymous(Method::POST, path)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(form.to_owned()),
    )
    .await
}

async fn status_with(desk: &Client, signed_in: &Reply) -> u16 {
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    Reply::to(desk.anonymous(Method::GET, "/orders").header("cookie", cookie)).await.status
}

fn path_of(link: &str) -> &str {
    &link[link.find("/welcome/").unwrap()..]
}

#[tokio::test(flavor = "multi_thread")]
async fn every_api_operation_answers_only_the_roles_that_may_use_it() {
    let (world, desk) = World::with_steps(&[]).await;
    let roles = ["auditor", "support", "approver", "oncall", "admin", "service"]
        .map(|role| (role, world.as_role(&desk, role, role)));
    let description = desk.page("/api/openapi.json").await.ok();
    let operations = description["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| (method.to_uppercase(), path.clone()))
    });
    let operations: Vec<_> = operations.collect();
    assert!(operations.len() > 40);
    for (method, path) in operations {
        let parts: Vec<_> = path.split('/').skip(3).collect();
        let allowed = match (method.as_str(), parts[0], *parts.last().unwrap()) {
            (_, "people" | "people.csv" | "tokens" | "tokens.csv", _) | (_, _, "erase") => "admin",
            ("GET", "sagas" | "sagas.csv", _) => "auditor support approver oncall admin service",
            (_, "preview", _) | ("POST", _, "notes" | "reveal" | "claim" | "release" | "ticket" | "ask") => {
                "support approver oncall admin"
            }
            ("POST", "refunds", "refunds" | "withdraw") => "support approver oncall admin",
            ("POST", "refunds", "approve" | "reject") => "approver admin",
            ("POST", "reconciliations" | "statements", _) => "approver oncall admin",
            ("GET", ..) | (_, "me", _) => "auditor support approver oncall admin",
            (_, _, "sagas" | "reply" | "events") => "admin service",
            (_, _, "cases") => "support approver oncall admin service",
            (_, _, "retry" | "compensate" | "resolve" | "record" | "archive" | "restore" | "discard") => "oncall admin",
            (_, "alerts" | "receivers" | "destinations" | "bulk-actions", _) => "oncall admin",
            _ => panic!("nobody has said who may {method} {path}"),
        };
        let query = [("search", "?q=x"), ("preview", "?action=note")]
            .iter()
            .find(|(name, _)| *name == parts[0])
            .map_or("", |(_, query)| query);
        let (method, url) = (method.parse::<Method>().unwrap(), format!("{}{query}", path.replace("{id}", "1")));
        assert_eq!(
            Reply::to(desk.anonymous(method.clone(), &url)).await.refusal(),
            "401 unauthenticated",
            "{method} {url}"
        );
        for (role, client) in &roles {
            let reply = Reply::to(client.request(method.clone(), &url)).await;
            assert!(
                reply.status < 500 && (reply.status == 403) != allowed.contains(role),
                "{role} {method} {url}: {}",
                reply.text
            );
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn pages_streams_and_server_functions_need_a_sign_in_and_check_their_own_permission() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    desk.start("A-1").await;
    let page = Reply::to(desk.anonymous(Method::GET, "/orders/A-1?show=money")).await;
    assert_eq!((page.status, page.header("location")), (303, "/sign-in?next=%2Forders%2FA-1%3Fshow%3Dmoney"));
    for (method, path) in [(Method::GET, "/live"), (Method::POST, "/fn/order"), (Method::GET, "/api/openapi.json")] {
        assert_eq!(Reply::to(desk.anonymous(method, path)).await.status, 401);
    }
    let service = world.as_role(&desk, "shop", "service");
    assert_eq!((service.page("/orders/A-1").await.status, service.page("/live").await.status), (403, 403));
    let read = Reply::to(service.request(Method::POST, "/fn/order").json(&json!({"id": "A-1"}))).await;
    assert_eq!(read.json["result"]["Err"]["code"], "forbidden");
    let note = "form[verb]=note&form[target]=A-1&form[once]=1&form[back]=/&form[reason]=hi";
    let act = Reply::to(world.as_role(&desk, "reader", "auditor").request(Method::POST, "/fn/act").body(note)).await;
    assert!(
        act.text.contains("This needs the role") && desk.list("/audit?action=note").await.is_empty(),
        "{}",
        act.text
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_first_start_prints_a_link_that_makes_one_admin_once() {
    let (world, mut desk) = World::with_steps(&[]).await;
    let link = desk.printed_address();
    assert_eq!(submit(&desk, path_of(&link), "name=first&password=short").await.status, 422);
    let signed_in = submit(&desk, path_of(&link), &format!("name=first&password={PASSWORD}")).await;
    assert!(signed_in.header("set-cookie").contains("HttpOnly; SameSite=Lax"));
    assert_eq!(status_with(&desk, &signed_in).await, 200);
    assert_eq!(submit(&desk, path_of(&link), &format!("name=second&password={PASSWORD}")).await.status, 404);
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
    let first = submit(&desk, path_of(&link), &format!("password={PASSWORD}")).await;
    let second = submit(&desk, "/sign-in", &format!("name=+helper&password={PASSWORD}&next=//elsewhere.example")).await;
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
        futures::future::join_all((0..12).map(|_| submit(&desk, "/sign-in", "name=someone&password=guess"))).await;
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
