//! `[sagas.*]` and their steps.

use super::document::Reader;
use super::file::{self, Named, Text};
use super::payments::{Provider, Providers};
use super::services::Services;
use super::{ConfigError, SagaConfig, StepConfig};
use crate::saga::store::Definitions;
use crate::saga::{Definition, MOST_STEPS, Step, StepKind};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub const DEFAULT_STUCK_AFTER: Duration = Duration::from_secs(15 * 60);

pub fn read(
    reader: &mut Reader,
    services: &Services,
    providers: &Providers,
    sagas: &Named<file::Saga>,
) -> Result<BTreeMap<String, SagaConfig>, ConfigError> {
    let mut all = BTreeMap::new();
    for (key, saga) in sagas {
        let name = reader.key(key)?;
        if name == crate::message::RouteName::SOURCES {
            return Err(reader.error(key.span(), "this name is the desk's own. Give the saga another."));
        } else if !(1..=MOST_STEPS).contains(&saga.steps.len()) {
            let message = format!("a saga has 1 to {MOST_STEPS} steps. Write each as `[[sagas.{name}.steps]]`.");
            return Err(reader.error(key.span(), message));
        }
        let stuck_after = reader.duration("stuck_after", &saga.stuck_after)?.unwrap_or(DEFAULT_STUCK_AFTER);
        let mut definition = Definition::new(name.clone(), Vec::new());
        let mut steps = BTreeMap::new();
        for step in &saga.steps {
            let name = step_name(reader, &step.name, &definition)?;
            definition.steps.push(Step {
                name: name.clone(),
                kind: kind(reader, step, providers, &definition)?,
                forward_only: step.forward_only,
                stuck_after: reader.duration("stuck_after", &step.stuck_after)?.unwrap_or(stuck_after),
                holds_for: reader.duration("holds_for", &step.holds_for)?,
            });
            let keys = [("action", &step.action), ("undo", &step.undo), ("check", &step.check)];
            let addresses = services.addresses(reader, None, &keys)?;
            let provider = definition.steps.last().and_then(|step| providers.get(step.provider()?));
            let pacing =
                reader.pacing((&step.timeout, &step.attempts, &step.backoff), super::routes::usual_pacing(provider))?;
            steps.insert(name, StepConfig { addresses, pacing });
        }
        let definition_id =
            Definitions::id_of(&definition).map_err(|problem| reader.error(key.span(), problem.detail))?;
        all.insert(name, SagaConfig { definition: Arc::new(definition), definition_id, steps });
    }
    Ok(all)
}

fn step_name(reader: &mut Reader, text: &Text, earlier: &Definition) -> Result<String, ConfigError> {
    let name = reader.text(text)?;
    crate::problem::check_line("name", &name, 100)
        .map_err(|problem| reader.error(text.span(), format!("{problem} Give the step a short name.")))?;
    if earlier.steps.iter().any(|step| step.name == name) {
        return Err(reader.error(text.span(), format!("this saga has a step “{name}” already. Rename one of them.")));
    }
    Ok(name)
}

fn kind(
    reader: &mut Reader,
    step: &file::Step,
    providers: &Providers,
    earlier: &Definition,
) -> Result<StepKind, ConfigError> {
    let hold = step.hold.as_ref().filter(|hold| *hold.get_ref());
    if let Some(hold) = hold.filter(|_| step.payment.is_none()) {
        return Err(reader.error(hold.span(), "`hold` belongs on a step with `payment`. Move it there."));
    }
    let (text, captures) = match (&step.action, &step.payment, &step.capture) {
        (Some(_), None, None) => return Ok(StepKind::Call { has_undo: step.undo.is_some() }),
        (None, Some(provider), None) => (provider, None),
        (None, None, Some(hold)) => (hold, Some(captured_step(reader, hold, earlier)?)),
        _ => {
            return Err(
                reader.error(step.name.span(), "give this step exactly one of `action`, `payment` and `capture`.")
            );
        }
    };
    if let Some(undo) = &step.undo {
        return Err(
            reader.error(undo.span(), "a payment is undone by its provider's `refund` or `cancel`. Remove `undo`.")
        );
    }
    if let Some(holds_for) = &step.holds_for {
        return Err(
            reader.error(holds_for.span(), "a payment step that ran again would charge twice. Remove `holds_for`.")
        );
    }

    let provider = match captures.and_then(|hold| earlier.steps[hold].provider()) {
        Some(provider) => provider.to_owned(),
        None => reader.text(text)?,
    };
    let Some(Provider { addresses, hold_lasts, .. }) = providers.get(&provider) else {
        return Err(
            reader.error(text.span(), format!("there is no provider “{provider}”. Add `[payments.{provider}]`."))
        );
    };
    let needed = captures.map(|_| "capture").or(hold.map(|_| "cancel"));
    if let Some(key) = needed.filter(|key| !addresses.contains_key(key)) {
        return Err(
            reader.error(text.span(), format!("this step needs a `{key}` address. Add it to `[payments.{provider}]`."))
        );
    }
    Ok(match hold {
        Some(_) => StepKind::Hold { provider, lasts: *hold_lasts },
        None => StepKind::Charge { provider, can_cancel: addresses.contains_key("cancel"), captures },
    })
}

fn captured_step(reader: &mut Reader, text: &Text, earlier: &Definition) -> Result<usize, ConfigError> {
    let name = reader.text(text)?;
    let hold = earlier.steps.iter().position(|step| step.name == name && matches!(step.kind, StepKind::Hold { .. }));
    let message = || format!("“{name}” is not an uncaptured hold. Name an earlier step that has `hold = true`.");
    hold.filter(|hold| earlier.capture_of(*hold).is_none()).ok_or_else(|| reader.error(text.span(), message()))
}
