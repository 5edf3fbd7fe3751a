use super::*;

fn skipped(coverage: &Coverage) -> Vec<(&str, u64)> {
    coverage.skipped.iter().map(|(name, count)| (name.as_str(), *count)).collect()
}

#[test]
fn stripes_payments_export() {
    let (lines, coverage) = read_with(include_str!("payments.csv"), None).unwrap();
    let expected = [
        "charge succeeded 151447 EUR ref=pi_1 alias=ch_1 order=A-1 message=m1 refunded=1447 at=2027-01-02 10:00:05",
        "charge succeeded 5000 JPY ref=py_2 order=A-2 refunded=0 at=2027-01-03 11:00:00",
        "charge held 2000 USD ref=pi_3 alias=ch_3 order=A-3 at=2027-01-04 12:00:00",
        "charge failed 2000 USD ref=pi_4 alias=ch_4 order=A-4 at=2027-01-05 12:00:00",
        "charge failed 999 EUR ref=pi_5 at=2027-01-06 12:00:00",
        "charge failed 500 ISK ref=pi_7 alias=ch_7 order=A-7 at=2027-01-14 13:30:00",
    ];
    assert_eq!(described(&lines), expected);
    assert_eq!(skipped(&coverage), [("unpaid with no id", 1)]);
    assert_eq!(stretch(&coverage), ["2027-01-02 10:00:06", "2027-01-14 13:30:00", "2027-01-20 08:00:00"]);
    assert_eq!((coverage.lines, coverage.has_refund_lines), (6, false));
}

#[test]
fn stripes_balance_report() {
    let (lines, coverage) = read_with(include_str!("balance.csv"), None).unwrap();
    let expected = [
        "charge succeeded 5120 KWD ref=pi_1 alias=ch_1 order=A-1 message=m1 at=2027-01-02 10:00:00",
        "refund succeeded 500 EUR ref=re_1 of=pi_2 order=A-2 message=m3 at=2027-01-03 10:00:00",
        "refund failed 500 EUR ref=re_1 of=pi_2 order=A-2 at=2027-01-04 10:00:00",
        "charge failed 700 EUR ref=py_3 at=2027-01-05 10:00:00",
        "uncaptured succeeded 200 EUR ref=pi_4 alias=ch_4 at=2027-01-16 10:00:00",
    ];
    assert_eq!(described(&lines), expected);
    assert_eq!(skipped(&coverage), [("climate_order_purchase", 1), ("fee", 1), ("payout", 1)]);
    assert_eq!(stretch(&coverage), ["2027-01-02 10:00:01", "2027-01-16 10:00:00", "2027-01-19 10:00:00"]);
}

#[test]
fn the_plain_layout() {
    let (lines, coverage) = read_with(include_str!("plain.csv"), None).unwrap();
    let expected = [
        "charge succeeded 123450 EUR ref=p1 order=0012 refunded=450 at=2027-01-02 10:00:00",
        "refund pending 450 EUR ref=r1 of=p1 order=0012 at=2027-01-15 10:00:00",
        "charge held 800 GBP ref=p2 order=0013 at=2027-01-16 09:30:00",
    ];
    assert_eq!(described(&lines), expected);
    assert_eq!(skipped(&coverage), [("fee", 1), ("zero amount", 1)]);
    assert!(coverage.has_refund_lines);
}

#[test]
fn layouts_are_told_by_their_headers() {
    let cases = [
        (include_str!("payments.csv"), Some(Layout::StripePayments)),
        (include_str!("balance.csv"), Some(Layout::StripeBalance)),
        ("Currency | AMOUNT | Reference | Order ID | Note", Some(Layout::Plain)),
        ("reference,amount,currency,state", None),
        ("id,amount,currency", None),
    ];
    for (text, layout) in cases {
        assert_eq!(survey(file(text).path()).unwrap().recognised, layout, "{text}");
    }
}

#[test]
fn the_fingerprint_depends_on_the_names_alone() {
    let fingerprint = |text: &str| survey(file(text).path()).unwrap().fingerprint;
    assert_eq!(fingerprint("Order ID,Gross\nA,1"), fingerprint("Report\n GROSS ;order_id;;\n2;B;;"));
    assert_ne!(fingerprint("Order ID,Gross"), fingerprint("Order ID,Gross,Fee"));
}

#[test]
fn columns_are_guessed_in_five_languages() {
    let headers = [
        "Transaction ID;Gross;Currency;Order number;Date;Time",
        "Referenz;Betrag;Währung;Bestellnummer;Datum",
        "Référence;Montant;Devise;Numéro de commande;Date",
        "Referencia;Importe;Moneda;Pedido;Fecha",
        "Kenmerk;Bedrag;Valuta;Bestelnummer;Datum (UTC)",
    ];
    let fields = [Field::Reference, Field::Amount, Field::Currency, Field::OrderId, Field::Time];
    for header in headers {
        let expected = fields.into_iter().zip(header.split(';').map(str::to_owned)).collect();
        assert_eq!(survey(file(header).path()).unwrap().guess.by_field, expected);
    }
}

#[test]
fn picked_columns_may_be_in_minor_units_of_one_currency() {
    let text = "Order,Amount (EUR cents)\nA-1,\"1,250\"\nA-2,-300\n";
    let guess = survey(file(text).path()).unwrap().guess;
    let lines = read_with(text, Some(&guess)).unwrap().0;
    assert_eq!(described(&lines), ["charge succeeded 1250 EUR order=A-1", "refund succeeded 300 EUR order=A-2"]);
    let problem = read_with(text.replace("-300", "3.00"), Some(&guess)).unwrap_err();
    assert!(problem.detail.contains("“3.00” has decimals"), "{problem}");
}

#[test]
fn a_header_of_unknown_names_is_found_below_a_title() {
    let survey = survey(file("Raport, styczeń\nKonto;17\nNumer;Kwota;Opis\na1;12,50;x, y, z, w\n").path()).unwrap();
    assert_eq!(survey.heading.names, ["Numer", "Kwota", "Opis"]);
}

#[test]
fn picked_columns_must_be_enough_and_be_there() {
    let cases: [(&[(Field, &str)], &str); 5] = [
        (&[(Field::Reference, "id")], "No column is picked for the amount"),
        (&[(Field::Amount, "gross"), (Field::Refunded, "gross")], "picked twice"),
        (&[(Field::Amount, "gross"), (Field::Reference, "id")], "The currency is not known"),
        (&[(Field::Amount, "gross"), (Field::Currency, "ccy")], "Nothing tells the payments apart"),
        (&[(Field::Amount, "net"), (Field::Currency, "ccy"), (Field::OrderId, "id")], "no column “net”"),
    ];
    for (picked, cause) in cases {
        let by_field = picked.iter().map(|(field, name)| (*field, (*name).to_owned())).collect();
        let problem =
            read_with("id,gross,ccy\na,1,EUR", Some(&Columns { by_field, ..Columns::default() })).unwrap_err();
        assert!(problem.detail.contains(cause), "{problem}");
    }
}

#[test]
fn the_names_of_skipped_rows_are_bounded() {
    let rows: String = (0..80).map(|number| format!("category_{number},1,eur,x\n")).collect();
    let coverage = read_with(format!("reporting_category,gross,currency,source_id\n{rows}"), None).unwrap().1;
    assert_eq!((coverage.skipped.len(), coverage.skipped["other"], coverage.has_refund_lines), (51, 30, true));
}
