use crate::DateTime;
use crate::config::Document;
use crate::saga::rules::{Effect, Input, decide};
use crate::saga::{Attached, Attachment, Run, Saga, SagaId, SagaState};
use chrono::TimeDelta;
use proptest::prelude::*;
use std::collections::BTreeSet;

const FLOW: &str = r#"
    [flows.checkout]
    starts = "Placed"
    completes = "Collected"
    fails = ["Declined", "Cancelled"]
    within = "10m"
    steps = [
        { event = "Reserved", undo = "Released", undo_fails = "NotReleased" },
        { event = "Paid", after = "Placed", undo = "Refunded", undo_within = "1h" },
        { event = "Shipped", within = "1d" },
    ]"#;
const EVENTS: [&str; 10] = [
    "Reserved",
    "Released",
    "NotReleased",
    "Paid",
    "Refunded",
    "Shipped",
    "Collected",
    "Declined",
    "Cancelled",
    "Other",
];

fn minute(minute: i64) -> DateTime {
    DateTime::UNIX_EPOCH + TimeDelta::minutes(minute)
}

/// Each event has its own time, and the time at which it arrives. Gives the steps whose cases are then open, too.
fn after(events: &[(&str, i64, i64)], now: i64) -> (Saga, BTreeSet<usize>) {
    let definition = Document::new("", FLOW).load().unwrap().flows["checkout"].definition.clone();
    let stated = definition.flow.as_ref().unwrap().stated(&Run::default(), None);
    let (source, their_id, run) = (String::new(), String::new(), Some(Run::default()));
    let mut saga = Saga::new(SagaId::first_at(minute(0)), "A".parse().unwrap(), definition, None);
    let attached = Attached { source, their_id, stated, is_overdue: false, is_resolved: false, run };
    saga.progress.attachment = Some(Box::new(Attachment::Saga(attached)));
    let heard = [("Placed", 0, 0)].iter().chain(events);
    let inputs = heard.map(|(event, at, arrival)| (Input::Heard(vec![(event.to_string(), minute(*at))]), *arrival));
    let mut cases = BTreeSet::new();
    for (input, now) in inputs.chain([(Input::Tick, now)]) {
        let decision = decide(&saga, input, minute(now)).unwrap();
        for effect in decision.effects {
            match effect {
                Effect::OpenCase { step, .. } => assert!(cases.insert(step)),
                Effect::CloseCase { step, .. } => assert!(cases.remove(&step)),
                _ => {}
            }
        }
        saga = decision.saga;
    }
    (saga, cases)
}

#[test]
fn a_run_stands_as_its_events_say() {
    use SagaState::*;
    let rows: [(_, _, _, _, &[usize]); _] = [
        ("", 9, Running, Some("Reserved"), &[]),
        ("Reserved", 11, NeedsAttention, Some("Paid"), &[]),
        ("Reserved Paid", 600, Running, Some("Shipped"), &[]),
        ("Reserved Shipped", 600, Completed, None, &[]),
        ("Shipped", 600, NeedsAttention, Some("Reserved"), &[]),
        ("Collected", 600, Completed, None, &[]),
        ("Declined", 600, Compensated, None, &[]),
        ("Reserved Declined", 9, Compensating, Some("Released"), &[]),
        ("Reserved Declined NotReleased", 2, NeedsAttention, Some("Released"), &[0]),
        ("Reserved Paid Cancelled", 30, NeedsAttention, Some("Released"), &[0]),
        ("Reserved Shipped Cancelled Released", 90, NeedsAttention, Some("Refunded"), &[1]),
        ("Reserved Paid Cancelled Released Refunded", 600, Compensated, None, &[]),
    ];
    for (events, now, state, step, cases) in rows {
        let (saga, open) = after(&Vec::from_iter(events.split_whitespace().map(|event| (event, 1, 1))), now);
        assert_eq!(
            (saga.state(), saga.at_step().as_deref(), &Vec::from_iter(open)[..]),
            (state, step, cases),
            "{events}"
        );
    }
}

proptest! {
    #[test]
    fn any_order_and_repetition_of_the_events_ends_alike(
        (events, shuffled) in prop::collection::vec((prop::sample::select(&EVENTS[..]), 0..60_i64), 0..9)
            .prop_flat_map(|events| (Just(events.clone()), Just([events.clone(), events].concat()).prop_shuffle())),
        gap in 0..30_i64,
        rest in 0..2000_i64,
    ) {
        let now = 60 + gap * shuffled.len() as i64 + rest;
        let on_time = Vec::from_iter(events.iter().map(|(event, at)| (*event, *at, 60)));
        let late = Vec::from_iter(shuffled.iter().zip(0..).map(|((event, at), turn)| (*event, *at, 60 + gap * turn)));
        prop_assert_eq!(after(&on_time, now), after(&late, now));
    }
}
