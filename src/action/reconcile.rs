//! Starts a reconciliation. It goes on in the background, so unlike other actions it has no offer to confirm.

use crate::access::{Caller, Permission, Verb};
use crate::audit::store::{self as audit, NewRecord};
use crate::engine::reconcile::{Material, OVERLAP};
use crate::engine::{Picking, Upload};
use crate::listing::Filter;
use crate::reconciliation::store::{self, NewRun};
use crate::reconciliation::{RunId, RunSource};
use crate::statement::{Columns, Layout};
use crate::{Desk, Problem, Result, words};

/// What a person has asked for. An empty text is no text.
#[derive(Default, serde::Deserialize, utoipa::ToSchema, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct Wanted {
    /// Its name in the config. It can be left out where only one could be meant.
    pub provider: Option<String>,
    /// A day in the caller's time zone, or an RFC 3339 time.
    pub from: Option<String>,
    /// Up to the end of this day, or up to this time.
    pub to: Option<String>,
}

pub struct Statement {
    pub name: String,
    pub upload: Upload,
    pub picking: Picking,
}

/// With no file, the provider is asked, by default for the last three days.
pub async fn start(desk: &Desk, caller: &Caller, wanted: Wanted, mut file: Option<Statement>) -> Result<RunId> {
    caller.require(Permission::Reconcile)?;
    let provider = provider(desk, wanted.provider.filter(|name| !name.is_empty()), file.as_mut()).await?;
    let now = desk.clock.now();
    let (mut from, mut to) = Filter { from: wanted.from, to: wanted.to, ..Filter::default() }.period(&caller.zone)?;
    to = to.map(|to| to.min(now));
    if file.is_none() {
        from = from.or(Some(*to.get_or_insert(now) - OVERLAP));
    }
    if from.is_some_and(|from| from >= to.unwrap_or(now)) {
        return Err(Problem::invalid("from", "`from` must be before `to`, and in the past."));
    }
    let file_name = file.as_ref().map(|file| words::shortened(&words::one_line(&file.name), 200));
    let source = if file.is_some() { RunSource::File } else { RunSource::Provider };
    let run = NewRun { provider, source, file_name, from, to, by: Some(caller.name.clone()) };

    let mut db = desk.db.write().await?;
    let id = store::insert(&mut db, &run, now).await?;
    let against = run.file_name.as_ref().map_or("its own record".to_owned(), |name| format!("the file “{name}”"));
    record(&mut db, caller, id, &format!("Began to reconcile {} against {against}", run.provider), now).await?;
    db.commit().await?;
    let material = file.map_or(Material::Provider, |file| Material::File(Box::new(file.upload), file.picking));
    desk.set_off_reconciliation(id, run, material);
    Ok(id)
}

/// They are remembered for the provider's later files with the same headers, once this one has been read.
pub async fn pick_columns(desk: &Desk, caller: &Caller, id: &str, columns: Columns) -> Result<RunId> {
    caller.require(Permission::Reconcile)?;
    let (mut db, now) = (desk.db.write().await?, desk.clock.now());
    let waiting = store::get(&mut db, id.parse()?).await?;
    if !store::resume(&mut db, waiting.id, now).await? {
        return Err(Problem::wrong_state("This reconciliation is not waiting for columns."));
    }
    record(&mut db, caller, waiting.id, &format!("Picked the columns for reconciliation {id}"), now).await?;
    db.commit().await?;
    let crate::reconciliation::Run { id, provider, source, file_name, from, to, started_by: by, .. } = waiting;
    desk.set_off_reconciliation(id, NewRun { provider, source, file_name, from, to, by }, Material::KeptFile(columns));
    Ok(id)
}

async fn record(
    db: &mut crate::db::Connection,
    by: &Caller,
    id: RunId,
    summary: &str,
    now: crate::DateTime,
) -> Result<()> {
    audit::append(db, &[NewRecord::plain(&by.name, Verb::Reconcile, id, summary)], now).await
}

async fn provider(desk: &Desk, named: Option<String>, file: Option<&mut Statement>) -> Result<String> {
    let mut known = crate::standing::providers::all(desk, &mut *desk.db.read().await?).await?;
    let config = desk.config.load_full();
    match file {
        None => known.retain(|provider| provider.reconciled_every_seconds.is_some()),
        Some(file) if named.is_none() => {
            let layout = file.upload.survey().await?.recognised;
            let is_stripe = |provider: &crate::reconciliation::ProviderView| config.stripe(&provider.id).is_some();
            if layout.is_some_and(|layout| layout != Layout::Plain) && known.iter().any(is_stripe) {
                known.retain(is_stripe);
            }
        }
        Some(_) => {}
    }
    let names: Vec<_> = known.into_iter().map(|provider| provider.id).collect();
    match (named, &names[..]) {
        (Some(name), _) if names.contains(&name) => Ok(name),
        (None, [only]) => Ok(only.clone()),
        (_, []) => Err(Problem::invalid("provider", "The config has no provider that can be reconciled in this way.")),
        _ => Err(Problem::invalid("provider", format!("Say which provider is meant: {}.", names.join(" or ")))),
    }
}
