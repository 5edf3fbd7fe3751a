//! Finds the order of a caller who remembers only when they bought, for about how much, and with which card.

use super::Snapshot;
use crate::access::{Caller, Permission};
use crate::db::{Connection, column};
use crate::listing::{self, Filter, Page};
use crate::money::Currency;
use crate::money::figure::Figure;
use crate::order::OrderId;
use crate::view::{Hit, Matched, Sought};
use crate::{DateTime, Desk, Problem, Result};
use chrono::{Days, NaiveDate};
use std::ops::Range;

const MOST_HITS: usize = 50;
/// Enough for every currency.
const DECIMALS: u16 = 4;

/// From the day before to the day after, and within a tenth of the total. The nearest come first.
pub(super) async fn purchases(desk: &Desk, caller: &Caller, purchase: &Sought, filter: &Filter) -> Result<Page<Hit>> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let day = listing::text("day", &purchase.day)?.and_then(|day| day.trim().parse::<NaiveDate>().ok());
    let start = |day: Option<NaiveDate>| caller.zone.start_of(day?).filter(listing::is_plausible);
    let span =
        day.and_then(|day| start(day.checked_sub_days(Days::new(1))).zip(start(day.checked_add_days(Days::new(2)))));
    let (from, to) = span.ok_or_else(|| Problem::invalid("day", "`day` must be a day such as 2027-01-31."))?;
    let total = listing::text("total", &purchase.total)?.map(total).transpose()?;
    let card = listing::text("card", &purchase.card)?.map(card).transpose()?;
    let candidates = match (card, total) {
        (Some(card), _) => with_card(&mut at.db, from..to, &card).await?,
        (None, Some(total)) => near_total(&mut at.db, from..to, total).await?,
        (None, None) => {
            return Err(Problem::invalid("total", "Give the rough total, the card's last four digits, or both."));
        }
    };
    let ranked = candidates.into_iter().filter_map(|row| {
        let distance = total.map_or(Some(0), |(figure, asked)| {
            let currency = row.currency.filter(|currency| figure.check_currency(*currency).is_ok())?;
            let own = row.amount?.checked_mul(minor_unit(currency))?;
            Some((own - asked).abs()).filter(|distance| *distance <= asked / 10)
        })?;
        Some((distance, Some(caller.zone.local(row.placed_at).date()) != day, row.placed_at, row.id))
    });
    let mut ranked = Vec::from_iter(ranked);
    ranked.sort();
    let Page { items, next } = filter.page_of_all(ranked.into_iter().take(MOST_HITS).map(|(.., id)| id).collect())?;
    let hits = at.order_views(&items).await?.into_iter().map(|order| Hit {
        order,
        matched: Matched::Purchase,
        message_id: None,
    });
    Ok(Page { items: hits.collect(), next })
}

struct Candidate {
    id: OrderId,
    placed_at: DateTime,
    amount: Option<i64>,
    currency: Option<Currency>,
}

fn minor_unit(currency: Currency) -> i64 {
    10_i64.pow(DECIMALS.saturating_sub(currency.decimals()).into())
}

async fn with_card(db: &mut Connection, span: Range<DateTime>, card: &str) -> Result<Vec<Candidate>> {
    let query = sqlx::query_as!(
        Candidate,
        r#"select id as "id: _", placed_at, amount, currency as "currency: _" from sagadesk.orders where id = any(array(
               select order_id from sagadesk.payments where card_last4 = $3 and created_at >= $1 and created_at < $2))"#,
        span.start,
        span.end,
        card,
    );
    Ok(query.fetch_all(db).await?)
}

/// The nearest above and below it, for each day and currency, so that a busy day costs no more than a quiet one.
async fn near_total(db: &mut Connection, span: Range<DateTime>, total: (Figure<'_>, i64)) -> Result<Vec<Candidate>> {
    let query = sqlx::query!(
        r#"with recursive seen (day, code) as (
               select generate_series(date_bin('1 day', $1::timestamptz, 'epoch'), $2, '24 hours'), ''
               union all
               select day, currency from seen, lateral (
                   select currency from sagadesk.orders where date_bin('1 day', placed_at, 'epoch') = day and currency > code
                   order by currency limit 1) next)
           select day as "day!", code as "currency!: Currency" from seen where code <> ''"#,
        span.start,
        span.end,
    );
    let ((figure, asked), mut shelves) = (total, query.fetch_all(&mut *db).await?);
    shelves.retain(|shelf| figure.check_currency(shelf.currency).is_ok());
    let query = sqlx::query_as!(
        Candidate,
        r#"with placed as not materialized (
               select id, placed_at, amount, currency, date_bin('1 day', placed_at, 'epoch') as day from sagadesk.orders
               where placed_at >= $1 and placed_at < $2)
           select id as "id!: _", placed_at as "placed_at!", amount, currency as "currency: _"
           from unnest($3::timestamptz[], $4::text[], $5::bigint[]) as shelf (own_day, code, asked), lateral (
               (select * from placed where day = own_day and currency = code and amount > asked
                                       and amount <= asked + asked / 10 + 2 order by amount, placed_at limit $6)
               union all
               (select * from placed where day = own_day and currency = code and amount <= asked
                                       and amount >= asked - asked / 10 - 1 order by amount desc, placed_at desc limit $6)) near"#,
        span.start,
        span.end,
        column(&shelves, |shelf| shelf.day) as _,
        column(&shelves, |shelf| shelf.currency) as _,
        column(&shelves, |shelf| asked / minor_unit(shelf.currency)) as _,
        MOST_HITS as i64,
    );
    Ok(query.fetch_all(db).await?)
}

fn total(typed: &str) -> Result<(Figure<'_>, i64)> {
    let read = || {
        let first = typed.split_whitespace().next()?.to_lowercase();
        let hedge = ["about", "around", "roughly", "approx.", "approx", "ca."].iter().find(|word| **word == first);
        let rest = typed.trim().get(hedge.map_or(0, |word| word.len())..)?;
        let figure = Figure::parse(rest.trim_start_matches(['~', ' '])).ok().filter(|figure| !figure.is_negative)?;
        // A rough amount has no third decimal, so such a mark groups thousands.
        let mark = figure.mark(2).unwrap_or_else(|mark| mark.other());
        Some((figure, figure.minor_units(mark, DECIMALS).ok()?))
    };
    read().ok_or_else(|| Problem::invalid("total", format!("“{typed}” is not an amount. Type it like 49.90.")))
}

fn card(typed: &str) -> Result<String> {
    let digits = String::from_iter(typed.chars().filter(char::is_ascii_digit));
    let wrong = || Problem::invalid("card", "Type only the card's last four digits.");
    crate::payment::is_last4(&digits).then_some(digits).ok_or_else(wrong)
}
