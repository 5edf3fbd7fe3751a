use super::*;

const STEP: &str = "[[sagas.checkout.steps]]\nname = \"reserve\"\n";
const ACTION: &str = "action = \"http://127.0.0.1:1/stock/reserve\"\n";
const FLOW: &str = "[flows.a]\nstarts = \"A\"\n";
const CARDS: &str =
    "[payments.cards]\nkind = \"service\"\ncharge = \"http://127.0.0.1:1/c\"\nrefund = \"http://127.0.0.1:1/r\"\n";
const RABBITMQ: &str = "[brokers.main]\nkind = \"rabbitmq\"\nurl = \"amqp://127.0.0.1:1\"\n";
const KAFKA: &str = "[brokers.main]\nkind = \"kafka\"\nurl = \"127.0.0.1:1\"\n";

fn load(parts: &[&str]) -> Result<Config, ConfigError> {
    Document::new("desk.toml", parts.concat()).load()
}

#[test]
fn an_error_names_the_file_the_line_and_the_remedy() {
    let cases: &[(&[&str], usize, &str)] = &[
        (&[STEP, ACTION, "retries = 3"], 4, "unknown field `retries`, expected one of"),
        (&[STEP, "action = \"broker://main/queue/a\""], 3, "Add `[brokers.main]`"),
        (&[STEP, "action = \"broker://main/queue/a\"\n", KAFKA], 3, "like \"broker://main/topic/NAME\""),
        (&[STEP, ACTION, "check = \"broker://main/queue/a\"\n", RABBITMQ], 4, "is not an HTTP address"),
        (&[KAFKA, "dead_letters = \"^.*\""], 4, "only letters, digits"),
        (&[KAFKA, "username = \"desk\""], 4, "both `username` and `password`"),
        (&[RABBITMQ, "password = \"a\""], 4, "go in `url`"),
        (&[RABBITMQ, "retry_to = { a = \"b\" }"], 4, "not among `dead_letters`"),
        (&[RABBITMQ, "dead_letters = \"a\"\nretry_to = { a = \"a\" }"], 5, "would come straight back"),
        (&["[chains.till]\npublish_to = \"kiosk\""], 2, "Add `[destinations.kiosk]`"),
        (&[STEP, ACTION, "timeout = 5"], 4, "Write it like \"250ms\""),
        (&[STEP, ACTION, "backoff = \"soon\""], 4, "`backoff` is not a duration"),
        (&[STEP, ACTION, "attempts = 0"], 4, "Give a number from 1"),
        (&[STEP, ACTION, STEP, ACTION], 5, "Rename one of them"),
        (&[STEP], 2, "exactly one of `action`, `payment` and `capture`"),
        (&[STEP, "action = \"localhost:80/x\""], 3, "Write it in full"),
        (&[STEP, "action = \"${SAGADESK_NOT_SET}/x\""], 3, "SAGADESK_NOT_SET is not set. Set it"),
        (&[STEP, "action = \"${file:missing}\""], 3, "Check the path"),
        (&[STEP, "action = \"${OPEN\""], 3, "is not closed"),
        (&[STEP, "payment = \"card\"\n", CARDS], 3, "Add `[payments.card]`"),
        (&[STEP, "payment = \"cards\"\nholds_for = \"1m\"\n", CARDS], 4, "Remove `holds_for`"),
        (&[STEP, "payment = \"cards\"\nundo = \"http://127.0.0.1:1\"\n", CARDS], 4, "Remove `undo`"),
        (&[STEP, "payment = \"cards\"\nhold = true\n", CARDS], 3, "needs a `cancel` address"),
        (&[STEP, "capture = \"charge\"\n", CARDS], 3, "Name an earlier step that has `hold = true`"),
        (&["[payments.cards]\nkind = \"service\"\ncharge = \"http://127.0.0.1:1\""], 1, "has no `refund`"),
        (&["\n[sagas.checkout]\n"], 2, "Write each as `[[sagas.checkout.steps]]`"),
        (&["[services.a]\nurl = \"http://127.0.0.1:1\"\nsecret = \"hunter2!\""], 3, "Make one with"),
        (&["\n\n[saga.checkout]"], 3, "expected one of `services`, `sagas`, `payments`"),
        (&["[[sagas.sources.steps]]\nname = \"a\"\n", ACTION], 1, "Give the saga another"),
        (&[FLOW, "declined = \"C\"\nsteps = [{ event = \"B\" }]"], 3, "`declined` needs `charged`"),
        (&[FLOW, "declined = \"C\"\ncharged = \"C\"\nsteps = [{ event = \"B\" }]"], 1, "and turns it back"),
        (&[FLOW, "steps = []"], 1, "Write each as `[[flows.a.steps]]`"),
        (&[FLOW, "steps = [{ event = \"B\", after = \"C\" }]"], 3, "or an earlier step's"),
        (&[FLOW, "fails = \"B\"\nsteps = [{ event = \"B\" }]"], 1, "both takes this flow further and turns it back"),
        (&[FLOW, "steps = [{ event = \"B\", undo = \"B\" }]"], 1, "both takes this flow further and turns it back"),
        (
            &[
                FLOW,
                "retry = \"A\"\npublish_to = \"b\"\nsteps = [{ event = \"B\" }]\n[destinations.b]\nurl = \"http://b\"",
            ],
            3,
            "of its own",
        ),
        (&[FLOW, "compensate = \"C\"\nsteps = [{ event = \"B\" }]"], 1, "Name their destinations in `publish_to`"),
        (&[FLOW, "publish_to = \"bus\"\nsteps = [{ event = \"B\" }]"], 3, "Add `[destinations.bus]`"),
        (&["[events.fields]\namount = \"total\""], 2, "`amount` is not a JSON pointer"),
        (&["[sources.a]\nurl = \"postgres://a/a\"\npreset = \"sagadesk\""], 1, "Add `writes = true`"),
        (&["[alerts.rules.dead_letter]"], 1, "Choose among destination_down"),
        (&["[alerts.rules.no_orders]\npercent = 5"], 2, "only `refusals` has a `percent`"),
        (&["[alerts]\nrunbook = \"javascript:alert(1)\""], 2, "Start it with https://"),
        (&["[receivers.a]\nkind = \"pagerduty\""], 1, "needs a `routing_key`"),
        (&["[receivers.a]\nkind = \"email\""], 2, "expected one of `alertmanager`"),
        (&["[links.a]\nurl = \"https://{order_id}/\""], 2, "with a fixed host"),
        (&["[links.a]\nurl = \"https://a.example/{order}\""], 2, "Choose among {order_id}"),
        (&["[customer_text]\ncancelled = \"{amount}\""], 2, "there is no {amount} here"),
        (&["[masking]\npointers = [\"input.name\"]"], 2, "not a JSON pointer"),
        (&["[masking]\npatterns = [\"(\"]"], 2, "not a regular expression"),
        (&["[sagas.checkout\n"], 1, "expected `]`"),
    ];
    for (parts, line, remedy) in cases {
        let error = load(parts).err().unwrap_or_else(|| panic!("accepted: {parts:?}")).to_string();
        assert!(error.starts_with(&format!("desk.toml:{line}: ")) && error.contains(remedy), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let saved = format!("\u{feff}{STEP}{ACTION}").replace('\n', "\r\n");
    assert!(load(&[&saved]).unwrap().definitions().eq(load(&[STEP, ACTION]).unwrap().definitions()));
}

#[test]
fn a_services_headers_go_only_to_addresses_under_its_url() {
    let service = "[services.stock]\nurl = \"http://127.0.0.1:1/stock\"\nheaders = { Authorization = \"secret\" }\n";
    let has_headers = |url: &str| {
        let config = load(&[service, STEP, &format!("action = \"{url}\"")]).unwrap();
        !config.route("checkout/action/reserve").unwrap().target.service.headers.is_empty()
    };
    assert!(has_headers("http://127.0.0.1:1/stock/reserve"));
    assert!(!has_headers("http://127.0.0.1:1/stockists/reserve"));
    assert!(!has_headers("http://127.0.0.1:11/stock/reserve"));
    assert!(!has_headers("http://127.0.0.1:1/stock/../admin"));
}

#[test]
fn an_address_is_shown_without_its_secrets() {
    let config = load(&[STEP, "action = \"http://user:secret@127.0.0.1:1/reserve?key=secret\""]).unwrap();
    assert_eq!(config.route("checkout/action/reserve").unwrap().target.address, "http://127.0.0.1:1/reserve");
    let config = load(&[STEP, "action = \"http://user:secret@127.0.0.1:1/${CARGO_PKG_NAME}?key=secret\""]).unwrap();
    assert_eq!(config.route("checkout/action/reserve").unwrap().target.address, "http://127.0.0.1:1/${CARGO_PKG_NAME}");
}

#[test]
fn a_list_of_names_may_refer_to_the_environment() {
    let config = load(&[FLOW, "fails = [\"${CARGO_PKG_NAME}\"]\nsteps = [{ event = \"B\" }]"]).unwrap();
    assert_eq!(config.definitions().next().unwrap().flow.as_ref().unwrap().fails, ["sagadesk-core"]);
}

#[test]
fn a_refund_finds_its_provider_after_the_step_is_gone() {
    assert_eq!(load(&[CARDS]).unwrap().route("checkout/cards.refund/charge").unwrap().target.url.path(), "/r");
}
