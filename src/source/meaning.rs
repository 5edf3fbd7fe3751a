//! What a source's row says, in our terms.

use super::clues::{Clue, ClueKind};
use super::column::Column::{self, *};
use super::reader::Row;
use super::states::State as Standing;
use super::{Key, Kind, Query, Source};
use crate::DateTime;
use crate::message::is_traceparent;
use crate::money::{MOST_MINOR_UNITS, Money};
use crate::payload::{Fields, readable};
use crate::personal::{Personal, Sight};
use crate::time::spellings;
use crate::words::shortened;
use std::sync::Arc;

const MOST_LABEL_CHARACTERS: usize = 200;

#[derive(Clone)]
pub struct Seen {
    pub key: Key,
    pub digest: i64,
    pub state: Standing,
    pub their_state: Option<String>,
    pub order_id: Option<crate::order::OrderId>,
    pub message_id: Option<String>,
    pub clues: Vec<Clue>,
    pub trace_id: Option<String>,
    pub created_at: Option<DateTime>,
    pub updated_at: Option<DateTime>,
    pub due_at: Option<DateTime>,
    pub attempts: Option<i32>,
    pub money: Option<Money>,
    pub refunded: Option<i64>,
    pub is_refund: bool,
    /// What could not be understood. The rest of the row still counts.
    pub problem: Option<String>,
    row: Arc<Row>,
}

impl Seen {
    pub fn of(source: &Source, query: &Query, row: Row) -> Self {
        let fields = Fields::of(row.payload.as_ref().map_or(&[], |payload| payload.bytes()));
        let (envelope, mut problem) = (fields.envelope(), None);
        let mut noting = |why: String| _ = problem.get_or_insert(format!("Row {}: {why}.", row.key));

        let their_state = label(&row, State);
        let state = standing(query, &row, their_state.as_deref(), &mut noting);
        let named_order = match row.get(OrderId) {
            Some(id) => Some(id.to_owned()),
            None if query.kind == Kind::Orders => Some(row.key.id().to_owned()),
            None if query.order_id.is_empty() => fields.usual_order_id(),
            None => query.order_id.iter().find_map(|pointer| fields.text_at(pointer)),
        };
        let named_order =
            named_order.filter(|id| !id.trim().is_empty()).map(|id| crate::order::OrderId::from_source(&id));
        let order_id = named_order
            .and_then(|id| id.map_err(|why: crate::Problem| noting(why.detail.trim_end_matches('.').to_owned())).ok());
        let (money, refunded) = money(&row).map_err(&mut noting).unwrap_or_default();
        let is_refund =
            if query.kind == Kind::Payments { is_refund(&row).map_err(&mut noting).ok() } else { Some(false) };
        let (money, is_refund) = (money.filter(|_| is_refund.is_some()), is_refund == Some(true));

        let is_unique_everywhere = |id: &&str| row.key.scope().is_none() || id.len() >= 32;
        let own_uuid = Some(row.key.id()).filter(is_unique_everywhere).filter(|id| uuid::Uuid::try_parse(id).is_ok());
        let message_id = label(&row, MessageId).or(own_uuid.filter(|_| query.kind.is_of_messages()).map(str::to_owned));
        let trace = label(&row, TraceId).or(envelope.traceparent.clone()).map(|trace| trace.to_lowercase());
        let trace_id = trace.map(|trace| {
            crate::message::trace_id_in(&trace).filter(|_| is_traceparent(&trace)).unwrap_or(&trace).to_owned()
        });
        let clues = clues(source, query, &row, &envelope, [message_id.as_deref(), trace_id.as_deref()], is_refund);
        let time = |column| spellings::parse(row.get(column)?, source.time_zone);
        let created_at = time(CreatedAt).or(envelope.sent_at);

        Self {
            key: row.key.clone(),
            digest: row.digest,
            state,
            their_state,
            order_id,
            message_id,
            clues,
            trace_id,
            created_at,
            updated_at: time(UpdatedAt),
            due_at: time(DueAt),
            attempts: row.get(Attempts).and_then(|attempts| attempts.parse().ok()),
            money,
            refunded,
            is_refund,
            problem,
            row: Arc::new(row),
        }
    }

    pub fn label(&self, column: Column) -> Option<String> {
        label(&self.row, column)
    }

    /// It can be an email address, a phone number, or a URL with a secret in it.
    pub fn destination(&self) -> Option<String> {
        let mut text = self.label(Destination)?;
        if let Ok(url) = url::Url::parse(&text)
            && let Some(host) = url.host_str()
        {
            text =
                format!("{}://{host}{}", url.scheme(), if url.scheme().starts_with("http") { "" } else { url.path() });
        }
        Some(Personal::new(text).show(Sight::Masked).to_string())
    }

    pub fn personal(&self, column: Column) -> Option<Personal> {
        match column {
            Payload => self.row.payload.clone(),
            Error => {
                self.row.get(Error).map(|text| Personal::new(readable(text.as_bytes()).unwrap_or(text.to_owned())))
            }
            _ => self.row.get(column).map(|text| Personal::new(text.to_owned())),
        }
    }

