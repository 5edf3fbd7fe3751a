use super::*;
use crate::approval::RequestState;
use PaymentKind::{Charge, Dispute, Hold, Refund};
use PaymentState::{Cancelled, Failed, Pending, Succeeded};

fn paid() -> Run {
    checkout().done(&["reserve", "charge", "ship", "confirm"])
}

fn refunding(run: Run, amount: i64) -> Run {
    let measure = run.refund_of(amount);
    run.approved(measure)
}

fn seeing(run: Run, kind: PaymentKind, reference: &str, amount: i64, state: PaymentState) -> Run {
    let sighting = run.sighting(kind, reference, amount, state);
    run.then(sighting)
}

fn request_state(run: &Run) -> RequestState {
    run.saga.request_states().next().unwrap().1
}

#[test]
fn a_refund_goes_from_approved_to_succeeded_and_can_fail_even_then() {
    let approved = refunding(paid(), 2000);
    let sent = approved.clone().sent("refund");
    let succeeded = sent.clone().done(&["refund"]);
    let failed = succeeded.clone().refused("refund");
    let stages = [&approved, &sent, &succeeded, &failed].map(|run| (request_state(run), run.owed(), run.state()));
    let expected = [
        (RequestState::Approved, 2000),
        (RequestState::Sent, 2000),
        (RequestState::Succeeded, 0),
        (RequestState::Failed, 2000),
    ];
    assert_eq!(stages, expected.map(|(state, owed)| (state, owed, SagaState::Completed)));
    assert_eq!(failed.cases(), [CaseKind::RefundFailed]);

    let retried = failed.then(Input::Retry(None)).done(&["refund"]);
    assert_eq!(retried.payments()[1..], ["refund 2000 failed", "refund 2000 succeeded"]);
    assert_eq!((retried.owed(), retried.cases()), (0, vec![]));
}

#[test]
fn an_unknown_refund_counts_against_the_ceiling_and_an_undo_takes_what_remains() {
    let mut run = refunding(checkout().done(&["reserve", "charge"]), 1500).heard("refund", News::GaveUp);
    let too_much = Input::Approved(None, run.refund_of(3501));
    assert_eq!(run.take(too_much), Err(Refusal::OverCeiling(run.saga.total.unwrap().with_amount(3500))));
    let run = run.refused("ship");
    assert_eq!(
        (run.payments()[1..].to_vec(), run.owed()),
        (vec!["refund 1500 unknown".into(), "refund 3500 pending".into()], 5000)
    );
}

#[test]
fn a_failed_refund_is_not_paid_again_once_the_money_has_gone_back_in_another_way() {
    let failed = || refunding(paid(), 2000).refused("refund");
    let charge = failed().id("charge");
    let by_transfer =
        failed().approved(Measure::RefundElsewhere { charge, amount: 2000, reference: "bank".to_owned() });
    let at_the_provider = seeing(failed(), Refund, "re_1", 2000, Succeeded);
    for mut run in [by_transfer, at_the_provider] {
        assert_eq!((run.owed(), run.cases(), request_state(&run)), (0, vec![], RequestState::PaidOtherwise));
        assert_eq!(run.take(Input::Retry(None)), Err(Refusal::Ended));
    }
    let in_part = seeing(failed(), Refund, "re_1", 500, Succeeded).then(Input::Retry(None));
    assert_eq!((in_part.owed(), in_part.payments()[2].as_str()), (1500, "refund 500 succeeded"));
    assert_eq!(in_part.payments()[3], "refund 1500 pending");
}

#[test]
fn a_transfer_settles_a_cancelled_orders_failed_refund() {
    let run = checkout().done(&["reserve", "charge"]).refused("ship").refused("refund").done(&["undo reserve"]);
    let charge = run.id("charge");
    let run = run.approved(Measure::RefundElsewhere { charge, amount: TOTAL, reference: "bank".to_owned() });
    assert_eq!((run.state(), run.owed(), run.cases()), (SagaState::Compensated, 0, vec![]));
}

