//! Where the unfinished sagas stand.

use super::Snapshot;
use super::memo::Sharing;
use crate::access::{Caller, Permission};
use crate::listing::{Filter, Page};
use crate::money::{Currency, Money};
use crate::saga::{Definition, Direction, StepKind};
use crate::view::{SagaType, Stand, StepStand, StuckStep};
use crate::{Desk, Result};
use std::collections::BTreeMap;

pub async fn saga_types(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<SagaType>> {
    filter.page_of_all(desk.shared_reads.saga_types.get((desk, caller), Sharing::Sum, (), all_types).await?)
}

pub async fn stuck_steps(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<StuckStep>> {
    filter.page_of_all(desk.shared_reads.stuck_steps.get((desk, caller), Sharing::Sum, (), all_stuck).await?)
}

async fn all_types(desk: Desk, caller: Caller) -> Result<Vec<SagaType>> {
    let mut at = Snapshot::take(&desk, &caller, Permission::Read).await?;
    let rows = sqlx::query!(
        r#"with unfinished as not materialized (
               select * from sagadesk.sagas where state not in ('completed', 'compensated', 'resolved'))
           select name as "name!", step as "step!", coalesce(sum(sagas) filter (where not is_stuck), 0)::bigint as "under_way!",
                  coalesce(sum(sagas) filter (where is_stuck), 0)::bigint as "stuck!"
           -- Those that are filed are counted in their index alone.
           from (select name, substr(filed_under, length(sagadesk.step_label('')) + 1), state = 'needs_attention', count(*)
                 from unfinished where filed_under > sagadesk.step_label('') group by name, filed_under, state
                 union all
                 select name, at_step, state = 'needs_attention', count(*)
                 from unfinished where filed_under = '' and at_step is not null group by name, at_step, state
                ) counted (name, step, is_stuck, sagas)
           group by 1, 2"#
    );
    let config = desk.config.load_full();
    let mut stands = BTreeMap::from_iter(config.definitions().map(|own| (own.name.clone(), BTreeMap::new())));
    for row in rows.fetch_all(&mut *at.db).await? {
        let stand = Stand { step: row.step.clone(), under_way: row.under_way, stuck: row.stuck };
        stands.entry(row.name).or_default().insert(row.step, stand);
    }
    let types = stands.into_iter().map(|(name, stands)| SagaType {
        steps: diagram(config.definitions().find(|own| own.name == name), stands),
        id: name,
    });
    Ok(types.collect())
}

fn diagram(definition: Option<&Definition>, mut stands: BTreeMap<String, Stand>) -> Vec<StepStand> {
    let mut take = |step: String| stands.remove(&step).unwrap_or(Stand { step, ..Stand::default() });
    let mut drawn = Vec::from_iter(definition.iter().flat_map(|own| &own.steps).map(|step| StepStand {
        action: take(step.message_type(Direction::Action)),
        undo: (step.kind != StepKind::Call { has_undo: false }).then(|| take(step.message_type(Direction::Undo))),
        forward_only: step.forward_only,
        is_configured: true,
    }));
    drawn.extend(definition.iter().flat_map(|own| &own.flow).flat_map(|flow| &flow.steps).map(|step| StepStand {
        action: take(step.event.clone()),
        undo: step.undo.as_ref().map(|undo| take(undo.event.clone())),
        forward_only: false,
        is_configured: true,
    }));
    let other = |action| StepStand { action, undo: None, forward_only: false, is_configured: false };
    drawn.extend(stands.into_values().map(other));
    drawn
}

/// Most sagas first.
async fn all_stuck(desk: Desk, caller: Caller) -> Result<Vec<StuckStep>> {
    let mut at = Snapshot::take(&desk, &caller, Permission::Read).await?;
    let rows = sqlx::query!(
        r#"select name, at_step, coalesce(own.currency, orders.currency) as "currency: Currency",
                  sum(sagas)::bigint as "sagas!", sum(coalesce(own.amount, orders.amount))::bigint as amount,
                  min(since) as "since!"
           from (select distinct on (name, at_step, order_id) name, at_step, order_id, currency, amount,
                        count(*) over alike as sagas, min(state_since) over alike as since
                 from sagadesk.sagas where state = 'needs_attention'
                   and not (select * from sagadesk.has_open_dead_letter(order_id))
                 window alike as (partition by name, at_step, order_id)
                 order by name, at_step, order_id, amount desc nulls last) own
           left join lateral (
               select currency, amount from sagadesk.orders where id = order_id and own.amount is null limit 1) orders on true
           group by 1, 2, 3 order by 1, 2, 3"#
    );
    let rows = rows.fetch_all(&mut *at.db).await?;
    let alike = rows.chunk_by(|one, next| (&one.name, &one.at_step) == (&next.name, &next.at_step));
    let mut steps = Vec::from_iter(alike.map(|rows| StuckStep {
        saga: rows[0].name.clone(),
        step: rows[0].at_step.clone(),
        sagas: rows.iter().map(|row| row.sagas).sum(),
        worth: rows.iter().filter_map(|row| Money::from_columns(row.amount, row.currency)).collect(),
        since: rows.iter().fold(rows[0].since, |earliest, row| earliest.min(row.since)),
    }));
    steps.sort_by_key(|step| std::cmp::Reverse(step.sagas));
    Ok(steps)
}
