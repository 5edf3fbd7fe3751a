//! The orders that clues are checked against, and which of an order's two names is used as its id.

use super::clue::{Clue, Hint, Place};
use crate::source::survey::database::{Database, complaint, literals};
use crate::source::survey::table::{Class, Column, IDS, Table};
use std::collections::BTreeSet;

const MOST_LOOKUPS: usize = 5000;

#[derive(Clone, Copy, PartialEq)]
pub enum Name {
    Key,
    /// What customers are told, where a table has that beside its key.
    Number,
}

pub struct Orders<'a> {
    pub table: &'a Table,
    key: &'a Column,
    pub number: Option<&'a Column>,
    pub chosen: Name,
    /// The sampled values that are some order's key, and some order's number.
    keys: BTreeSet<String>,
    numbers: BTreeSet<String>,
}

impl<'a> Orders<'a> {
    pub async fn check(
        database: &mut Database,
        table: &'a Table,
        clues: &[Vec<Clue<'_>>],
    ) -> sqlx::Result<Option<Self>> {
        let Some(key) = table.identity().pop() else { return Ok(None) };
        let names = "number no nr num reference ref code publicid orderid uuid";
        let number =
            names.split(' ').filter_map(|name| table.find(&format!("order{name} {name}"), IDS)).find(|number| {
                number.name != key.name && number.texts().collect::<BTreeSet<_>>().len() == number.values.len()
            });
        let mut likely: Vec<_> =
            clues.iter().flatten().filter(|clue| clue.hint < Hint::None || clue.is_distinctive()).collect();
        likely.sort_by_key(|clue| clue.hint);
        let keys = existing(database, table, key, &likely).await?;
        let numbers = match number {
            Some(number) => existing(database, table, number, &likely).await?,
            None => BTreeSet::new(),
        };
        let mut orders = Self { table, key, number, chosen: Name::Key, keys, numbers };
        orders.chosen = orders.most_used(clues);
        Ok(Some(orders))
    }

    pub fn column(&self, name: Name) -> &'a Column {
        self.number.filter(|_| name == Name::Number).unwrap_or(self.key)
    }

    /// Which name of an order a clue holds, if it holds one.
    pub fn named_by(&self, clue: &Clue) -> Option<Name> {
        let by_hint = if clue.hint == Hint::OrderNumber && self.number.is_some() { Name::Number } else { Name::Key };
        if clue.values.is_empty() || !self.table.is_readable {
            return clue.is_named().then_some(by_hint);
        }
        let matches = |known: &BTreeSet<String>| clue.values.values().filter(|value| known.contains(*value)).count();
        let (keys, numbers) = (matches(&self.keys), matches(&self.numbers));
        // Orders may have been archived, so a telling name needs less proof.
        let needed_percent = match clue.hint {
            Hint::None if !clue.is_distinctive() => return None,
            Hint::None => 80,
            Hint::FirstArgument | Hint::Qualified => 50,
            Hint::OrderId | Hint::OrderNumber => 20,
        };
        (keys.max(numbers) * 100 >= clue.values.len() * needed_percent).then_some(match keys.cmp(&numbers) {
            std::cmp::Ordering::Greater => Name::Key,
            std::cmp::Ordering::Less => Name::Number,
            std::cmp::Ordering::Equal => by_hint,
        })
    }

    /// A column can be translated by a subquery and most payloads cannot, so those have the first say.
    fn most_used(&self, clues: &[Vec<Clue>]) -> Name {
        let holds = |clues: &[Clue], name| {
            clues.iter().any(|clue| !clue.values.is_empty() && self.named_by(clue) == Some(name))
        };
        let has_column = |clues: &[Clue]| {
            clues.iter().any(|clue| matches!(clue.place, Place::Column(..)) && self.named_by(clue).is_some())
        };
        let needing = |name, other| {
            clues.iter().filter(|clues| !has_column(clues) && holds(clues, name) && !holds(clues, other)).count()
        };
        let is_number_used = clues.iter().any(|clues| holds(clues, Name::Number));
        if is_number_used && needing(Name::Number, Name::Key) >= needing(Name::Key, Name::Number) {
            Name::Number
        } else {
            Name::Key
        }
    }
}

/// Those of the clues' values that `column` has. Where it has no index, only its sample can tell.
async fn existing(
    database: &mut Database,
    table: &Table,
    column: &Column,
    clues: &[&Clue<'_>],
) -> sqlx::Result<BTreeSet<String>> {
    let fits = |value: &&String| match column.class() {
        Class::Integer => value.parse::<i64>().is_ok(),
        Class::Uuid => value.len() == 36 && value.parse::<uuid::Uuid>().is_ok(),
        _ => true,
    };
    let mut found: BTreeSet<_> = column.texts().map(str::to_owned).collect();
    let mut seen = BTreeSet::new();
    let values = clues.iter().flat_map(|clue| clue.values.values()).filter(fits).filter(|value| seen.insert(*value));
    let values: Vec<_> = values.take(MOST_LOOKUPS).collect();
    if table.is_readable && table.can_look_up(column) && !values.is_empty() {
        let list = match column.class() {
            // A value may be too large for the column's own type.
            Class::Integer => format!("= any (array[{}]::bigint[])", literals(values)),
            _ => format!("in ({})", literals(values)),
        };
        let sql = format!("select {0}::text from {1} where {0} {list} limit {MOST_LOOKUPS}", column.sql, table.sql);
        match database.texts(&sql).await {
            Ok(existing) => found.extend(existing),
            Err(error) => _ = complaint(error)?,
        }
    }
    Ok(found)
}
