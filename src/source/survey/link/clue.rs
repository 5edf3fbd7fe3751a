//! The places in a table's rows where the order id might be.

use crate::payload::Fields;
use crate::source::survey::classify;
use crate::source::survey::database::literals;
use crate::source::survey::naming::ends_with_any;
use crate::source::survey::table::{Class, Column, IDS, Table};
use crate::words::{flat, is_among};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const MOST_POINTERS: usize = 80;
const LONGEST_ID: usize = 100;
const ID_WORDS: &str = "id uuid guid key";
const NUMBER_WORDS: &str = "number no nr num ref reference code";
/// Where DBOS and job queues put a function's first argument.
const FIRST_ARGUMENTS: &str = "/args/0 /positionalArgs/0 /json/0 /0";

pub enum Place<'a> {
    /// With the condition under which it is about an order, if that is not always.
    Column(&'a Column, Option<String>),
    Pointer(String),
}

/// How much a name says, most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hint {
    OrderId,
    OrderNumber,
    /// Such as `sales_order_id`, but also `parent_order_id`.
    Qualified,
    FirstArgument,
    None,
}

pub struct Clue<'a> {
    pub place: Place<'a>,
    pub hint: Hint,
    /// By sampled row.
    pub values: BTreeMap<usize, String>,
}

impl Clue<'_> {
    pub fn is_named(&self) -> bool {
        self.hint <= Hint::Qualified
    }

    /// An application that chooses a workflow's id, rather than take a UUID, usually makes it from the order's.
    pub fn is_chosen_id(&self) -> bool {
        let is_generated = |value: &String| value.get(..36).is_some_and(|start| start.parse::<uuid::Uuid>().is_ok());
        matches!(self.place, Place::Column(column, _) if column.is_called("id") && column.class() == Class::Text)
            && !self.values.values().all(is_generated)
    }

    /// Small numbers match some order whatever they count.
    pub fn is_distinctive(&self) -> bool {
        self.values.values().all(|value| value.len() >= 7 || value.parse::<u64>().is_err())
    }
}

pub fn all(table: &Table) -> Vec<Clue<'_>> {
    let payload = classify::payload(table);
    let is_payload = |column: &Column| payload.is_some_and(|payload| payload.name == column.name);
    let columns = table.columns.iter().filter(|column| IDS.contains(&column.class()) && !is_payload(column));
    columns.map(|column| in_column(table, column)).chain(payload.into_iter().flat_map(in_payloads)).collect()
}

fn in_column<'a>(table: &Table, column: &'a Column) -> Clue<'a> {
    let mut hint = column.names.iter().map(|name| hint(name, "")).min().unwrap_or(Hint::None);
    let mut rows: Vec<_> = (0..column.values.len()).collect();
    let mut condition = None;
    if column.is_called("aggregateid entityid")
        && let Some(sort) = table.find("aggregatetype entitytype aggregate", &[Class::Text])
    {
        let of_orders: Vec<_> =
            sort.labels.iter().filter(|label| ends_with_any(&flat(label), "order orders")).collect();
        if !of_orders.is_empty() {
            hint = Hint::Qualified;
            rows.retain(|row| sort.text(*row).is_some_and(|label| of_orders.iter().any(|known| *known == label)));
            condition = Some(format!("{} in ({})", table.qualified(sort), literals(of_orders)));
        }
    }
    let values = rows.into_iter().filter_map(|row| Some((row, column.text(row)?.to_owned())));
    Clue { place: Place::Column(column, condition), hint, values: values.filter(could_be_id).collect() }
}

fn in_payloads(payload: &Column) -> Vec<Clue<'_>> {
    let mut by_pointer: BTreeMap<String, BTreeMap<usize, String>> = BTreeMap::new();
    for (row, bytes) in payload.values.iter().enumerate() {
        for (pointer, id) in Fields::of(bytes.as_deref().unwrap_or_default()).ids() {
            // The config would read `${` as a variable.
            if !pointer.contains("${") {
                by_pointer.entry(pointer).or_default().extend(Some((row, id)).filter(could_be_id));
            }
        }
    }
    let clues = by_pointer.into_iter().filter(|(_, values)| !values.is_empty()).map(|(pointer, values)| {
        let mut steps = pointer.rsplit('/').map(flat);
        let named = hint(&steps.next().unwrap_or_default(), &steps.next().unwrap_or_default());
        let hint = if is_among(&pointer, FIRST_ARGUMENTS) { Hint::FirstArgument } else { named };
        Clue { place: Place::Pointer(pointer), hint, values }
    });
    let mut clues: Vec<_> = clues.collect();
    clues.sort_by_key(|clue| (clue.hint, Reverse(clue.values.len())));
    clues.truncate(MOST_POINTERS);
    clues
}

fn could_be_id((_, value): &(usize, String)) -> bool {
    !value.is_empty() && value.len() <= LONGEST_ID && !value.contains('\0')
}

/// From a flat name, and that of the object which holds it.
fn hint(name: &str, holder: &str) -> Hint {
    let (before, after) = match name.rsplit_once("order") {
        Some(parts) => parts,
        None if holder == "order" => ("", name),
        None => return Hint::None,
    };
    match (before, is_among(after, ID_WORDS), is_among(after, NUMBER_WORDS)) {
        (_, false, false) => Hint::None,
        ("" | "correlation" | "fk", true, _) => Hint::OrderId,
        ("" | "correlation", ..) => Hint::OrderNumber,
        _ if ends_with_any(before, "sort display re work") => Hint::None,
        _ => Hint::Qualified,
    }
}
