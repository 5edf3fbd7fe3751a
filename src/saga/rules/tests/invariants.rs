//! Random histories, with services that may contradict themselves and people who act at any moment.

use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::{BTreeMap, BTreeSet};

fn definitions() -> Vec<Vec<Step>> {
    vec![
        checkout().saga.definition.steps.clone(),
        vec![lapsing("reserve", 60), charge(true), lapsing("slot", 100), undoable("ship")],
        vec![undoable("reserve"), forward_only("ship"), charge(true)],
        hold_and_capture(),
    ]
}

/// The tables, as the effects alone would leave them.
#[derive(Default)]
struct Tables {
    messages: Vec<MessageId>,
    /// Whether each row may be sent, or only asked about.
    outbox: BTreeMap<MessageId, bool>,
    dead_letters: BTreeMap<MessageId, DeadLetterState>,
    cases: BTreeSet<(usize, CaseKind)>,
    payments: BTreeMap<MessageId, Payment>,
}

impl Tables {
    fn write(&mut self, run: &Run) {
        for effect in run.effects.clone() {
            match effect {
                Effect::Send { slot, .. } => {
                    let id = run.saga.message_id(slot);
                    assert!(!self.messages.contains(&id), "a key is made only once");
                    self.messages.push(id);
                    self.outbox.insert(id, true);
                }
                Effect::Resend { slot, .. } => drop(self.outbox.insert(run.saga.message_id(slot), true)),
                Effect::Watch { slot, .. } => drop(self.outbox.insert(run.saga.message_id(slot), false)),
                Effect::Withdraw(id) => drop(self.outbox.remove(&id)),
                Effect::DeadLetter(id, state) => drop(self.dead_letters.insert(id, state)),
                Effect::OpenCase { step, kind, .. } => drop(self.cases.insert((step, kind))),
                Effect::CloseCase { step, kind, .. } => assert!(self.cases.remove(&(step, kind))),
                Effect::Payment(payment) => self.write_payment(*payment),
                Effect::KeepResult { .. } | Effect::Entry(..) => {}
            }
        }
    }

    fn write_payment(&mut self, payment: Payment) {
        let others = self.payments.values().filter(|other| {
            other.kind.returns_money() == payment.kind.returns_money() && other.state.may_have_moved_money()
        });
        if !self.payments.contains_key(&payment.id) && payment.origin != Origin::Observed {
            let taken: i64 =
                others.filter(|other| other.parent_id == payment.parent_id).map(|other| other.money.amount).sum();
            assert!(taken + payment.money.amount <= TOTAL, "a {} is asked for twice", payment.kind);
            if payment.kind == PaymentKind::Refund {
                assert!(payment.parent_id.is_some_and(|charge| self.payments.contains_key(&charge)));
            }
        }
        self.payments.insert(payment.id, payment);
    }
}

/// Most moves are about a message in the outbox, so that sagas get somewhere.
fn make_move(run: &mut Run, tables: &mut Tables, (kind, pick): (u8, usize)) -> Input {
    let queued: Vec<_> = tables.outbox.keys().copied().collect();
    let pool = if queued.is_empty() || pick % 5 == 0 { &tables.messages } else { &queued };
    let id = pool[pick / 5 % pool.len()];
    let is_sendable = tables.outbox.get(&id) == Some(&true);
    if is_sendable && kind < 14 {
        run.saga.note_sends(id, Some(run.now), 1);
    }
    match kind {
        0..7 => Input::Answered(id, Answer::Done(Reference::None)),
        7 | 8 => Input::Answered(id, Answer::Refused),
        9 if is_sendable => Input::Delivery(id, News::Accepted),
        10 if is_sendable => Input::Delivery(id, News::Doubted),
        11 | 12 if is_sendable => {
            tables.outbox.insert(id, false);
            Input::Delivery(id, News::GaveUp)
        }
        13 if queued.contains(&id) => Input::Delivery(id, News::NotFound),
        14 if is_sendable && !run.saga.is_backward() => Input::Delivery(id, News::Lapsed { failures: 0 }),
        9..15 if queued.contains(&id) => Input::Delivery(id, News::NobodyToAsk),
        15 | 16 => Input::Retry(None),
        17 => Input::Compensate,
        18 if pick % 3 == 0 => Input::Resolve { fulfilled: [None, Some(true), Some(false)][pick / 3 % 3] },
        19 | 20 => Input::Record(id, [Finding::Done, Finding::NotDone, Finding::NotNeeded][pick % 3]),
        23..29 if run.saga.paid_charges().next().is_some() => {
            let (charge, amount) = (run.saga.paid_charges().last().unwrap().id, [1000, 2500, TOTAL][pick % 3]);
            let state = [PaymentState::Pending, PaymentState::Succeeded, PaymentState::Failed][pick / 3 % 3];
            match kind {
                23 | 24 => Input::Approved(None, Measure::Refund { charge, amount }),
                25 => Input::Approved(None, Measure::RefundElsewhere { charge, amount, reference: pick.to_string() }),
                26 | 27 => run.sighting(PaymentKind::Refund, &format!("re_{amount}"), amount, state),
                _ => run.sighting(PaymentKind::Dispute, "dp_1", TOTAL, state),
            }
        }
        29 => Input::Approved(
            None,
            Measure::Record { message: id, finding: [Finding::Done, Finding::NotDone, Finding::NotNeeded][pick % 3] },
        ),
        30 => Input::Approved(
            None,
            if pick % 4 == 0 { Measure::Resolve { fulfilled: Some(false) } } else { Measure::Compensate },
        ),
        _ => {
            run.now += Duration::from_secs([10, 70, 1000][pick % 3]);
            Input::Tick
        }
    }
}

