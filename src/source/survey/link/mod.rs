//! Finds where each table keeps the order id, such that all of them give the same one.

mod clue;
mod known;

pub use known::{Name, Orders};

use super::classify;
use super::database::{Database, literals};
use super::draft::{Origin, Query};
use super::relation::look_up;
use super::table::{Class, Table};
use crate::payload::Fields;
use crate::source::Kind;
use crate::words::{count, listed};
use clue::{Clue, Hint, Place};
use std::cmp::Reverse;
use std::collections::BTreeSet;

const MOST_POINTERS: usize = 6;

pub struct Linker<'a> {
    pub orders: Option<Orders<'a>>,
    /// Every sampled value whose name calls it an order id, which is all there is to go by without an orders table.
    named_ids: BTreeSet<String>,
}

/// How well a clue stands, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Matches,
    /// It holds the order's other name.
    NeedsLookup,
    NamedOnly,
    Guessed,
}

#[derive(Default)]
pub struct Link {
    /// For the column `order_id`.
    pub expression: Option<String>,
    pointers: Vec<String>,
    are_pointers_usual: bool,
    is_unsampled: bool,
    findings: Vec<String>,
    doubts: Vec<String>,
}

impl<'a> Linker<'a> {
    pub async fn new(database: &mut Database, orders: Option<&'a Table>, others: &[&Table]) -> sqlx::Result<Self> {
        let clues: Vec<_> = others.iter().map(|table| clue::all(table)).collect();
        let named = clues.iter().flatten().filter(|clue| clue.is_named());
        let named_ids = named.flat_map(|clue| clue.values.values().cloned()).collect();
        let orders = match orders {
            Some(table) => Orders::check(database, table, &clues).await?,
            None => None,
        };
        Ok(Self { orders, named_ids })
    }

    pub fn link(&self, table: &Table, kind: Kind, origin: Origin) -> Link {
        let clues = clue::all(table);
        let mut ranked: Vec<_> = clues.iter().filter_map(|clue| Some((self.standing(clue, kind)?, clue))).collect();
        ranked.sort_by_key(|(standing, clue)| {
            let depth = if let Place::Pointer(pointer) = &clue.place { pointer.matches('/').count() } else { 0 };
            (*standing, clue.hint, Reverse(clue.values.len()), depth)
        });
        let (pointers, columns): (Vec<_>, Vec<_>) =
            ranked.into_iter().partition(|(_, clue)| matches!(clue.place, Place::Pointer(_)));
        // A preset's query is left as it is wherever a pointer will do.
        let outranks = |column: Standing, pointer: Standing| match origin {
            Origin::Guess => column <= pointer.max(Standing::NeedsLookup) && column != Standing::Guessed,
            _ => column < pointer,
        };
        let column =
            columns.first().filter(|(column, _)| pointers.first().is_none_or(|(best, _)| outranks(*column, *best)));
        let mut link = Link::default();
        let mut covered = BTreeSet::new();
        if let Some((standing, clue)) = column {
            self.by_column(&mut link, table, *standing, clue);
            covered.extend(clue.values.keys());
        }
        if let Some((best, _)) = pointers.first().filter(|(best, _)| column.is_none() || *best <= Standing::NeedsLookup)
        {
            let equals = pointers.iter().filter(|(standing, _)| standing == best).map(|(_, clue)| *clue);
            let adding = equals.filter(|clue| clue.values.keys().filter(|row| covered.insert(**row)).count() > 0);
            self.by_pointers(&mut link, table, *best, &adding.take(MOST_POINTERS).collect::<Vec<_>>());
        }
        let sampled = table.columns.first().map_or(0, |column| column.values.len());
        link.conclude(covered.len(), sampled, classify::payload(table).is_some());
        link
    }

    fn standing(&self, clue: &Clue, kind: Kind) -> Option<Standing> {
        let shared = clue.values.values().filter(|value| self.named_ids.contains(*value)).count();
        let is_shared = shared * 2 > clue.values.len() && (clue.is_distinctive() || clue.hint == Hint::FirstArgument);
        match &self.orders {
            Some(orders) if let Some(name) = orders.named_by(clue) => {
                Some(if name == orders.chosen { Standing::Matches } else { Standing::NeedsLookup })
            }
            Some(_) => (clue.hint <= Hint::OrderNumber).then_some(Standing::NamedOnly),
            None if clue.is_named() || is_shared => Some(Standing::Matches),
            None => (clue.hint == Hint::FirstArgument || (clue.is_chosen_id() && kind == Kind::Sagas))
                .then_some(Standing::Guessed),
        }
    }

