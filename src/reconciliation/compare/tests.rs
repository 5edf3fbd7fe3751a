use super::*;
use crate::saga::Direction;
use PaymentKind::{Charge, Hold, Refund};
use PaymentState::{Cancelled, Failed, Pending, Succeeded, Unknown};

fn at(minute: i64) -> DateTime {
    DateTime::UNIX_EPOCH + chrono::TimeDelta::minutes(minute)
}

fn euros(amount: i64) -> Money {
    Money { amount, currency: "EUR".parse().unwrap() }
}

fn id(step: usize) -> MessageId {
    Direction::Action.of(step).message_id(SagaId::new(at(0), [1; 10]), 0)
}

/// A refund belongs to the charge. An empty reference is none.
fn ours(kind: PaymentKind, reference: &str, amount: i64, state: PaymentState) -> Ours {
    Ours {
        id: id(kind as usize),
        parent_id: (kind == Refund).then(|| id(Charge as usize)),
        kind,
        state,
        reference: Some(reference.to_owned()).filter(|reference| !reference.is_empty()),
        alias: None,
        money: euros(amount),
        owed: 0,
        began_at: at(50),
        settled_at: (!state.is_open()).then(|| at(50)),
    }
}

fn theirs(kind: PaymentKind, reference: &str, amount: i64, state: PaymentState) -> Theirs {
    Theirs {
        number: Some(2),
        kind,
        state,
        reference: Some(reference.to_owned()).filter(|reference| !reference.is_empty()),
        alias: None,
        charge_reference: (kind == Refund).then(|| "c1".to_owned()),
        message: None,
        named_order: None,
        money: euros(amount),
        refunded: None,
        at: Some(at(50)),
    }
}

fn file() -> Scope {
    let (covered, as_of) = (Some((at(0), at(100))), Some(at(100)));
    Scope { provider: "cards".to_owned(), covered, as_of, kinds: vec![Charge, Refund], ..Scope::default() }
}

