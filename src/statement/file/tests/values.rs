//! Amounts and dates that only the whole file can settle.

use super::*;

fn priced(amounts: &[&str], code: &str) -> String {
    amounts.iter().fold("reference;amount;currency\n".to_owned(), |text, amount| format!("{text}a;{amount};{code}\n"))
}

fn dated(times: &[&str]) -> String {
    times.iter().fold("reference;amount;currency;time\n".to_owned(), |text, time| format!("{text}a;1;EUR;{time}\n"))
}

#[test]
fn any_amount_settles_the_decimal_mark() {
    let cases: [(&[&str], &str, &[i64]); 6] = [
        (&["1.234", "0,50"], "EUR", &[123_400, 50]),
        (&["1,234", "0.50"], "EUR", &[123_400, 50]),
        (&["1.234", "0.500"], "KWD", &[1234, 500]),
        (&["1.234", "1.000,500"], "KWD", &[1_234_000, 1_000_500]),
        (&["1.234", "5"], "JPY", &[1234, 5]),
        (&["1.50", "2,50"], "EUR", &[150, 250]),
    ];
    for (amounts, code, expected) in cases {
        let read: Vec<i64> = lines(priced(amounts, code)).iter().map(|line| line.money.amount).collect();
        assert_eq!(read, expected, "{amounts:?}");
    }
}

#[test]
fn an_amount_that_nothing_settles_is_refused() {
    let start = "Line 2, column “amount”: “1.234” may have three decimals or a thousands separator, and";
    assert!(refusal(priced(&["1.234", "7"], "KWD")).starts_with(&format!("{start} no other amount shows which")));
    assert!(refusal(priced(&["1.234", "1.5", "1,5"], "EUR")).starts_with(&format!("{start} line 3 has a decimal dot")));
}

#[test]
fn stripes_own_dots_are_decimal() {
    let text = "source_id,reporting_category,currency,gross\nch_1,charge,kwd,5.120\n";
    assert_eq!(lines(text)[0].money.amount, 5120);
    assert!(refusal(text.replace(',', ";")).contains("may have three decimals"));
    assert!(refusal(text.replace("5.120", "\"5,120\"")).contains("may have three decimals"));
}

#[test]
fn dates_are_read_in_their_usual_spellings() {
    let cases: [(&str, &[&str]); 4] = [
        ("14:05:00", &["2027-01-31 14:05", "31.01.2027 14:05", "1/31/27 2:05 PM", "31/01/2027, 2:05:00 pm"]),
        ("14:05:00", &["2027-01-31T14:05:00Z", "2027-01-31T15:05+01:00", "2027-01-31 09:05:00 -0500", "1801404300"]),
        ("14:05:00", &["2027/01/31 14:05:00.000 UTC", "Jan 31, 2027 14:05 CET", "Sun, 31 Jan 2027 16:05:00 GMT+02"]),
        ("00:00:00", &["2027-01-31", "20270131", "31 Jan 2027", "January 31, 2027", "31-JAN-27", "31-01-27"]),
    ];
    for (clock, texts) in cases {
        for text in texts {
            assert_eq!(shown(lines(dated(&[text]))[0].at), Some(format!("2027-01-31 {clock}")), "{text}");
        }
    }
}

#[test]
fn any_date_settles_the_order_of_day_and_month() {
    let cases: [(&[&str], Option<&str>); 6] = [
        (&["01/02/2027", "13/02/2027"], Some("2027-02-01")),
        (&["01/02/2027", "02/13/2027"], Some("2027-01-02")),
        (&["01.02.2027"], Some("2027-02-01")),
        (&["02/02/2027"], Some("2027-02-02")),
        (&["01/02/2027"], None),
        (&["01/02/2027", "13/02/2027", "02/13/2027"], None),
    ];
    for (times, day) in cases {
        let (lines, coverage) = read_with(dated(times), None).unwrap();
        assert_eq!(shown(lines[0].at), day.map(|day| format!("{day} 00:00:00")), "{times:?}");
        assert_eq!(coverage.ambiguous_dates, u64::from(day.is_none()));
    }
}

#[test]
fn a_chosen_order_holds_for_every_date() {
    let text = dated(&["01/02/2027"]);
    let columns = Columns { day_first: Some(false), ..survey(file(&text).path()).unwrap().guess };
    assert_eq!(shown(read_with(text, Some(&columns)).unwrap().0[0].at).unwrap(), "2027-01-02 00:00:00");
    assert!(read_with(dated(&["13/02/2027"]), Some(&columns)).unwrap_err().detail.contains("the chosen order"));
}

#[test]
fn the_sure_stretch_allows_for_precision_and_zone() {
    let cases = [
        (["2027-01-09 10:00Z", "2027-01-02 10:00Z"], ["2027-01-02 10:01", "2027-01-09 10:00", "2027-01-09 10:00"]),
        (["2027-01-02 10:00", "2027-01-09 10:00"], ["2027-01-02 22:01", "2027-01-08 20:00", "2027-01-08 20:00"]),
        (["2027-01-02", "2027-01-09"], ["2027-01-03 12:00", "2027-01-08 10:00", "2027-01-08 10:00"]),
        (["2027-01-02", "2027-01-03"], ["", "", "2027-01-02 10:00"]),
        (["", ""], ["", "", ""]),
    ];
    for (times, expected) in cases {
        let expected = expected.map(|time| if time.is_empty() { String::new() } else { format!("{time}:00") });
        assert_eq!(stretch(&read_with(dated(&times), None).unwrap().1), expected, "{times:?}");
    }
}
