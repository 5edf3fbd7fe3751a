use super::*;
use proptest::prelude::*;

fn money(amount: i64, code: &str) -> Money {
    Money { amount, currency: code.parse().unwrap() }
}

#[test]
fn amounts_are_written_with_their_currencys_decimals() {
    assert_eq!(money(1_843_005, "EUR").to_string(), "€18,430.05");
    assert_eq!(money(5000, "jpy").to_string(), "¥5,000");
    assert_eq!(money(5120, "KWD").to_string(), "KWD\u{a0}5.120");
    assert_eq!(money(7, "CAD").to_string(), "CAD\u{a0}0.07");
}

#[test]
fn totals_never_add_across_currencies() {
    let totals: Totals = [money(100, "USD"), money(250, "EUR"), money(1, "USD")].into_iter().collect();
    assert_eq!(totals.to_string(), "€2.50 and $1.01");
}

fn typed(text: &str, code: &str) -> Result<i64, String> {
    Money::from_typed(text, code.parse().unwrap()).map(|money| money.amount).map_err(|problem| problem.detail)
}

#[test]
fn plain_figures_have_no_symbol_or_grouping() {
    let cases = [(123_450, "EUR", "1234.50"), (-5120, "KWD", "-5.120"), (5000, "JPY", "5000"), (-7, "USD", "-0.07")];
    for (amount, code, plain) in cases {
        assert_eq!(money(amount, code).plain(), plain);
    }
}

#[test]
fn amounts_are_read_as_people_type_them() {
    let cases: &[(&str, i64, &[&str])] = &[
        ("EUR", 1250, &["12.5", "12,50", " 12.50 EUR ", "12,50€", "+12.50", "12.5000", "012.50"]),
        ("EUR", 1200, &["12", "eur 12", "EUR12"]),
        ("EUR", 50, &[".5", ",50", "€.50", "0.500"]),
        ("EUR", 123_450, &["€1.234,50", "1,234.5", "1 234.50", "1\u{a0}234,50", "1\u{202f}234,50", "1\u{2009}234.50"]),
        ("CHF", 123_400, &["1'234", "1’234.00", "1 234"]),
        ("INR", 123_456_700, &["₹12,34,567", "12,34,567.00", "1.234.567"]),
        ("USD", 500, &["$5", "US$ 5", "$5 usd"]),
        ("DKK", 5000, &["kr.50", "50 kr.", "50 Kr"]),
        ("JPY", 1234, &["1,234", "1.234", "￥1234", "1234.00"]),
        ("KWD", 5120, &["5.12", "5,1200", "KWD 5.120", "kwd\u{a0}5.120"]),
        ("KWD", 123, &["0.123", ",123"]),
        ("KWD", 1_234_000, &["1234", "1,234.000", "1234,000"]),
        ("EUR", MOST_MINOR_UNITS, &["90071992547409.91"]),
    ];
    for (code, amount, texts) in cases {
        for text in *texts {
            assert_eq!(typed(text, code), Ok(*amount), "{text}");
        }
    }
}

#[test]
fn other_texts_are_refused_with_their_cause() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("EUR", "is empty", &["", " "]),
        ("EUR", "is zero", &["0", "0,00"]),
        ("EUR", "is negative", &["-5", "−€5.00", "(5)", "5-"]),
        ("EUR", "is not an amount", &["ten", "1e3", "1E+3", "12 50", "1,23.45", "1.2.3", "12.", "12,-", "5%", "--5"]),
        ("EUR", "is not in EUR", &["$5", "5 USD", "€5 GBP", "5k", "EUR.50"]),
        ("USD", "is not in USD", &["CA$5", "R$5"]),
        ("EUR", "more decimals than the 2", &["0.125", "1234.567", "1,234.567"]),
        ("JPY", "JPY has none", &["12.5"]),
        ("EUR", "too large", &["90071992547409.92", "99999999999999999999999999"]),
        ("EUR", "could mean", &["1,234", "EUR 1.234", "12.500"]),
        ("KWD", "could mean", &["1.234", "KWD 1,234", "1.234 KWD"]),
    ];
    for (code, cause, texts) in cases {
        for text in *texts {
            assert!(typed(text, code).is_err_and(|detail| detail.contains(cause)), "{text}: {:?}", typed(text, code));
        }
    }
}

#[test]
fn an_ambiguous_amount_is_answered_with_both_readings() {
    assert_eq!(
        typed("1,234", "KWD").unwrap_err().replace('\u{a0}', " "),
        "“1,234” could mean KWD 1.234 or KWD 1,234.000. Type “KWD 1.234” for the first or “1234” for the second."
    );
    assert_eq!(
        typed("12.500", "EUR").unwrap_err(),
        "“12.500” could mean €12.50 or €12,500.00. Type “12.50” for the first or “12500” for the second."
    );
    assert_eq!(
        typed("1.234", "EUR").unwrap_err(),
        "“1.234” could mean €1,234.00 or have a decimal too many. Type “1234” for the first, or give at most \
         2 decimals."
    );
}

proptest! {
    #[test]
    fn what_the_desk_writes_is_read_back(
        amount in prop_oneof![1..2000_i64, 1..2_000_000_i64, 1..=MOST_MINOR_UNITS],
        code in prop::sample::select(&["EUR", "GBP", "USD", "JPY", "CAD", "KRW", "KWD", "CLF"]),
    ) {
        let money = money(amount, code);
        prop_assert_eq!(typed(&money.to_typed(), code), Ok(amount));
        prop_assert_eq!(typed(&money.to_string(), code), Ok(amount));
    }

    #[test]
    fn no_text_gives_an_amount_out_of_range(text in "[0-9.,' €−(e)\u{a0}-]{0,24}") {
        prop_assert!(typed(&text, "EUR").ok().is_none_or(|amount| (1..=MOST_MINOR_UNITS).contains(&amount)));
    }
}
