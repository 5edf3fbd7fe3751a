//! Looks for each kind of cause, and weighs what it finds in orders and money.

mod database;
mod dead_letters;
mod delivery;
mod trade;
mod waiting;

use crate::alert::store::StoredAlert;
use crate::alert::{AlertKind, Cause};
use crate::config::Rule;
use crate::db::Connection;
use crate::money::{Currency, Money, Totals};
use crate::order::OrderId;
use crate::{DateTime, Desk, Result};
use std::collections::HashSet;

/// The most orders that are weighed for one cause.
const MOST_ORDERS: usize = 10_000;
const ONE_TOO_MANY: i32 = MOST_ORDERS as i32 + 1;

pub struct Watch<'a> {
    pub desk: &'a Desk,
    pub open: &'a [StoredAlert],
    pub now: DateTime,
    /// The routes whose trouble has a known cause, so that their symptoms need no alert of their own.
    pub explained: HashSet<String>,
}

pub struct Found {
    pub subject: String,
    pub cause: Cause,
    pub orders: Vec<OrderId>,
    /// It keeps an alert open, and raises none.
    pub is_explained: bool,
}

#[derive(Default)]
struct Finding {
    subject: String,
    headline: String,
    since: DateTime,
    grew_at: Option<DateTime>,
    /// What the rule's `at_least` is held against.
    count: i64,
    orders: Vec<OrderId>,
    stake: Stake,
    path: String,
    is_explained: bool,
}

#[derive(Default)]
enum Stake {
    #[default]
    Totals,
    /// For these types of message.
    Waiting(Vec<String>),
    Owed,
    Pending,
    Requested,
}

impl Watch<'_> {
    pub async fn look(&mut self, kind: AlertKind, rule: &Rule) -> Result<Vec<Found>> {
        let (db, before) = (&mut *self.desk.db.read().await?, self.now - rule.after);
        let mut findings = match kind {
            AlertKind::DestinationDown => self.outages(db, before, rule).await?,
            AlertKind::SourceStale => self.stale_sources(db, before).await?,
            AlertKind::UndosFailing => self.dead_letters(db, before, true).await?,
            AlertKind::DeadLetters => self.dead_letters(db, before, false).await?,
            AlertKind::OutboxBacklog => self.backlogs(db, before, rule).await?,
            AlertKind::StuckSagas => self.stuck_sagas(db, before).await?,
            AlertKind::PaymentsPending => self.pending_payments(db, before).await?,
            AlertKind::Refusals => self.refusals(db, rule).await?,
            AlertKind::NoOrders => self.silence(db, before).await?,
            AlertKind::Differences | AlertKind::CasesWaiting | AlertKind::Questions => {
                waiting::cases(db, kind, before).await?
            }
            AlertKind::RequestsWaiting => waiting::requests(db, before).await?,
            AlertKind::OldTransaction => database::old_transaction(db, before, self.now).await?,
            AlertKind::Test => Vec::new(),
        };
        let mut found = Vec::new();
        findings.retain(|finding| finding.count >= rule.at_least);
        for finding in findings {
            found.push(finding.weighed(db, rule).await?);
        }
        Ok(found)
    }
}

impl Finding {
    async fn weighed(self, db: &mut Connection, rule: &Rule) -> Result<Found> {
        let Self { subject, headline, since, grew_at, mut orders, stake, path, is_explained, .. } = self;
        let is_capped = orders.len() > MOST_ORDERS;
        orders.sort();
        orders.dedup();
        orders.truncate(MOST_ORDERS);
        let (money, money_is) = money(db, &orders, stake).await?;
        let (count, severity, runbook) = (orders.len() as i64, rule.severity, rule.runbook.clone());
        let cause =
            Cause { headline, since, grew_at, severity, orders: count, is_capped, money, money_is, path, runbook };
        Ok(Found { subject, cause, orders, is_explained })
    }
}

/// Where the payments show none of what is at stake, the orders' totals stand for it.
async fn money(db: &mut Connection, orders: &[OrderId], stake: Stake) -> Result<(Totals, String)> {
    let query = sqlx::query!(
        r#"select currency as "currency!: Currency", sum(total)::bigint as "total!", sum(kept)::bigint as "kept!",
                  sum(owed)::bigint as "owed!", sum(pending)::bigint as "pending!", sum(asked)::bigint as "asked!"
           from (select currency, amount, 0, 0, 0, 0 from sagadesk.orders where id = any($1) and amount is not null
                 union all
                 select currency, 0, 0, 0, 0, amount from sagadesk.requests where order_id = any($1) and state = 'requested'
                 union all
                 select currency, 0,
                        case when state <> 'succeeded' or kind = 'hold' then 0 when kind = 'charge' then amount else -amount end,
                        owed, case when state in ('pending', 'unknown') and kind <> 'dispute' then amount else 0 end, 0
                 from sagadesk.payments where order_id = any($1)) parts (currency, total, kept, owed, pending, asked)
           group by 1"#,
        orders as _,
    );
    let rows = query.fetch_all(db).await?;
    let sum = |stake: &Stake| {
        Totals::from_iter(rows.iter().map(|row| {
            let amount = match stake {
                Stake::Totals => row.total,
                Stake::Waiting(_) => row.kept.max(0),
                Stake::Owed => row.owed,
                Stake::Pending => row.pending,
                Stake::Requested => row.asked,
            };
            Money { amount, currency: row.currency }
        }))
    };
    let stake = if sum(&stake).is_empty() { Stake::Totals } else { stake };
    let money_is = match &stake {
        Stake::Totals => "in all".to_owned(),
        Stake::Waiting(types) => format!("charged and waiting for {}", named(types)),
        Stake::Owed => "owed to customers".to_owned(),
        Stake::Pending => "not settled".to_owned(),
        Stake::Requested => "requested".to_owned(),
    };
    Ok((sum(&stake), money_is))
}

/// The first few.
fn named(types: &[String]) -> String {
    let types = std::collections::BTreeSet::from_iter(types);
    let first = types.iter().take(3).map(|name| format!("“{}”", crate::words::shortened(name, 60)));
    crate::words::listed(first.chain((types.len() > 3).then(|| "others".to_owned())))
}

fn path(list: &str, filter: &[(&str, &str)]) -> String {
    format!("/{list}?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(filter).finish())
}
