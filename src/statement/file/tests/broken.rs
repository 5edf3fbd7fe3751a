use super::*;
use proptest::prelude::*;

#[test]
fn a_file_that_is_no_statement_is_refused_with_its_cause() {
    let cases: [(&[u8], &str); 10] = [
        (b"", "The file is empty"),
        (b"\xef\xbb\xbf\r\n,,\r\n", "The file is empty"),
        (b"PK\x03\x04\x14\x00\x06\x00", "an Excel workbook or a zip archive"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00\x00", "not CSV text"),
        (b"a,12.50,EUR\nb,1.00,EUR\n", "The file has no header"),
        (b"id,gross\na,1\n", "Pick its columns"),
        (b"Title\nreference,amount,currency\n", "Line 2: there are no rows below this header"),
        (b"reference,amount,amount,currency\na,1,2,EUR\n", "Line 1: two columns are named “amount”"),
        (b"reporting_category,gross,currency\ncharge,1,eur\n", "Export it with source_id"),
        (b"reference,amount,currency\ncaf\xe9,1,EUR\n", "Line 2, column “reference”: this is not UTF-8"),
    ];
    for (contents, cause) in cases {
        assert!(refusal(contents).contains(cause), "{cause}: {}", refusal(contents));
    }
}

#[test]
fn a_broken_row_is_refused_with_its_line_and_cause() {
    let cases = [
        ("b,1,EUR", "has 3 cells, and line 1 has 4"),
        ("b,1,50,EUR,x", "has 5 cells, and line 1 has 4"),
        ("b,1,50,EUR,", "has 5 cells, and line 2 has 4"),
        ("b,1,EUR,\"open\nc,1,EUR,", "a quote (\") is not closed"),
        ("b,1,EUR,\"open\nc,1,EUR,\"shut\"", "a quote (\") is not closed"),
        (&format!("b,1,EUR,\"{}", "x\n".repeat(70_000)), "longer than 128 KiB"),
        ("b,twelve,EUR,", "“twelve” is not an amount"),
        ("b,1\0\x1b2,EUR,", "“1  2” is not an amount"),
        ("b,,EUR,", "the amount is missing"),
        ("b,1.234,EUR,", "more decimals than the 2 of EUR"),
        ("b,$1,EUR,", "“$1” is not in EUR"),
        ("b,1,EURO,", "“EURO” is not a currency"),
        ("b,1,,", "an empty cell is not a currency"),
        ("1.23E+15,1,EUR,", "a spreadsheet has rounded"),
        ("\"b\tc\",1,EUR,", "holds a control character"),
        (&format!("{},1,EUR,", "b".repeat(256)), "may be up to 255"),
        (",1,EUR,\nc,1,EUR,", "neither a reference nor an order id"),
        ("amount,reference,currency,note\n1,7,EUR,", "a second header starts here"),
    ];
    for (row, cause) in cases {
        let detail = refusal(format!("reference,amount,currency,note\na,1.50,EUR,\n{row}"));
        assert!(detail.starts_with("Line 3") && detail.contains(cause), "{cause}: {detail}");
    }
}

#[test]
fn a_value_that_is_not_understood_is_never_passed_over() {
    let cases = [
        ("a,1,EUR,gift,paid,,", "“gift” is not a kind"),
        ("a,1,EUR,sale,lost,,", "“lost” is not a status"),
        ("a,1,EUR,sale,,,", "an empty cell is not a status"),
        ("a,-1,EUR,sale,paid,,", "“-1” is negative, and the row is a charge"),
        ("a,1,EUR,sale,paid,2027-02-30,", "“2027-02-30” is not a date"),
        ("a,1,EUR,sale,paid,2027-01-31 14:05 soon,", "is not a date"),
        (",1,EUR,sale,paid,,", "neither a reference nor an order id"),
        (&format!("a,1,EUR,sale,paid,,{}", "b".repeat(201)), "may be up to 200"),
    ];
    for (row, cause) in cases {
        let detail = refusal(format!("reference,amount,currency,kind,status,time,order_id\n{row}\n"));
        assert!(detail.starts_with("Line 2") && detail.contains(cause), "{cause}: {detail}");
    }
}

proptest! {
    #[test]
    fn a_damaged_file_gives_sound_lines_or_an_error(damage in prop::collection::vec(any::<(usize, u8)>(), 1..4)) {
        let mut contents = include_bytes!("plain.csv").to_vec();
        let length = contents.len();
        damage.into_iter().for_each(|(at, byte)| contents[at % length] = byte);
        let lines = read_with(contents, None).map(|read| read.0).unwrap_or_default();
        prop_assert!(lines.iter().all(|line| line.money.amount > 0));
    }
}