/// The kinds of difference, and "mend" for each payment that is mended.
fn found(scope: &Scope, ours: &[Ours], theirs: &[Theirs]) -> String {
    let order = (!ours.is_empty()).then(|| "A-1".parse().unwrap());
    let mut findings = Findings::default();
    compare(Group { order, is_awaited: false, ours: ours.to_vec(), theirs: theirs.to_vec() }, scope, &mut findings);
    for Sum { agreed, mended, in_flight, differing, total, .. } in &findings.sums {
        assert_eq!(agreed + mended.theirs + in_flight.theirs + differing.theirs, total.theirs);
        assert_eq!(agreed + mended.ours + in_flight.ours + differing.ours, total.ours);
    }
    let kinds = findings.differences.iter().map(|difference| difference.kind.to_string());
    kinds.chain(findings.mends.iter().map(|_| "mend".to_owned())).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_situation_in_a_file_and_at_stripe() {
    let (charge, line) = (|| ours(Charge, "c1", 5000, Succeeded), || theirs(Charge, "c1", 5000, Succeeded));
    let (refund, refund_line) = (|state| ours(Refund, "r1", 2000, state), |state| theirs(Refund, "r1", 2000, state));
    let second = || theirs(Charge, "c2", 5000, Succeeded);
    let second_refunded = Theirs { charge_reference: Some("c2".to_owned()), ..theirs(Refund, "r2", 5000, Succeeded) };
    let dollars = Theirs { money: Money { amount: 5000, currency: "USD".parse().unwrap() }, ..line() };
    let total = |refunded| Theirs { refunded: Some(refunded), ..line() };
    let cases = [
        ("agreed", vec![charge(), refund(Succeeded)], vec![line(), refund_line(Succeeded)], "", ""),
        ("a repeated row", vec![charge()], vec![line(), line()], "", ""),
        ("a failed try first", vec![charge()], vec![theirs(Charge, "c1", 5000, Failed), line()], "", ""),
        ("a hold", vec![ours(Hold, "c1", 5000, Succeeded)], vec![], "", ""),
        ("in flight", vec![ours(Charge, "", 5000, Unknown)], vec![], "", ""),
        ("pending there", vec![], vec![theirs(Charge, "c1", 5000, Pending)], "", ""),
        ("only the reversal of a part", vec![], vec![theirs(Charge, "c1", -500, Succeeded)], "", ""),
        ("no order", vec![], vec![line()], "no_order", "no_order"),
        ("no charge", vec![charge()], vec![], "no_charge", "no_charge"),
        ("declined there", vec![charge()], vec![theirs(Charge, "c1", 5000, Failed)], "no_charge", "no_charge"),
        ("twice", vec![charge()], vec![line(), second()], "charged_twice", "charged_twice"),
        ("twice, and put right", vec![charge()], vec![line(), second(), second_refunded], "", ""),
        ("amount", vec![charge()], vec![theirs(Charge, "c1", 4999, Succeeded)], "amount_differs", "amount_differs"),
        ("currency", vec![charge()], vec![dollars], "amount_differs", "amount_differs"),
        ("in doubt, and made", vec![ours(Charge, "", 5000, Unknown)], vec![line()], "mend", "mend"),
        (
            "in doubt, and another amount",
            vec![ours(Charge, "", 10, Unknown)],
            vec![line()],
            "amount_differs",
            "amount_differs",
        ),
        (
            "in doubt, and declined",
            vec![ours(Charge, "c1", 5000, Pending)],
            vec![theirs(Charge, "c1", 5000, Failed)],
            "",
            "mend",
        ),
        ("cancelled, and charged", vec![ours(Charge, "c1", 5000, Cancelled)], vec![line()], "money_kept", "mend"),
        ("owed", vec![Ours { owed: 2000, ..charge() }, refund(Failed)], vec![line()], "money_kept", "money_kept"),
        ("their refund", vec![charge()], vec![line(), refund_line(Succeeded)], "refund_only_theirs", "mend"),
        ("our refund", vec![charge(), refund(Succeeded)], vec![line()], "refund_only_ours", "refund_only_ours"),
        (
            "failed later",
            vec![charge(), refund(Succeeded)],
            vec![line(), refund_line(Succeeded), refund_line(Failed)],
            "refund_only_ours",
            "mend",
        ),
        ("a larger total", vec![charge()], vec![total(1)], "refund_only_theirs", "refund_only_theirs"),
        ("a total with one in flight", vec![charge(), refund(Unknown)], vec![total(2000)], "", ""),
    ];
    let live = Scope { is_live: true, ..file() };
    for (name, ours, theirs, in_a_file, at_stripe) in cases {
        assert_eq!(
            (name, found(&file(), &ours, &theirs), found(&live, &ours, &theirs)),
            (name, in_a_file.into(), at_stripe.into())
        );
    }
}

#[test]
fn a_file_speaks_only_for_its_stretch_kinds_and_currencies() {
    let charge = [ours(Charge, "c1", 5000, Succeeded)];
    let narrower = [
        Scope { covered: Some((at(51), at(100))), ..file() },
        Scope { covered: Some((at(0), at(49))), ..file() },
        Scope { covered: None, ..file() },
        Scope { kinds: vec![Refund], ..file() },
        Scope { currencies: Some(vec!["USD".parse().unwrap()]), ..file() },
    ];
    assert_eq!(narrower.map(|scope| found(&scope, &charge, &[])), [""; 5]);

    let refunded = [charge[0].clone(), ours(Refund, "r1", 2000, Succeeded)];
    let line = [Theirs { refunded: Some(0), ..theirs(Charge, "c1", 5000, Succeeded) }];
    let made_at = |minute| Scope { kinds: vec![Charge], as_of: Some(at(minute)), ..file() };
    assert_eq!([49, 50].map(|minute| found(&made_at(minute), &refunded, &line)), ["", "refund_only_ours"]);
}

#[test]
fn a_part_capture_agrees_however_the_export_shows_it() {
    let capture = [
        ours(Hold, "c1", 5000, PaymentState::Captured),
        Ours { parent_id: Some(id(Hold as usize)), ..ours(Charge, "c1", 3000, Succeeded) },
    ];
    let line = |amount| theirs(Charge, "c1", amount, Succeeded);
    for lines in [vec![line(3000)], vec![line(5000), line(-2000)], vec![Theirs { refunded: Some(2000), ..line(5000) }]]
    {
        assert_eq!(found(&file(), &capture, &lines), "", "{lines:?}");
    }
}
