//! Finds the order of a caller who remembers only when they bought, for about how much, and with which card.

use super::Snapshot;
use crate::access::{Caller, Permission};
use crate::engine::Desk;
use crate::listing::{self, Filter, Page};
use crate::money::Currency;
use crate::money::figure::Figure;
use crate::order::OrderId;
use crate::view::{Hit, Matched, Sought};
use crate::{Problem, Result};
use chrono::{Days, NaiveDate};

const MOST_CANDIDATES: i64 = 2000;
const MOST_HITS: usize = 200;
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
    if total.is_none() && card.is_none() {
        return Err(Problem::invalid("total", "Give the rough total, the card's last four digits, or both."));
    }
    let query = sqlx::query!(
        r#"select id as "id!: OrderId", placed_at as "placed_at!", amount, currency as "currency: Currency"
           from (select * from sagadesk.orders where $4::text is null and placed_at >= $1 and placed_at < $2
                 union all
                 select * from sagadesk.orders where id = any(array(
                     select order_id from sagadesk.payments where card_last4 = $4 and created_at >= $1 and created_at < $2))
                ) placed, lateral (
               select least(abs(amount * 1e4::float8 - $3), abs(amount * 100::float8 - $3), abs(amount * 10::float8 - $3),
                            abs(amount - $3)) as distance) nearest
           where $3::float8 is null or distance <= $3 / 10 order by distance, placed_at limit $5"#,
        from,
        to,
        total.map(|(_, amount)| amount as f64),
        card,
        MOST_CANDIDATES,
    );
    let ranked = query.fetch_all(&mut *at.db).await?.into_iter().filter_map(|row| {
        let distance = total.map_or(Some(0), |(figure, asked)| {
            let currency = row.currency.filter(|currency| figure.check_currency(*currency).is_ok())?;
            let own = row.amount?.checked_mul(10_i64.pow(DECIMALS.saturating_sub(currency.decimals()).into()))?;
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