    /// Of the parts whose change is worth a timeline entry.
    pub fn mark(&self) -> i64 {
        let parts = [State, Step, Attempts, Error].map(|column| self.row.get(column).unwrap_or_default());
        crate::db::digest(parts.join("\0"))
    }
}

/// One short line.
fn standing(query: &Query, row: &Row, their_state: Option<&str>, noting: &mut impl FnMut(String)) -> Standing {
    match their_state {
        Some(name) => query.state_named(name).unwrap_or_else(|| {
            // Most of a saga's states are its own words for being under way.
            if query.kind != Kind::Sagas {
                noting(format!("the state “{name}” is not in `states`"));
            }
            Standing::unclear(query.kind)
        }),
        None if row.has(State) => Standing::unclear(query.kind),
        None => row
            .get(IsOpen)
            .map_or(Standing::implied(query.kind), |is_open| Standing::by_being_open(query.kind, is_open == "true")),
    }
}

fn clues(
    source: &Source,
    query: &Query,
    row: &Row,
    envelope: &crate::payload::Envelope,
    [message_id, trace_id]: [Option<&str>; 2],
    is_refund: bool,
) -> Vec<Clue> {
    // A serial number says nothing outside its table.
    let saga_id = Some(row.key.id()).filter(|id| query.kind == Kind::Sagas && id.parse::<u64>().is_err());
    let named = [
        (ClueKind::MessageId, message_id),
        (ClueKind::MessageId, row.get(CausedBy)),
        (ClueKind::CorrelationId, saga_id),
        (ClueKind::CorrelationId, envelope.saga_id.as_deref()),
        (ClueKind::CorrelationId, row.get(CorrelationId)),
        (ClueKind::CorrelationId, envelope.correlation_id.as_deref()),
        (ClueKind::TraceId, trace_id),
        (ClueKind::OrderNumber, row.get(Number)),
    ];
    let charges = match is_refund {
        _ if query.kind != Kind::Payments => [None, None],
        true => [row.get(Charge), None],
        false => [Some(row.key.id()), row.get(Reference)],
    };
    let clues = named
        .into_iter()
        .filter_map(|(kind, text)| Clue::new(kind, text?))
        .flat_map(|clue| clue.with_scope(&source.name));
    clues.chain(charges.into_iter().flatten().map(|charge| Clue::of_charge(&source.name, charge))).collect()
}

fn label(row: &Row, column: Column) -> Option<String> {
    row.get(column).map(|text| shortened(&crate::words::one_line(text.trim()), MOST_LABEL_CHARACTERS))
}

fn is_refund(row: &Row) -> Result<bool, String> {
    let is_negative = row.get(Amount).or(row.get(DecimalAmount)).is_some_and(|amount| amount.starts_with('-'));
    match row.get(Type).map(|name| name.trim().to_lowercase()).as_deref() {
        Some("refund") => Ok(true),
        Some("charge" | "payment" | "capture" | "sale") | None => Ok(is_negative || row.get(Charge).is_some()),
        Some(other) => Err(format!("the type “{other}” is neither `charge` nor `refund`")),
    }
}

/// With how much of it has been refunded. Some books keep refunds below zero, so signs are dropped.
fn money(row: &Row) -> Result<(Option<Money>, Option<i64>), String> {
    if row.get(Amount).or(row.get(DecimalAmount)).is_none() {
        return Ok((None, None));
    }
    let currency = row.get(Currency).ok_or("it has an amount and no currency")?.trim();
    let currency: crate::money::Currency = currency.parse().map_err(|_| format!("“{currency}” is not a currency"))?;
    let figure = |minor: Column, major: Column| {
        let (column, decimals) = if row.get(minor).is_some() { (minor, 0) } else { (major, currency.decimals()) };
        let inexact =
            |text| format!("`{column}` is {text}, which is not a whole number of minor units of {}", currency.as_ref());
        row.get(column).map(|text| minor_units(text, decimals.into()).ok_or_else(|| inexact(text))).transpose()
    };
    let money = figure(Amount, DecimalAmount)?.map(|amount| Money { amount, currency });
    Ok((money, figure(Refunded, DecimalRefunded)?))
}

/// From a number as Postgres writes it. Nothing is rounded.
pub fn minor_units(text: &str, decimals: usize) -> Option<i64> {
    let text = text.trim().trim_start_matches('-');
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = Some(fraction.trim_end_matches('0')).filter(|fraction| fraction.len() <= decimals)?;
    format!("{whole}{fraction:0<decimals$}").parse().ok().filter(|amount| (0..=MOST_MINOR_UNITS).contains(amount))
}

#[cfg(test)]
mod tests {
    use super::minor_units;

    #[test]
    fn an_amount_is_exact_or_refused() {
        let cases = [
            ("12.50", 2, Some(1250)),
            ("12.5000", 2, Some(1250)),
            ("-12.5", 2, Some(1250)),
            ("5000.00", 0, Some(5000)),
            ("5.12", 3, Some(5120)),
            ("12.505", 2, None),
            ("12.5", 0, None),
            ("1e3", 2, None),
            ("NaN", 2, None),
            ("99999999999999999", 2, None),
        ];
        for (text, decimals, amount) in cases {
            assert_eq!(minor_units(text, decimals), amount, "{text}");
        }
    }
}
