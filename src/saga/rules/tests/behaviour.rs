use super::*;

#[test]
fn a_refusal_undoes_the_earlier_steps_in_reverse_one_at_a_time() {
    let run = checkout().done(&["reserve", "charge"]).refused("ship");
    assert_eq!(run.made, ["reserve", "charge", "ship", "refund"]);
    let run = run.done(&["refund", "undo reserve"]);
    assert_eq!(run.state(), SagaState::Compensated);
    assert_eq!(run.payments(), ["charge 5000 succeeded", "refund 5000 succeeded"]);
}

#[test]
fn a_step_that_was_ever_unknown_is_undone_although_it_was_then_refused() {
    assert_eq!(checkout().refused("reserve").made, ["reserve"]);
    assert_eq!(checkout().heard("reserve", News::Doubted).refused("reserve").made, ["reserve", "undo reserve"]);
}

#[test]
fn compensating_withdraws_an_unsent_charge_and_refunds_nothing() {
    let run = checkout().done(&["reserve"]).then(Input::Compensate);
    assert!(run.effects.contains(&Effect::Withdraw(run.id("charge"))));
    assert_eq!(run.done(&["undo reserve"]).payments(), ["charge 5000 cancelled"]);
}

#[test]
fn the_other_undos_run_past_a_failed_one_whose_case_stays_until_a_retry_succeeds() {
    let run = checkout().done(&["reserve", "charge"]).refused("ship").heard("refund", News::GaveUp);
    assert_eq!(run.made.last().unwrap(), "undo reserve");
    let run = run.done(&["undo reserve"]).then(Input::Retry(None));
    assert_eq!(run.cases(), [CaseKind::RefundFailed]);
    let run = run.done(&["refund"]);
    assert!(run.effects.contains(&Effect::CloseCase {
        step: 1,
        kind: CaseKind::RefundFailed,
        resolution: Resolution::Mended
    }));
}

#[test]
fn a_retry_keeps_the_key_of_an_unknown_call_and_changes_that_of_a_refused_one() {
    let undoing = checkout().done(&["reserve"]).refused("charge");
    let first = undoing.id("undo reserve");
    assert_eq!(undoing.clone().heard("undo reserve", News::GaveUp).then(Input::Retry(None)).id("undo reserve"), first);
    assert_ne!(undoing.refused("undo reserve").then(Input::Retry(None)).id("undo reserve"), first);
}

#[test]
fn an_unknown_charge_is_neither_sent_nor_refunded_until_it_is_known() {
    let run = checkout().done(&["reserve"]).heard("charge", News::GaveUp).then(Input::Compensate);
    assert!(run.effects.contains(&Effect::DeadLetter(run.id("charge"), DeadLetterState::Withdrawn)));
    let run = run.done(&["undo reserve"]).heard("charge", News::NobodyToAsk);
    assert_eq!((run.cases(), run.payments()), (vec![CaseKind::ChargeUnknown], vec!["charge 5000 unknown".to_owned()]));
    assert_eq!(run.clone().take(Input::Retry(None)), Err(Refusal::ChargeOfCancelledOrder));
    assert_eq!(run.done(&["charge", "refund"]).state(), SagaState::Compensated);
}

#[test]
fn an_unknown_charge_is_cancelled_where_it_can_be_and_refunded_if_it_succeeds_even_so() {
    let run =
        Run::start(vec![charge(true)]).heard("charge", News::Doubted).then(Input::Compensate).done(&["cancel charge"]);
    assert_eq!((run.state(), run.payments()), (SagaState::Compensated, vec!["charge 5000 cancelled".to_owned()]));
    let run = run.done(&["charge"]);
    assert_eq!((run.state(), run.made.last().unwrap().as_str()), (SagaState::Compensating, "refund"));
}

#[test]
fn a_charge_counts_as_never_made_only_once_a_straggler_would_have_arrived() {
    let run = Run::start(vec![charge(false)]).heard("charge", News::Doubted).then(Input::Compensate);
    assert_eq!(run.clone().after(29).heard("charge", News::NotFound).state(), SagaState::Compensating);
    assert_eq!(run.after(30).heard("charge", News::NotFound).state(), SagaState::Compensated);
}

#[test]
fn the_point_of_no_return_is_passed_by_sending_not_by_queueing() {
    let queued = checkout().done(&["reserve", "charge", "ship"]);
    assert!(queued.clone().take(Input::Compensate).is_ok());
    assert!(matches!(queued.sent("confirm").take(Input::Compensate), Err(Refusal::NeedsApproval(_))));
}

#[test]
fn a_lapsed_hold_runs_again_under_a_new_key_and_the_waiting_step_keeps_its_own() {
    let run = Run::start(vec![lapsing("reserve", 60), charge(false)]).done(&["reserve"]).heard("charge", News::Doubted);
    let (reserve, charge) = (run.id("reserve"), run.id("charge"));
    let run = run.after(60).heard("charge", News::Lapsed { failures: 3 });
    assert_ne!(run.id("reserve"), reserve);
    let renewed = run.clone().done(&["reserve"]);
    assert!(matches!(renewed.effects[..], [.., Effect::Resend { failures: 3, .. }]), "{:?}", renewed.effects);
    assert_eq!(renewed.id("charge"), charge);
    assert_eq!(run.refused("reserve").done(&["undo reserve"]).payments(), ["charge 5000 unknown"]);
}

