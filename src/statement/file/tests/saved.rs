//! Files as spreadsheets and people save them.

use super::*;

const HEADER: &str = "reference,amount,currency\n";
const CLEAN: &str = "reference,amount,currency\n0012,1234.50,EUR\nr2,-12.50,EUR\n";

#[test]
fn every_way_of_saving_gives_the_same_lines() {
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(order).collect();
    let texts = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace("EUR", "eur,"),
        CLEAN.replace('\n', "\n\n,,\n  \n"),
        CLEAN.replace("0012", "=\"0012\"").replace("-12", "'-12"),
        CLEAN.replace("0012", "'0012").replace("-12.50", "(12.50)"),
        CLEAN.replace("0012", "\"=\"\"0012\"\"\"").replace("-12.50", "12.50-"),
        CLEAN.replace("1234.50", "\"€1,234.50\"").replace("-12.50", "−12.50 EUR"),
        CLEAN.replace("r2", &format!("{}r2", HEADER.to_uppercase())),
        format!("\u{feff}{CLEAN}"),
        format!("sep=^\n{}", CLEAN.replace(',', "^")),
        format!("Payments, January\nCurrency,EUR\n\n{CLEAN}"),
        format!("{CLEAN}Total,1222.00,EUR\n"),
        format!("{CLEAN}Grand total:,1222.00\n"),
        format!("{CLEAN}Totaal EUR,1222.00,\nSumme (2),1222.00,\n"),
        format!("{CLEAN},1222.00,\n"),
        " Currency ;AMOUNT;Reference\nEUR;1.234,50 €;0012\nEUR; -12,5 ; r2 \n".to_owned(),
        "reference,note,amount,currency\n0012,\"a\r\n\r\n\"\"b\"\"\",1234.50,EUR\nr2,Total,-12.50,EUR".to_owned(),
    ];
    let encoded: [Vec<u8>; 3] = [
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        b"reference,amount,currency,note\n0012,1234.50,EUR,caf\xe9\nr2,-12.50,EUR,\n".to_vec(),
    ];
    for contents in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let expected = ["charge succeeded 123450 EUR ref=0012", "refund succeeded 1250 EUR ref=r2"];
        assert_eq!(described(&lines(&contents)), expected, "{}", String::from_utf8_lossy(&contents));
    }
}

#[test]
fn lines_are_numbered_as_in_an_editor() {
    let text = "Title\n\nreference,amount,currency,note\n\n\na,1,EUR,\"x\n\ny\"\nb,1,EUR,\n,,,\nc,1,EUR,";
    for ending in ["\n", "\r\n", "\r"] {
        let numbers: Vec<u64> = lines(text.replace('\n', ending)).iter().map(|line| line.number).collect();
        assert_eq!(numbers, [6, 9, 11], "{ending:?}");
    }
}

#[test]
fn a_payment_is_not_taken_for_a_total() {
    let lines = lines("note,reference,amount,currency\nTotal,a,1,EUR\n,TOTAL-17,2,EUR\nTotal,,3,EUR\n");
    assert_eq!(described(&lines), ["charge succeeded 100 EUR ref=a", "charge succeeded 200 EUR ref=TOTAL-17"]);
}

#[test]
fn a_long_file_reports_progress_up_to_its_size() {
    let text = format!("{HEADER}{}", "é1,1.50,EUR\r\n".repeat(9000));
    let mut seen = Vec::new();
    let note = |line: Line, bytes| {
        seen.push((line.number, bytes));
        Ok(())
    };
    read(file(&text).path(), None, note).unwrap();
    assert!(seen.is_sorted() && seen[0].1 < 20_000);
    assert_eq!((seen.len(), seen.last()), (9000, Some(&(9001, text.len() as u64))));
}

#[test]
fn the_callers_error_stops_the_reading() {
    let stop = crate::Problem::wrong_state("Stopped.");
    assert_eq!(read(file(CLEAN).path(), None, |_, _| Err(stop.clone())), Err(stop));
}
