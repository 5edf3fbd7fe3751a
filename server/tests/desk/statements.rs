//! Reconciling against files.

use crate::harness::*;

/// The orders 1 to 6, each charged €50.00 under the reference c1 to c6. The last charge's outcome is not known.
async fn shop() -> (World, Instance) {
    let (world, desk) = World::with_steps(&[charge("", &[])]).await;
    for order in 1..=6 {
        let (answer, end) = match order {
            6 => (Answer::status(202), "waiting"),
            _ => (Answer::done(format!(r#"{{"reference": "c{order}"}}"#)), "completed"),
        };
        world.service.on("/charge", [answer]);
        desk.until(&desk.start(&order.to_string()).await, end).await;
    }
    (world, desk)
}

fn reconcile(world: &World, file: &[u8], options: &[&str]) -> (bool, String) {
    std::fs::write(world.folder.path().join("export.csv"), file).unwrap();
    let output = world.command().args(["reconcile", "export.csv"]).args(options).output().unwrap();
    (matches!(output.status.code(), Some(0 | 3)), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

async fn cases(desk: &Client) -> Vec<String> {
    let cases = desk.list("/cases").await;
    let mut titles: Vec<_> = cases
        .iter()
        .map(|case| format!("{}: {}", case["order_id"].as_str().unwrap_or("-"), case["title"].as_str().unwrap()))
        .collect();
    titles.sort();
    titles
}

const CLEAN: &str = "reference,amount,currency,order_id\nc1,50.00,EUR,1\nc3,49.00,EUR,3\nc4,50.00,EUR,4\nx4,50.00,EUR,4\n\
                     c5,50.00,EUR,5\nr5,-10.00,EUR,5\nc6,50.00,EUR,6\nx9,1234.50,EUR,9\n";

#[tokio::test(flavor = "multi_thread")]
async fn the_command_finds_each_difference_once_however_the_file_was_saved_and_settles_what_is_pending() {
    let (world, desk) = shop().await;
    let (is_done, printed) = reconcile(&world, CLEAN.as_bytes(), &[]);
    assert!(
        is_done && printed.contains("Checked 8 lines. Found 5 differences. Mended 1 payment. Opened 5 cases."),
        "{printed}"
    );
    let expected = [
        "-: cards charged €1,234.50 for order 9, which the desk does not know (x9, line 9)",
        "2: The order is on record as charged €50.00, and cards shows no such charge (c2)",
        "3: cards shows €49.00, and our record shows €50.00 (c3, line 3)",
        "4: The order was charged twice: cards shows a further €50.00 (x4, line 5)",
        "5: cards shows €10.00 refunded, and our record shows nothing (r5, line 7)",
    ];
    assert_eq!(cases(&desk).await, expected);
    assert_eq!(desk.get("/orders/6").await["payments"][0]["reference"], "c6");
    desk.until_count("completed", 6).await;

    let rows = CLEAN
        .replace(',', ";")
        .replace('.', ",")
        .replace("1234", "1.234")
        .replace("reference", "Reference")
        .replace('\n', "\r\n");
    let saved = format!("\u{feff}Payments in January;;;\r\n;;;\r\n{rows};;;\r\nTotal;1.523,50;;\r\n");
    let (_, printed) = reconcile(&world, saved.as_bytes(), &[]);
    assert!(printed.contains("Checked 8 lines. Found 5 differences.\n"), "{printed}");

    let mended = CLEAN.replace("49.00", "50.00") + "c2,50.00,EUR,2\n";
    assert!(reconcile(&world, mended.as_bytes(), &[]).1.contains("Found 3 differences. Closed 2 cases."));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_that_covers_part_of_the_time_reports_and_closes_nothing_outside_it() {
    let (world, desk) = shop().await;
    let part = b"reference,amount,currency\nc2,50.00,EUR\nc3,50.00,EUR\n";
    assert!(reconcile(&world, part, &[]).1.contains("The records agree."));
    assert!(reconcile(&world, part, &["--from", "2020-01-01", "--to", "2999-01-01"]).1.contains("Opened 3 cases."));
    assert!(reconcile(&world, part, &[]).1.contains("The records agree.\n"));
    assert_eq!(cases(&desk).await.len(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_broken_file_names_its_line_and_changes_nothing() {
    let (world, desk) = shop().await;
    for (last_row, cause) in [("c7,12.345,EUR,7", "decimals"), ("c7,ten,EUR,7", "ten"), ("c7,1.00,EURO,7", "EURO")] {
        let (is_done, printed) = reconcile(&world, format!("{CLEAN}{last_row}\n").as_bytes(), &[]);
        assert!(!is_done && printed.contains("Line 10") && printed.contains(cause), "{printed}");
    }
    assert!(!reconcile(&world, b"", &[]).0);
    assert_eq!((cases(&desk).await.len(), desk.money("6").await), (0, json!([0, null, 0])));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_columns_of_another_layout_are_picked_once() {
    let (world, desk) = shop().await;
    let file = "Beleg;Wert;Kunde\nc1;50,00;someone@example.com\n";
    let (is_done, printed) = reconcile(&world, file.as_bytes(), &[]);
    assert!(!is_done && printed.contains("Its headers are: Beleg, Wert, Kunde."), "{printed}");

    let waiting = desk.run(desk.post_raw("/statements", file).await).await;
    let pick = async |columns: Value| {
        desk.run(desk.post(&format!("/reconciliations/{}/columns", waiting["id"].as_str().unwrap()), columns).await)
            .await
    };
    let wrong = pick(json!({"by_field": {"reference": "Wert", "amount": "Beleg"}, "currency": "EUR"})).await;
    assert_eq!(
        (&waiting["state"], &wrong["state"], wrong["problem"].is_string()),
        (&json!("needs_columns"), &json!("needs_columns"), true)
    );
    let done = pick(json!({"by_field": {"reference": "Beleg", "amount": "Wert"}, "currency": "EUR"})).await;
    assert_eq!(done["report"]["sums"][0]["agreed"], 5000);
    assert_eq!(world.count("select count(*) from sagadesk.statement_parts").await, 0);
    assert!(reconcile(&world, file.replace("50,00", "5,00").as_bytes(), &[]).1.contains("cards shows €5.00"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_script_gets_every_difference_as_json_and_an_exit_code_that_tells_of_them() {
    let (world, _desk) = shop().await;
    let strangers = String::from_iter((0..600).map(|number| format!("x{number},1.00,EUR\n")));
    for (rows, code, differences) in [("c1,50.00,EUR\n", 0, 0), (&strangers, 3, 600)] {
        std::fs::write(world.folder.path().join("export.csv"), format!("reference,amount,currency\n{rows}")).unwrap();
        let output = world.command().args(["reconcile", "export.csv", "--json"]).output().unwrap();
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
        let found = printed["differences"].as_array().unwrap().len();
        assert_eq!((output.status.code(), &printed["run"]["state"], found), (Some(code), &json!("done"), differences));
    }
}