#[test]
fn a_write_off_ends_the_debt_and_nothing_is_sent_for_it() {
    let stuck = || checkout().done(&["reserve", "charge"]).refused("ship").refused("refund").done(&["undo reserve"]);
    let message = stuck().id("refund");
    for measure in [Measure::Record { message, finding: Finding::NotNeeded }, Measure::Resolve { fulfilled: None }] {
        let run = stuck().approved(measure).after(1000);
        assert_eq!((run.owed(), run.saga.payments[0].written_off, run.made.clone()), (0, TOTAL, stuck().made));
        assert!(run.state().has_ended());
    }
}

#[test]
fn a_disputed_charge_is_not_refunded_until_the_dispute_is_won() {
    let disputed = seeing(checkout().done(&["reserve", "charge"]), Dispute, "dp_1", TOTAL, Pending);
    let cancelled = disputed.refused("ship").done(&["undo reserve"]);
    assert_eq!((cancelled.payments().len(), cancelled.owed()), (2, TOTAL));
    assert_eq!(seeing(cancelled.clone(), Dispute, "dp_1", TOTAL, Succeeded).owed(), 0);
    assert_eq!(seeing(cancelled, Dispute, "dp_1", TOTAL, Cancelled).payments()[2], "refund 5000 pending");
}

#[test]
fn money_observed_above_the_ceiling_is_recorded_and_opens_a_case_for_as_long_as_it_stands() {
    let excess = seeing(refunding(paid(), TOTAL).done(&["refund"]), Refund, "re_1", 1000, Succeeded);
    let is_about_excess = |effect: &Effect| matches!(effect, Effect::OpenCase { kind: CaseKind::OverRefunded, .. });
    assert!(excess.effects.iter().any(is_about_excess));
    let ended = seeing(excess, Refund, "re_1", 1000, Failed);
    assert!(
        ended.effects.iter().any(|effect| matches!(effect, Effect::CloseCase { kind: CaseKind::OverRefunded, .. }))
    );
    assert_eq!((ended.owed(), ended.cases()), (0, vec![]));
}

#[test]
fn an_old_word_of_success_does_not_undo_a_final_failure() {
    let failed = seeing(seeing(paid(), Refund, "re_1", 700, Succeeded), Refund, "re_1", 700, Failed);
    let late = seeing(failed, Refund, "re_1", 700, Succeeded);
    assert_eq!((late.payments()[1].as_str(), late.owed()), ("refund 700 failed", 700));
}

#[test]
fn a_part_capture_is_what_gets_refunded() {
    let run = Run::start(hold_and_capture()).done(&["hold"]).then(Input::CaptureOnly { hold: 0, amount: 3000 });
    let run = run.done(&["ship", "capture"]).refused("invoice");
    assert_eq!(run.payments(), ["hold 5000 captured", "charge 3000 succeeded", "refund 3000 pending"]);
}

#[test]
fn a_hold_near_its_end_needs_attention_until_it_is_captured() {
    let mut steps = hold_and_capture();
    steps[1].stuck_after = HOLD_LASTS;
    let waiting = Run::start(steps).done(&["hold"]).heard("ship", News::Accepted).after(2999);
    assert_eq!(waiting.state(), SagaState::Waiting);
    let near = waiting.after(1);
    assert_eq!((near.state(), near.cases()), (SagaState::NeedsAttention, vec![CaseKind::HoldExpiring]));
    assert_eq!(near.done(&["ship", "capture"]).cases(), []);
}

