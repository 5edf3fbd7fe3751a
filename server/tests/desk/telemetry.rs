use crate::harness::*;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use reqwest::Method;
use std::process::Command;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/prometheus");
const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER: &str = "00f067aa0ba902b7";

fn promtool(command: &mut Command) {
    let output = command.current_dir(EXAMPLES).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn metrics_need_a_token_pass_promtool_and_name_no_order() {
    let (world, desk) = World::with_steps(&["[services.stock]\nurl = \"SERVICE\"\n".to_owned(), step("a", "")]).await;
    world.service.on_order("/a", "A-0", [Answer::status(400)]);
    desk.start_many(0..20).await;
    desk.until_count("completed", 19).await;
    assert_eq!(Reply::to(desk.anonymous(Method::GET, "/metrics")).await.status, 401);
    let scraper = world.as_role(&desk, "prometheus", "auditor");
    let figures =
        ["sagas{state=\"completed\"} 19", "open_dead_letters 1", "calls_total{outcome=\"done\",service=\"stock\"} 19"];
    let has_all = |text: &String| figures.iter().all(|figure| text.contains(&format!("\nsagadesk_{figure}\n")));
    let text =
        eventually("the figures are in", async || Some(scraper.page("/metrics").await.text).filter(has_all)).await;
    assert!(!text.contains("A-"));

    let file = world.folder.path().join("metrics");
    std::fs::write(&file, &text).unwrap();
    promtool(Command::new("promtool").args(["check", "metrics"]).stdin(std::fs::File::open(file).unwrap()));
    promtool(Command::new("promtool").args(["test", "rules", "rules.test.yml"]));
    let rules = std::fs::read_to_string(format!("{EXAMPLES}/rules.yml")).unwrap();
    for name in rules
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| word.starts_with("sagadesk_"))
    {
        assert!(text.contains(&format!("\n{name} ")), "{name}");
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_trace_follows_an_order_through_the_outbox_and_every_retry() {
    let telemetry =
        "[telemetry]\notlp_url = \"SERVICE\"\ntrace_url = \"https://jaeger.example/trace/{trace_id}\"\n".to_owned();
    let (world, desk) = World::with_steps(&[telemetry, step("a", ""), step("b", QUICK)]).await;
    world.service.on("/v1/traces", [Answer::status(503), Answer::status(200)]);
    world.service.on_order(
        "/b",
        "A-1",
        [Answer::status(503), Answer::status(400).saying("private@example.com"), Answer::status(200)],
    );
    for (order, trace) in
        [("unsampled", format!("00-{}-{CALLER}-00", "1".repeat(32))), ("A-1", format!("00-{TRACE}-{CALLER}-01"))]
    {
        let start = desk.request(Method::POST, "/api/v1/sagas").header("traceparent", trace);
        Reply::to(start.json(&json!({"saga": "checkout", "order_id": order}))).await.ok();
    }
    desk.act(&format!("/dead-letters/{}/retry", desk.only("/dead-letters").await)).await.ok();

    let spans: Vec<Span> = eventually("the saga's end is traced", async || {
        let calls = world.service.calls("/v1/traces");
        assert!(calls.iter().all(|call| call.headers["content-type"] == "application/x-protobuf"));
        let requests = calls.iter().skip(1).map(|call| ExportTraceServiceRequest::decode(&call.bytes[..]).unwrap());
        let scopes = requests.flat_map(|request| request.resource_spans).flat_map(|resource| resource.scope_spans);
        Some(Vec::from_iter(scopes.flat_map(|scope| scope.spans)))
            .filter(|spans| spans.iter().any(|span| span.name == "checkout completed"))
    })
    .await;
    let name_of = |id: &[u8]| spans.iter().find(|span| span.span_id == id).map_or(hex(id), |span| span.name.clone());
    let line = |span: &Span| {
        format!("{} > {}{}", name_of(&span.parent_span_id), span.name, if span.status.is_some() { "!" } else { "" })
    };
    let expected = [
        &format!("{CALLER} > start checkout"),
        "start checkout > queue a",
        "queue a > call a",
        "start checkout > queue b",
        "queue b > call b!",
        "queue b > call b!",
        "queue b > dead_lettered b!",
        "queue b > retry_dead_letter",
        "queue b > call b",
        "start checkout > checkout completed",
    ];
    assert_eq!(Vec::from_iter(spans.iter().map(line)), expected);
    assert!(
        spans.iter().all(|span| hex(&span.trace_id) == TRACE && span.start_time_unix_nano <= span.end_time_unix_nano)
    );
    assert!(!format!("{spans:?}").contains("private"));
    let call = world.service.calls("/b").pop().unwrap();
    assert_eq!(call.headers["traceparent"], format!("00-{TRACE}-{}-01", hex(&spans[3].span_id)));
    assert_eq!(
        desk.list("/orders/A-1/timeline").await[1]["trace_url"],
        format!("https://jaeger.example/trace/{TRACE}")
    );
}
