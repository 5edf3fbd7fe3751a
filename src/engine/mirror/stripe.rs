//! Gives attached orders their money from Stripe itself, by the order id in each intent's metadata.

use crate::config::Config;
use crate::engine::ledgers::books::{Books, is_charged_here};
use crate::engine::work::Work;
use crate::order::{self, OrderId};
use crate::payment::{CLOCK_SLACK, Observation};
use crate::personal::Personal;
use crate::saga::Ledger;
use crate::saga::rules::Listed;
use crate::source::states::Paying;
use crate::source::{Kind, progress};
use crate::stripe::{Account, Fault, Intent, Refund, Window};
use crate::timeline::Mirrored;
use crate::{DateTime, Desk, Problem, Result};
use chrono::TimeDelta;
use std::time::Duration;

pub const QUERY_NAME: &str = "payment intents";
const GAP: Duration = Duration::from_secs(2);
/// An intent may be paid, or its order mirrored, a while after it was made. Every so many turns the list is read
/// again this far back. Webhooks and reconciliation find what is later still.
const REACHES: [(u32, TimeDelta); 2] = [(150, TimeDelta::hours(1)), (1, TimeDelta::minutes(1))];

pub async fn run(desk: &Desk, provider: &str) -> Result<()> {
    let (mut db, fingerprint) = (desk.db.write().await?, fingerprint(&desk.config.load()));
    let mut own =
        progress::register(&mut db, (provider, QUERY_NAME, Kind::Payments), fingerprint, desk.clock.now()).await?;
    db.commit().await?;
    for turn in 0_u32.. {
        let (config, now) = (desk.config.load_full(), desk.clock.now());
        let all = progress::all(&mut *desk.db.read().await?).await?;
        let are_orders_in = config.sources.values().all(|source| {
            let known = |name: &str| all.iter().find(|query| query.source == source.name && query.name == name);
            source.queries.iter().all(|query| known(&query.name).is_some_and(|own| own.is_imported || own.is_absent))
        });
        if let Some(account) = config.stripe(provider).filter(|_| are_orders_in || own.is_imported) {
            let reach =
                REACHES.iter().find(|(every, _)| turn % every == 0).map_or(TimeDelta::zero(), |(_, reach)| *reach);
            let from = own.read_at.filter(|_| own.is_imported).map_or(DateTime::UNIX_EPOCH, |last| last - reach);
            match mirror_window(desk, provider, account, Window { from, to: now + CLOCK_SLACK }).await {
                Ok(()) => (own.is_imported, own.read_at, own.problem) = (true, Some(now), None),
                Err(problem) => own.problem = Some(Personal::new(problem.detail)),
            }
        }
        own.tried_at = now;
        let mut db = desk.db.write().await?;
        progress::save(&mut db, &own).await?;
        db.commit().await?;
        tokio::time::sleep(GAP).await;
    }
    Ok(())
}

/// A new or changed query may bring orders whose intents were passed over.
fn fingerprint(config: &Config) -> i64 {
    let queries =
        config.sources.values().flat_map(|source| source.queries.iter().map(|query| source.fingerprint(query)));
    queries.fold(1, i64::wrapping_add)
}

fn unanswered(fault: Fault) -> Problem {
    Problem::wrong_state(format!("Stripe did not give its payments: {}", fault.cause()))
}

/// The intents made in the window, and those with a refund made in it.
pub async fn mirror_window(desk: &Desk, provider: &str, account: &Account, window: Window) -> Result<()> {
    let mut after = None;
    loop {
        let (intents, next) = account.page::<Intent>(&window.filter(), after.as_deref()).await.map_err(unanswered)?;
        mirror_intents(desk, provider, account, &intents).await?;
        after = next;
        if after.is_none() {
            break;
        }
    }
    loop {
        let (refunds, next) = account.page::<Refund>(&window.filter(), after.as_deref()).await.map_err(unanswered)?;
        let outside = refunds.iter().filter(|refund| refund.metadata.message().is_none());
        let mut work = Work::begin(desk).await?;
        let seen = Vec::from_iter(outside.map(Refund::observation));
        let references =
            Vec::from_iter(seen.iter().flat_map(|seen| seen.charge_reference.iter().chain([&seen.reference])).cloned());
        let owners = crate::payment::store::owners(&mut work.db, provider, &references).await?;
        drop(work);
        // The list may be older than a webhook, so it only says where to look.
        for refund in seen.iter().filter(|refund| !owners.contains_key(&(refund.reference.clone(), true))) {
            if let Some(intent) =
                refund.charge_reference.as_ref().filter(|intent| owners.contains_key(&((*intent).clone(), false)))
            {
                mirror_intents(desk, provider, account, &[account.intent(intent).await.map_err(unanswered)?]).await?;
            }
        }
        after = next;
        if after.is_none() {
            return Ok(());
        }
    }
}

/// Those that the desk did not make, for orders that it knows from a source and takes no payment for itself.
pub async fn mirror_intents(desk: &Desk, provider: &str, account: &Account, intents: &[Intent]) -> Result<()> {
    let outside = intents.iter().filter(|intent| intent.metadata.message().is_none());
    let named = Vec::from_iter(
        outside.filter_map(|intent| Some((intent, OrderId::from_source(&intent.metadata.order_id()?).ok()?))),
    );
    let ids = Vec::from_iter(named.iter().map(|(_, order)| order.clone()));
    let orders = order::store::find(&mut *desk.db.read().await?, &ids).await?;
    let mut stories = Vec::new();
    for (intent, order) in named {
        if let Some(source) = orders.iter().find(|known| known.id == order).and_then(|known| known.source.clone()) {
            stories.push((intent, order, source, account.story(intent, false).await.map_err(unanswered)?));
        }
    }
    if stories.is_empty() {
        return Ok(());
    }
    let mut work = Work::begin(desk).await?;
    progress::take_turn(&mut work.db, None, None).await?;
    let references = Vec::from_iter(stories.iter().map(|(intent, ..)| intent.id.clone()));
    let mut books = Books::open(&mut work, provider, &ids, &references).await?;
    for (intent, order, source, story) in stories {
        let is_taken = books.of_order(&work, &order).iter().any(|saga| is_charged_here(saga));
        let saga = match (books.owner(&intent.id, false), first_word(intent, &story)) {
            (Some(saga), _) if work.loaded.sagas.get(&saga).is_some_and(|stored| stored.saga.ledger().is_some()) => {
                saga
            }
            (None, Some(charge)) if !is_taken => match books.adopt_heard(&mut work, &order, &charge, &source).await? {
                Some(saga) => saga,
                None => {
                    let (ledger, at) = (Ledger { source, ..Ledger::default() }, charge.particulars.made_at);
                    let event = Mirrored { source: provider.to_owned(), at, ..Mirrored::default() };
                    let saga = books.add(&mut work, &order, ledger, charge, event).await?;
                    books.store_new(&mut work).await?;
                    saga
                }
            },
            _ => continue,
        };
        work.observe(saga, &story, None).await?;
    }
    work.commit().await
}

/// `None` for an intent that nobody has paid.
fn first_word(intent: &Intent, story: &[Observation]) -> Option<Listed> {
    let state = match intent.status.as_str() {
        "succeeded" => Paying::Succeeded,
        "requires_capture" => Paying::Held,
        "processing" => Paying::Pending,
        _ => return None,
    };
    let taking = story.iter().rfind(|seen| !seen.kind.returns_money())?;
    Some(Listed {
        reference: Some(intent.id.clone()),
        particulars: taking.particulars.clone(),
        ..Listed::of(state, taking.money)
    })
}
