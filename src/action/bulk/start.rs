//! Freezes a set and starts its run.

use crate::action::act::{Act, Acted, Place};
use crate::action::{at_broker, retry};
use crate::bulk::course::{Course, TRIAL_SIZE};
use crate::bulk::selection::{MOST_ITEMS, Member};
use crate::bulk::store::{self, Plan};
use crate::bulk::{BulkVerb, Items, Selection};
use crate::message::{self, Envelope, MessageId};
use crate::money::Totals;
use crate::personal::Personal;
use crate::view::{Done, Offer};
use crate::{DateTime, Problem, Result, words};
use std::collections::{BTreeSet, HashMap, HashSet};

const FASTEST_PACE: i64 = 10_000;

/// The offer's version is the moment that it was made. What has failed since then is not part of the set.
pub(in crate::action) async fn run(act: &mut Act<'_>, action: BulkVerb) -> Acted {
    let (selection, now) = (Selection::from_target(&act.request.target)?, act.work.now);
    let as_of = act.request.version.and_then(DateTime::from_timestamp_millis).map_or(now, |seen| seen.min(now));
    let items = if action == BulkVerb::Compensate { Items::Sagas } else { selection.on };
    if !act.is_preview {
        store::take_turn(&mut act.work.db).await?;
    }
    let mut members = selection.members(&mut act.work.db, items == Items::Sagas, as_of, &act.caller.zone).await?;
    let matching = members.len();
    members.retain(|member| !member.is_taken);
    let title = format!("{} {}", words::capitalised(action.as_ref()), words::count(members.len() as i64, items.noun()));
    let retries_letters = items == Items::DeadLetters && action == BulkVerb::Retry;
    let samples = if retries_letters { one_of_each_cause(act, &members).await? } else { Vec::new() };
    let config = act.desk.config.load_full();
    // As for a source that is read-only.
    let no_way = samples.iter().map(|own| retry::why_none(&config, own)).collect::<Option<Vec<_>>>();
    let ways = BTreeSet::from_iter(samples.iter().filter_map(|own| at_broker::effects(&config, own)?.ok()));
    let effects = match members.len() {
        _ if let Some(why) = no_way.and_then(|reasons| reasons.into_iter().min()) => Err(why),
        _ if action == BulkVerb::Archive && items == Items::Sagas => {
            Err("Only dead letters can be archived.".to_owned())
        }
        _ if selection.ids.is_some_and(|ids| ids.is_empty()) => Err("No row is ticked.".to_owned()),
        _ if matching > MOST_ITEMS => {
            Err(format!("A run takes up to {}. Narrow the filter.", words::grouped(MOST_ITEMS as u64)))
        }
        0 if matching > 0 => Err("Another bulk action has all of these. Let it end, or cancel it.".to_owned()),
        0 if items == Items::Sagas => Err("No saga here needs attention.".to_owned()),
        0 => Err("No open dead letter matches.".to_owned()),
        _ => Ok(effects(action, &members, matching).into_iter().chain(ways.into_iter().flatten()).collect()),
    };
    let mut offer = Offer::new(action.verb(), &act.request.target, &title, effects.map_err(Problem::wrong_state));
    if action != BulkVerb::Archive {
        offer = offer.with_text("At most, each second (optional)", "", false);
    }
    act.confirm(offer.at(act.request.version.unwrap_or(now.timestamp_millis())))?;

    let course = Course::new(members.len() as i64, pace(&act.request.text)?, now);
    let reason = Personal::new(act.reason().unwrap_or_default().to_owned());
    let plan = Plan { action, items, title, caller: act.caller.clone(), reason };
    let id = store::insert(&mut act.work.db, &plan, &course, &interleaved(members), now).await?;
    let summary = format!("Started bulk action {id}: {}", plan.title.to_lowercase());
    Ok(Done { id: id.to_string(), ..act.note(Place::default(), summary) })
}

async fn one_of_each_cause(act: &mut Act<'_>, members: &[Member]) -> Result<Vec<Envelope>> {
    let samples = HashMap::<_, _>::from_iter(members.iter().map(|member| (&member.likeness, MessageId(member.target))));
    let messages = message::store::find(&mut act.work.db, &Vec::from_iter(samples.into_values()), false).await?;
    Ok(messages.into_values().map(|message| message.envelope).collect())
}

fn effects(action: BulkVerb, members: &[Member], matching: usize) -> Vec<String> {
    let mut orders = HashSet::new();
    let of_new_orders =
        members.iter().filter(|member| member.order_id.as_ref().is_some_and(|order| orders.insert(order)));
    let worth: Totals = of_new_orders.filter_map(Member::order_total).collect();
    let worth = if worth.is_empty() { String::new() } else { format!(", worth {worth}") };
    let mut effects = vec![format!(
        "Covers {}{worth}. Whatever fails from now on is not part of it.",
        words::count(orders.len() as i64, "order"),
    )];
    if matching > members.len() {
        effects.push(format!(
            "Leaves out {}, which another bulk action has.",
            words::grouped((matching - members.len()) as u64)
        ));
    }
    effects.push(
        match action {
            BulkVerb::Retry => "Sends each again, but skips any that no longer fits its order.",
            BulkVerb::Archive => "Takes each off the open list. Nothing is sent or settled, and each can be restored.",
            BulkVerb::Compensate => {
                "Cancels each order, undoes its steps and refunds it. Past the point of no return, it leaves that to a person."
            }
        }
        .to_owned(),
    );
    if action != BulkVerb::Archive && members.len() as i64 > TRIAL_SIZE {
        effects.push(format!("Tries {TRIAL_SIZE} first, and ends there unless their sagas advance."));
        effects.push("The rest follow behind live traffic, and stop if failures return.".to_owned());
    }
    effects
}

fn pace(typed: &str) -> Result<Option<i64>> {
    let number = || typed.trim().parse().ok().filter(|pace| (1..=FASTEST_PACE).contains(pace));
    let wrong = || Problem::invalid("per_second", format!("The pace must be a whole number from 1 to {FASTEST_PACE}."));
    if typed.trim().is_empty() { Ok(None) } else { number().map(Some).ok_or_else(wrong) }
}

/// One of each cause in turn, so that the trial tries them all.
fn interleaved(mut members: Vec<Member>) -> Vec<Member> {
    let mut seen = HashMap::<_, usize>::new();
    let ranks = members.iter().map(|member| {
        let rank = seen.entry(&member.likeness).or_default();
        *rank += 1;
        (member.target, *rank)
    });
    let ranks: HashMap<_, _> = ranks.collect();
    members.sort_by_cached_key(|member| ranks.get(&member.target).copied());
    members
}
