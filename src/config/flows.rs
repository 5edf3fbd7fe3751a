//! `[flows.*]` and their steps.

use super::ConfigError;
use super::document::Reader;
use super::file::{self, Text};
use super::sagas::DEFAULT_STUCK_AFTER;
use crate::saga::{Definition, Flow, FlowStep, FlowUndo, MOST_STEPS};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub struct FlowConfig {
    /// What a run keeps.
    pub definition: Arc<Definition>,
    /// Empty where it runs once for each order.
    pub key: Vec<String>,
    pub charged: Vec<String>,
    pub refunded: Vec<String>,
    pub publish_to: Vec<String>,
    pub compensate: Option<String>,
    pub retry: Option<String>,
}

pub fn read(reader: &mut Reader, file: &file::File) -> Result<BTreeMap<String, FlowConfig>, ConfigError> {
    let mut flows = BTreeMap::new();
    for (key, given) in &file.flows {
        let name = reader.key(key)?;
        if file.sagas.contains_key(key) {
            return Err(reader.error(key.span(), format!("there is a saga “{name}” too. Rename one of them.")));
        } else if !(1..=MOST_STEPS).contains(&given.steps.len()) {
            let message = format!("a flow has 1 to {MOST_STEPS} steps. Write each as `[[flows.{name}.steps]]`.");
            return Err(reader.error(key.span(), message));
        }
        let config = FlowConfig {
            key: given.key.as_ref().map_or(Ok(Vec::new()), |written| reader.pointers("key", written))?,
            charged: reader.names("charged", &given.charged)?,
            refunded: reader.names("refunded", &given.refunded)?,
            publish_to: publish_to(reader, file, key, given)?,
            compensate: given.compensate.as_ref().map(|text| event(reader, text)).transpose()?,
            retry: given.retry.as_ref().map(|text| event(reader, text)).transpose()?,
            definition: Arc::new(Definition::of_flow(name.clone(), flow(reader, key, given)?)),
        };
        if let Some(retry) =
            given.retry.as_ref().filter(|own| config.definition.flow.iter().any(|flow| flow.knows(own.get_ref())))
        {
            return Err(reader.error(
                retry.span(),
                format!("{retry} means something else in this flow. Give `retry` an event of its own."),
            ));
        }
        if let Some(both) = config.charged.iter().find(|event| config.refunded.contains(event)) {
            return Err(reader.error(key.span(), format!("{both} is both `charged` and `refunded`. Choose one.")));
        }
        flows.insert(name, config);
    }
    Ok(flows)
}

fn event(reader: &Reader, text: &Text) -> Result<String, ConfigError> {
    let checked = crate::problem::check_line("event", text.get_ref(), 200);
    checked.map(|()| text.get_ref().clone()).map_err(|problem| reader.error(text.span(), problem.detail))
}

/// `[chains.*]`: who is asked to undo each.
pub fn chains(reader: &mut Reader, file: &file::File) -> Result<BTreeMap<String, Vec<String>>, ConfigError> {
    let chains = file.chains.iter();
    chains.map(|(name, own)| Ok((name.get_ref().clone(), destinations(reader, file, &own.publish_to)?))).collect()
}

fn destinations(reader: &mut Reader, file: &file::File, written: &file::Several) -> Result<Vec<String>, ConfigError> {
    let names = reader.names("publish_to", &Some(written.clone()))?;
    let message = match names.iter().find(|name| !file.destinations.contains_key(name.as_str())) {
        Some(unknown) => format!("`publish_to` names “{unknown}”. Add `[destinations.{unknown}]`."),
        None if names.is_empty() => "`publish_to` is empty. Name a destination in it.".to_owned(),
        None => return Ok(names),
    };
    Err(reader.error(written.span(), message))
}