    /// From the order's other name to the chosen one.
    fn translated(&self, link: &mut Link, value: &str, class: Class) -> Option<String> {
        let orders = self.orders.as_ref()?;
        let other = orders.column(if orders.chosen == Name::Key { Name::Number } else { Name::Key });
        let can_look_up = orders.table.is_readable && orders.table.can_look_up(other);
        if !can_look_up {
            link.doubts.push(format!(
                "Its rows will not join their orders until {} is readable and indexed.",
                orders.table.qualified(other)
            ));
        }
        can_look_up.then(|| look_up(orders.table, &orders.column(orders.chosen).sql, other, value, class))
    }

    fn by_column(&self, link: &mut Link, table: &Table, standing: Standing, clue: &Clue) {
        let Place::Column(column, condition) = &clue.place else { return };
        let translated = (standing == Standing::NeedsLookup)
            .then(|| self.translated(link, &table.qualified(column), column.class()));
        let value = translated.flatten().unwrap_or_else(|| column.sql.clone());
        link.expression = Some(match condition {
            Some(condition) => format!("case when {condition} then {value} end"),
            None => value,
        });
        link.found(standing, &column.sql);
    }

    fn by_pointers(&self, link: &mut Link, table: &Table, standing: Standing, clues: &[&Clue]) {
        let pointers = clues.iter().filter_map(|clue| match &clue.place {
            Place::Pointer(pointer) => Some(pointer.clone()),
            Place::Column(..) => None,
        });
        let pointers: Vec<_> = pointers.collect();
        let Some(payload) = classify::payload(table).filter(|_| !pointers.is_empty()) else { return };
        link.found(standing, &format!("the payload at {}", listed(&pointers)));
        // Only `jsonb` is sure to be JSON that Postgres can read.
        if standing == Standing::NeedsLookup && payload.type_name == "jsonb" {
            let paths = pointers.iter().map(|pointer| {
                let steps = pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
                format!("{} #>> array[{}]", table.qualified(payload), literals(steps))
            });
            let value = format!("coalesce({})", paths.collect::<Vec<_>>().join(", "));
            if let Some(lookup) = self.translated(link, &value, Class::Text) {
                let column = link.expression.take();
                link.expression =
                    Some(column.map_or(lookup.clone(), |column| format!("coalesce(({column})::text, {lookup}::text)")));
                return;
            }
        } else if standing == Standing::NeedsLookup {
            link.doubts
                .push("Its payloads name orders differently from the other tables, so they will not join.".into());
        }
        link.are_pointers_usual = payload.values.iter().enumerate().all(|(row, bytes)| {
            let fields = Fields::of(bytes.as_deref().unwrap_or_default());
            let by_pointer = clues.iter().find_map(|clue| clue.values.get(&row));
            by_pointer.is_none() && link.expression.is_some() || fields.usual_order_id().as_ref() == by_pointer
        });
        link.pointers = pointers;
    }
}

impl Link {
    fn found(&mut self, standing: Standing, place: &str) {
        self.findings.push(place.to_owned());
        match standing {
            Standing::NamedOnly => self.doubts.push(format!("The values in {place} match no row of the orders table.")),
            Standing::Guessed => self.doubts.push(format!("Nothing here confirms that the order id is in {place}.")),
            Standing::Matches | Standing::NeedsLookup => {}
        }
    }

    fn conclude(&mut self, covered: usize, sampled: usize, has_payload: bool) {
        let rows = count(sampled as i64, "sampled row");
        let places = std::mem::take(&mut self.findings).join(", or else ");
        match (places.as_str(), sampled) {
            ("", _) if !has_payload => {}
            ("", 0) => self.is_unsampled = true,
            ("", _) => self.doubts.push(format!("No order id was found in {rows}. Point `order_id` at it.")),
            (_, 0) => self.findings.push(format!("The order id is in {places}.")),
            _ => self.findings.push(format!("The order id is in {places}: {covered} of {rows} had one.")),
        }
    }

    /// Gives back the expression for the column `order_id`.
    pub fn apply(self, query: &mut Query) -> Option<String> {
        query.pointers = self.pointers;
        query.are_pointers_usual = self.are_pointers_usual;
        query.is_unsampled = self.is_unsampled;
        query.findings.extend(self.findings);
        query.doubts.extend(self.doubts);
        self.expression
    }
}

/// A table that is empty now, as dead letters often are, will hold the same messages as its neighbours.
pub fn lend_pointers(queries: &mut [Query]) {
    let mut pointers = Vec::new();
    if queries.iter().any(|query| !query.pointers.is_empty() && !query.are_pointers_usual) {
        for pointer in queries.iter().flat_map(|query| &query.pointers) {
            if !pointers.contains(pointer) {
                pointers.push(pointer.clone());
            }
        }
    }
    let place = if pointers.is_empty() { "in any field like orderId" } else { "where the other tables have it" };
    for query in queries.iter_mut().filter(|query| query.is_unsampled) {
        query.pointers.clone_from(&pointers);
        query.findings.push(format!("No rows could be sampled, so the order id will be looked for {place}."));
    }
}
