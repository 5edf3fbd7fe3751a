//! Acknowledges or snoozes an alert, or sends a test.

use super::act::{Act, Acted, Place};
use super::offer::effects;
use crate::access::Verb;
use crate::alert::store::{self, StoredAlert};
use crate::alert::{AlertKind, AlertState, Cause, Severity};
use crate::view::{Choice, Done, Offer};
use crate::{Problem, words};
use chrono::TimeDelta;

const SNOOZES: [(&str, i64); 5] = [("30m", 30), ("2h", 120), ("8h", 480), ("1d", 1440), ("7d", 10_080)];

pub fn offer(verb: Verb, alert: &StoredAlert) -> Offer {
    let effects = match (verb, alert.state()) {
        (Verb::Acknowledge, AlertState::Firing) => effects([
            "Tells the others, and its receivers, that someone is on it.",
            "It resolves by itself once its cause is gone.",
        ]),
        (Verb::Snooze, AlertState::Firing | AlertState::Acknowledged) => {
            effects(["Ends it at its receivers for now. It fires again afterwards, if its cause is still there."])
        }
        (Verb::Unsnooze, AlertState::Snoozed) => effects(["Makes it fire again now."]),
        (_, state) => Err(Problem::wrong_state(format!("The alert is {state}."))),
    };
    let offer = Offer::new(verb, alert.id, words::capitalised(verb.as_ref()), effects).at(alert.version);
    let option = |(value, minutes): (&str, i64)| {
        let label = words::span(TimeDelta::minutes(minutes));
        Choice { is_chosen: value == SNOOZES[0].0, ..Choice::new(value, label, Ok(Vec::new())) }
    };
    if verb == Verb::Snooze { offer.with_choices("for", "For how long?", SNOOZES.map(option).into()) } else { offer }
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    store::lock(&mut act.work.db).await?;
    let (verb, mut alert) = (act.request.verb, store::get(&mut act.work.db, act.request.target.parse()?).await?);
    act.confirm(offer(verb, &alert))?;
    let (_, minutes) = SNOOZES.into_iter().find(|(value, _)| act.choice() == Some(value)).unwrap_or(SNOOZES[0]);
    let (id, lasts) = (alert.id, TimeDelta::minutes(minutes));
    let summary;
    (alert.acknowledged_by, alert.snoozed_until, summary) = match verb {
        Verb::Acknowledge => (Some(act.caller.name.clone()), None, format!("Acknowledged alert {id}")),
        Verb::Snooze => (None, Some(act.work.now + lasts), format!("Snoozed alert {id} for {}", words::span(lasts))),
        _ => (None, None, format!("Ended the snooze of alert {id}")),
    };
    alert.version += 1;
    store::update(&mut act.work.db, &alert).await?;
    Ok(act.note(Place::default(), summary))
}

/// No check finds its cause, so it resolves like any other.
pub(super) async fn test(act: &mut Act<'_>) -> Acted {
    let (config, name) = (act.desk.config.load_full(), &act.request.target);
    let receiver = config.alerts.receivers.get(name).ok_or_else(|| Problem::not_found("receiver", name))?;
    let effects = vec![
        format!("Raises a test alert, and sends it to {name} alone. It pages whoever a real one would."),
        format!("It resolves by itself after {}.", humantime::format_duration(config.alerts.calm_for)),
    ];
    act.confirm(Offer::new(Verb::TestAlert, name, "Send a test", Ok(effects)))?;
    let cause = Cause {
        headline: format!("This is only a test of {name}, under way"),
        since: act.work.now,
        grew_at: None,
        severity: receiver.only.unwrap_or(Severity::Warning),
        orders: 0,
        is_capped: false,
        money: Default::default(),
        money_is: String::new(),
        path: "/alerts".to_owned(),
        runbook: None,
    };
    store::lock(&mut act.work.db).await?;
    let id = store::raise(&mut act.work.db, AlertKind::Test, name, &cause, act.work.now).await?;
    Ok(Done { id: id.to_string(), ..act.note(Place::default(), format!("Sent a test alert to {name}")) })
}