#[test]
fn a_hold_that_always_lapses_before_it_is_answered_stops_for_a_person() {
    let slowly = |run: Run| run.sent("reserve").after(61).done(&["reserve"]);
    let run = (0..4).fold(Run::start(vec![lapsing("reserve", 60), undoable("ship")]), |run, _| slowly(run));
    assert_eq!((run.cases(), run.made.len()), (vec![CaseKind::HoldKeepsLapsing], 4));
    assert_eq!(run.then(Input::Retry(None)).done(&["reserve", "ship"]).state(), SagaState::Completed);
}

#[test]
fn a_hold_is_cancelled_before_its_capture_and_the_charge_refunded_after_it() {
    let held = Run::start(hold_and_capture()).done(&["hold"]);
    assert_eq!(held.clone().refused("ship").done(&["cancel hold"]).payments(), ["hold 5000 cancelled"]);
    let run = held.done(&["ship", "capture"]).refused("invoice").done(&["refund", "undo ship"]);
    assert_eq!(run.state(), SagaState::Compensated);
    assert_eq!(run.payments(), ["hold 5000 captured", "charge 5000 succeeded", "refund 5000 succeeded"]);
}

#[test]
fn a_charge_that_arrives_after_its_saga_was_resolved_is_recorded_and_opens_a_case() {
    let run =
        checkout().done(&["reserve"]).refused("charge").then(Input::Resolve { fulfilled: None }).done(&["charge"]);
    assert!(run.effects.iter().any(|effect| matches!(effect, Effect::OpenCase { kind: CaseKind::Conflict, .. })));
    assert_eq!((run.saga.payments[0].owed, run.made.len()), (TOTAL, 3));
}

#[test]
fn a_refund_that_fails_after_it_succeeded_is_owed_again() {
    let run =
        checkout().done(&["reserve", "charge"]).refused("ship").done(&["refund", "undo reserve"]).refused("refund");
    assert_eq!((run.cases(), run.saga.payments[0].owed), (vec![CaseKind::RefundFailed], TOTAL));
}

#[test]
fn a_providers_refusal_outranks_a_charge_recorded_as_done_and_undoes_no_completed_order() {
    let run = Run::start(vec![undoable("reserve"), charge(false)]).done(&["reserve"]).heard("charge", News::GaveUp);
    let run = run.clone().then(Input::Record(run.id("charge"), Finding::Done)).refused("charge");
    assert_eq!(
        (run.cases(), run.payments()),
        (vec![CaseKind::RefusedPastNoReturn], vec!["charge 5000 failed".to_owned()])
    );
    assert_eq!(run.made, ["reserve", "charge"]);
}

#[test]
fn a_refused_payment_that_turns_out_done_stops_its_unsent_retry() {
    let late = |run: Run, name| {
        let first = run.id(name);
        run.refused(name).then(Input::Retry(None)).then(Input::Answered(first, Answer::Done(Reference::None)))
    };
    let charged = late(Run::start(vec![forward_only("ship"), charge(false)]).done(&["ship"]), "charge");
    assert_eq!((charged.state(), charged.saga.payments[0].owed), (SagaState::Completed, 0));
    assert_eq!(charged.payments(), ["charge 5000 succeeded", "charge 5000 cancelled"]);
    let refunded = late(Run::start(vec![charge(false), undoable("ship")]).done(&["charge"]).refused("ship"), "refund");
    assert_eq!(refunded.payments()[1..], ["refund 5000 succeeded", "refund 5000 cancelled"]);
}

#[test]
fn a_check_that_finds_nothing_does_not_end_a_cancel_that_is_still_unanswered() {
    let run = Run::start(vec![charge(true)]).heard("charge", News::Doubted).then(Input::Compensate).after(60);
    assert_eq!(run.heard("charge", News::NotFound).state(), SagaState::Compensating);
}

#[test]
fn a_service_that_belies_a_recorded_refusal_opens_a_case() {
    let recorded =
        |run: Run, name| run.clone().heard(name, News::GaveUp).then(Input::Record(run.id(name), Finding::NotDone));
    let cancel_refused = recorded(Run::start(vec![charge(true)]), "charge").refused("cancel charge");
    let shipping = recorded(Run::start(vec![forward_only("ship")]), "ship");
    let first = shipping.id("ship");
    let shipped_twice = shipping.then(Input::Retry(None)).then(Input::Answered(first, Answer::Done(Reference::None)));
    for run in [cancel_refused, shipped_twice] {
        assert!(run.effects.iter().any(|effect| matches!(effect, Effect::OpenCase { kind: CaseKind::Conflict, .. })));
    }
}