#[test]
fn a_hold_that_the_provider_has_released_or_captured_is_not_acted_on_again() {
    let held = || Run::start(hold_and_capture()).answered("hold", Answer::Done(Reference::New("pi_1".to_owned())));
    let expired = seeing(held(), Hold, "pi_1", TOTAL, Cancelled);
    assert_eq!(expired.cases(), [CaseKind::HoldExpiring]);
    assert_eq!(expired.then(Input::Compensate).state(), SagaState::Compensated);

    let captured = seeing(held(), Charge, "pi_1", 4000, Succeeded).done(&["ship"]);
    assert_eq!(
        (captured.made.clone(), captured.payments()[1].as_str()),
        (vec!["hold".into(), "ship".into(), "invoice".into()], "charge 4000 succeeded")
    );
}

#[test]
fn a_last_payment_that_comes_after_the_stock_has_lapsed_reserves_again_or_is_refunded() {
    let late = || {
        let run = Run::start(vec![lapsing("reserve", 60), charge(true)]).done(&["reserve"]);
        run.heard("charge", News::Accepted).after(61).done(&["charge"])
    };
    assert_eq!(late().done(&["reserve"]).after(61).state(), SagaState::Completed);
    assert_eq!(late().refused("reserve").payments()[1], "refund 5000 pending");
}

#[test]
fn a_refund_made_at_the_provider_in_place_of_a_failed_one_takes_over_its_debt_and_no_more() {
    let failed = || refunding(paid(), 3000).refused("refund");
    let under_way = || seeing(failed(), Refund, "re_1", 4000, Pending);
    let ends = [seeing(under_way(), Refund, "re_1", 4000, Cancelled), seeing(failed(), Refund, "re_1", 3000, Failed)];
    assert_eq!(ends.map(|run| (run.owed(), run.cases().len())), [(3000, 1); 2]);
    assert_eq!(seeing(seeing(paid(), Refund, "re_1", 4000, Pending), Refund, "re_1", 4000, Cancelled).owed(), 0);
}

/// The provider's word on the latest refund of ours.
fn word_on_ours(run: &Run, reference: &str, state: PaymentState) -> Input {
    let Input::Observed(seen) = run.sighting(Refund, reference, 2000, state) else { unreachable!() };
    Input::Observed(Box::new(Observation { message: Some(run.id("refund")), ..*seen }))
}

#[test]
fn a_refund_recorded_as_not_made_counts_again_once_the_provider_shows_it_under_way() {
    let unknown = refunding(paid(), 2000).heard("refund", News::GaveUp);
    let (message, word) = (unknown.id("refund"), word_on_ours(&unknown, "re_1", Pending));
    let mut revived = unknown.approved(Measure::Record { message, finding: Finding::NotDone }).then(word);
    assert_eq!(
        (revived.saga.room(&revived.saga.payments[0]), revived.take(Input::Retry(None))),
        (3000, Err(Refusal::Ended))
    );
}

#[test]
fn a_second_refund_that_comes_of_one_message_is_a_refund_of_its_own_and_an_unsent_one_is_never_taken_as_paid() {
    let unsent = refunding(paid(), 2000);
    let (first, second) = (word_on_ours(&unsent, "re_1", Succeeded), word_on_ours(&unsent, "re_2", Succeeded));
    assert_eq!(unsent.clone().then(first.clone()).payments()[1], "refund 2000 pending");
    assert_eq!(unsent.sent("refund").then(first).then(second).payments()[1..], ["refund 2000 succeeded"; 2]);
}

#[test]
fn a_round_that_paid_after_all_and_then_fails_is_owed_again() {
    let refused = refunding(paid(), 2000).refused("refund");
    let first_round = refused.id("refund");
    let paid_after_all =
        refused.then(Input::Retry(None)).then(Input::Answered(first_round, Answer::Done(Reference::None)));
    assert_eq!((request_state(&paid_after_all), paid_after_all.owed()), (RequestState::Succeeded, 0));
    let failed = paid_after_all.then(Input::Answered(first_round, Answer::Refused));
    assert_eq!((request_state(&failed), failed.owed()), (RequestState::Failed, 2000));
}