fn check(Run { saga, .. }: &Run, tables: &Tables) {
    let state = saga.state();
    assert!(tables.payments.values().all(|payment| saga.payment(payment.id) == Some(payment)), "payments are stored");
    let standing: BTreeSet<_> = saga.cases().into_iter().map(|(slot, kind)| (slot.step, kind)).collect();
    assert!(
        tables
            .cases
            .iter()
            .filter(|(_, kind)| !matches!(kind, CaseKind::Conflict | CaseKind::OverRefunded))
            .eq(&standing),
        "cases are stored"
    );
    let has_conflict = tables.cases.iter().any(|(_, kind)| *kind == CaseKind::Conflict);

    for id in tables.outbox.iter().filter(|(_, is_sendable)| **is_sendable).map(|(id, _)| *id) {
        let (slot, call) = saga.call_of(id).expect("only a current round is in the outbox");
        assert!(call.state.is_underway());
        let is_forward = saga.progress.course == Course::Forward;
        assert!(slot.is_refund() || (slot.direction == Direction::Action) == is_forward, "{slot:?} is sendable");
        if let Some(refund) = saga.payment(id).filter(|payment| payment.kind == PaymentKind::Refund) {
            assert!(saga.paid_charges().any(|charge| Some(charge.id) == refund.parent_id), "refund of a known charge");
        }
    }
    // Whatever is owed is on its way, held back by a dispute, or in front of a person.
    for charge in saga.charges().filter(|charge| charge.owed > 0) {
        let is_moving = saga.payments.iter().any(|other| other.parent_id == Some(charge.id) && other.state.is_open());
        assert!(is_moving || !tables.cases.is_empty() || !state.has_ended(), "{} is owed unseen", charge.owed);
    }
    let is_a_steps = |id: &MessageId| Slot::and_round_of(*id).is_some_and(|(slot, _)| !slot.is_refund());
    if state.has_ended() {
        let is_closed =
            |letter: &DeadLetterState| matches!(letter, DeadLetterState::Settled | DeadLetterState::Withdrawn);
        assert!(
            !tables.outbox.keys().any(is_a_steps)
                && saga.cases().iter().all(|(slot, _)| slot.is_refund())
                && tables.dead_letters.iter().all(|(id, letter)| is_closed(letter) || !is_a_steps(id)),
            "{state} leaves work"
        );
        assert!(
            has_conflict || !saga.payments.iter().any(|payment| is_a_steps(&payment.id) && saga.is_in_doubt(payment)),
            "{state} is in doubt"
        );
    } else {
        assert!(state == SagaState::NeedsAttention || saga.next_deadline().is_some(), "nothing would ever wake it");
    }
    if state == SagaState::Compensated && !has_conflict {
        let sum = |kind| -> i64 {
            let made =
                saga.payments.iter().filter(|payment| payment.kind == kind && payment.state == PaymentState::Succeeded);
            made.map(|payment| payment.money.amount).sum()
        };
        let accounted: i64 = saga.charges().map(|charge| charge.owed + charge.written_off).sum();
        assert!(sum(PaymentKind::Charge) <= sum(PaymentKind::Refund) + sum(PaymentKind::Dispute) + accounted);
        assert_eq!(sum(PaymentKind::Hold), 0);
        let undoable =
            saga.steps().filter(|step| saga.definition.steps[*step].kind == StepKind::Call { has_undo: true });
        for step in undoable.filter(|step| saga.progress.steps[*step].action_is(|state| state == CallState::Done)) {
            assert!(
                saga.call(Direction::Undo.of(step)).is_some_and(|undo| undo.state.is_complete()),
                "step {step} stands"
            );
        }
    }
}

#[test]
fn no_history_breaks_an_invariant() {
    let seeded = ProptestConfig::with_cases(std::env::var("HISTORIES").map_or(10_000, |count| count.parse().unwrap()));
    let seeded = ProptestConfig { rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..seeded };
    let moves = prop::collection::vec((0..31_u8, 0..900_usize), 0..50);
    proptest!(seeded, |(steps in prop::sample::select(definitions()), moves in moves)| play(steps, moves));
}

fn play(steps: Vec<Step>, moves: Vec<(u8, usize)>) {
    let (mut run, mut tables) = (Run::start(steps), Tables::default());
    tables.write(&run);
    for next in moves {
        let input = make_move(&mut run, &mut tables, next);
        if run.take(input).is_ok() {
            tables.write(&run);
            check(&run, &tables);
            let stored = serde_json::to_string(&run.saga.progress).unwrap();
            assert_eq!(serde_json::from_str::<crate::saga::Progress>(&stored).unwrap(), run.saga.progress);
        }
    }
}