fn publish_to(
    reader: &mut Reader,
    file: &file::File,
    key: &Text,
    given: &file::Flow,
) -> Result<Vec<String>, ConfigError> {
    match &given.publish_to {
        Some(written) => destinations(reader, file, written),
        None if given.compensate.is_none() && given.retry.is_none() => Ok(Vec::new()),
        None => Err(reader.error(key.span(), "this flow publishes events. Name their destinations in `publish_to`.")),
    }
}

fn flow(reader: &mut Reader, key: &Text, given: &file::Flow) -> Result<Flow, ConfigError> {
    let mut flow = Flow {
        starts: event(reader, &given.starts)?,
        steps: Vec::new(),
        completes: reader.names("completes", &given.completes)?,
        fails: reader.names("fails", &given.fails)?,
        declines: reader.names("declined", &given.declined)?,
        is_chain: false,
    };
    let charges = reader.names("charged", &given.charged)?;
    if let Some(declined) = given.declined.as_ref().filter(|_| charges.is_empty()) {
        return Err(reader.error(declined.span(), "`declined` needs `charged`, or a later payment would go unseen."));
    }
    flow.fails.extend(flow.declines.clone());
    // Whoever publishes it, it cancels the order.
    flow.fails.extend(given.compensate.as_ref().map(|text| text.get_ref().clone()));
    let usual = reader.duration("within", &given.within)?.unwrap_or(DEFAULT_STUCK_AFTER);
    for step in &given.steps {
        let is_charge = charges.contains(step.event.get_ref());
        flow.steps.push(FlowStep { is_charge, ..self::step(reader, step, &flow, usual)? });
    }
    // One parcel's refund is not all of its order's money.
    let refunds = reader.names("refunded", &given.refunded)?;
    for undo in
        flow.steps.iter_mut().flat_map(|step| &mut step.undo).filter(|_| given.key.is_none() && !charges.is_empty())
    {
        undo.is_refund = refunds.contains(&undo.event);
    }
    let forward = flow.steps.iter().map(|step| &step.event).chain(&flow.completes).chain([&flow.starts]);
    let forward = forward.chain(charges.iter().filter(|event| flow.declines.contains(event)));
    let undoes = |event: &String| flow.steps.iter().flat_map(|step| &step.undo).any(|undo| undo.event == *event);
    let both = { forward }.find(|event| flow.fails.contains(event) || undoes(event)).cloned();
    match both {
        Some(both) => Err(reader.error(key.span(), format!("{both} both takes this flow further and turns it back."))),
        None => Ok(flow),
    }
}

fn step(reader: &mut Reader, given: &file::FlowStep, flow: &Flow, usual: Duration) -> Result<FlowStep, ConfigError> {
    let (name, place_of) =
        (event(reader, &given.event)?, |name: &str| flow.steps.iter().position(|own| own.event == name));
    if name == flow.starts || place_of(&name).is_some() {
        return Err(reader.error(given.event.span(), format!("this flow has {name} already. An event counts once.")));
    }
    let after = match &given.after {
        None => flow.steps.len().checked_sub(1),
        Some(after) if *after.get_ref() == flow.starts => None,
        Some(after) => {
            let unknown =
                || reader.error(after.span(), "`after` must be the event that `starts` it, or an earlier step's.");
            Some(place_of(after.get_ref()).ok_or_else(unknown)?)
        }
    };
    let undo = match &given.undo {
        Some(undo) => Some(FlowUndo {
            event: event(reader, undo)?,
            within: reader.duration("undo_within", &given.undo_within)?.unwrap_or(usual),
            fails: given.undo_fails.as_ref().map(|text| event(reader, text)).transpose()?,
            also_after: None,
            is_refund: false,
        }),
        None if given.undo_within.is_some() || given.undo_fails.is_some() => {
            return Err(reader.error(given.event.span(), "this step has no `undo` to wait for. Add it."));
        }
        None => None,
    };
    let within = reader.duration("within", &given.within)?.unwrap_or(usual);
    Ok(FlowStep { event: name, is_charge: false, after, within, undo })
}
