//! Every state against every input.

use super::*;

/// Each situation, and the message that the inputs are about.
fn situations() -> Vec<(&'static str, Run, &'static str)> {
    let unpaid = || Run::start(vec![undoable("reserve"), undoable("ship"), forward_only("confirm")]).done(&["reserve"]);
    let cancelled = || checkout().done(&["reserve", "charge"]).refused("ship");
    let charge_in_doubt = || checkout().done(&["reserve"]).heard("charge", News::GaveUp);
    let awaited = || charge_in_doubt().then(Input::Compensate).done(&["undo reserve"]);
    vec![
        ("not sent yet", unpaid(), "ship"),
        ("running", unpaid().sent("ship"), "ship"),
        ("waiting", unpaid().heard("ship", News::Accepted), "ship"),
        ("dead letter", unpaid().heard("ship", News::GaveUp), "ship"),
        ("overdue", unpaid().heard("ship", News::Accepted).after(900), "ship"),
        ("refused late", unpaid().done(&["ship"]).refused("confirm"), "confirm"),
        ("paid, stuck", checkout().done(&["reserve", "charge", "ship"]).heard("confirm", News::GaveUp), "confirm"),
        ("charge unknown", charge_in_doubt(), "charge"),
        ("compensating", unpaid().refused("ship").sent("undo reserve"), "undo reserve"),
        ("undo refused", unpaid().refused("ship").refused("undo reserve"), "undo reserve"),
        ("charge awaited", awaited().heard("charge", News::NobodyToAsk), "charge"),
        ("refund unknown", cancelled().heard("refund", News::GaveUp).done(&["undo reserve"]), "refund"),
        ("refund refused", cancelled().refused("refund").done(&["undo reserve"]), "refund"),
        ("completed", unpaid().done(&["ship", "confirm"]), "confirm"),
        ("completed, paid", checkout().done(&["reserve", "charge", "ship", "confirm"]), "confirm"),
        ("compensated", unpaid().refused("ship").done(&["undo reserve"]), "undo reserve"),
        ("resolved", unpaid().sent("ship").then(Input::Resolve { fulfilled: None }), "ship"),
    ]
}

fn outcome(mut run: Run, input: Input) -> &'static str {
    if input == Input::Tick {
        run.now += STUCK_AFTER;
    }
    match run.take(input) {
        Ok(Reception::Repeat) => "repeat",
        Ok(Reception::Contradiction) => "clash",
        Ok(Reception::Counted) => match run.state() {
            SagaState::Running => "run",
            SagaState::Waiting => "wait",
            SagaState::Compensating => "undo",
            SagaState::NeedsAttention => "STUCK",
            SagaState::Completed => "end",
            SagaState::Compensated => "undone",
            SagaState::Resolved => "closed",
        },
        Err(Refusal::NeedsApproval(_)) => "2nd",
        Err(_) => "no",
    }
}

/// "no" is a refusal, and "2nd" one for want of a second person's approval.
const EXPECTED: &str = "
                | done   refused 202    unknown gave-up late   retry  compensate resolve is-done not-done not-needed
not sent yet    | no     no      wait   run     STUCK   STUCK  no     undo       closed  run     undo     run
running         | run    undo    wait   run     STUCK   STUCK  no     undo       closed  run     undo     run
waiting         | run    undo    wait   wait    STUCK   STUCK  no     undo       closed  run     undo     run
dead letter     | run    undo    STUCK  STUCK   STUCK   STUCK  run    undo       closed  run     undo     run
overdue         | run    undo    STUCK  STUCK   STUCK   STUCK  run    undo       closed  run     undo     run
refused late    | clash  repeat  STUCK  STUCK   STUCK   STUCK  run    undo       closed  end     no       end
paid, stuck     | end    STUCK   STUCK  STUCK   STUCK   STUCK  run    2nd        no      end     STUCK    end
charge unknown  | run    undo    STUCK  STUCK   STUCK   STUCK  run    undo       no      run     undo     2nd
compensating    | undone STUCK   undo   undo    STUCK   STUCK  no     no         closed  undone  STUCK    undone
undo refused    | clash  repeat  STUCK  STUCK   STUCK   STUCK  undo   no         closed  undone  no       undone
charge awaited  | undo   undone  STUCK  STUCK   STUCK   STUCK  no     no         no      undo    undone   2nd
refund unknown  | undone STUCK   STUCK  STUCK   STUCK   STUCK  undo   no         no      undone  2nd      no
refund refused  | undone repeat  STUCK  STUCK   STUCK   STUCK  undo   no         2nd     2nd     no       2nd
completed       | repeat clash   end    end     end     end    no     undo       no      no      no       no
completed, paid | repeat clash   end    end     end     end    no     2nd        no      no      no       no
compensated     | repeat clash   undone undone  undone  undone no     no         no      no      no       no
resolved        | closed closed  closed closed  closed  closed no     no         no      no      no       no
";

#[test]
fn every_state_meets_every_input() {
    let rows: Vec<_> = EXPECTED.lines().skip(2).filter_map(|line| line.split_once('|')).collect();
    assert_eq!(rows.len(), situations().len());
    for ((name, run, about), (row_name, expected)) in situations().into_iter().zip(rows) {
        let id = run.id(about);
        let inputs = [
            Input::Answered(id, Answer::Done(Reference::None)),
            Input::Answered(id, Answer::Refused),
            Input::Delivery(id, News::Accepted),
            Input::Delivery(id, News::Doubted),
            Input::Delivery(id, News::GaveUp),
            Input::Tick,
            Input::Retry(None),
            Input::Compensate,
            Input::Resolve { fulfilled: None },
            Input::Record(id, Finding::Done),
            Input::Record(id, Finding::NotDone),
            Input::Record(id, Finding::NotNeeded),
        ];
        let outcomes = inputs.map(|input| outcome(run.clone(), input));
        assert_eq!((name, outcomes.to_vec()), (row_name.trim(), expected.split_whitespace().collect()));
    }
}

#[test]
fn the_situations_cover_every_state() {
    let covered: std::collections::BTreeSet<_> = situations().iter().map(|(_, run, _)| run.state()).collect();
    assert!(covered.iter().eq(SagaState::ALL));
}
