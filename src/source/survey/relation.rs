//! How one table's rows lead to another's, by a foreign key or by the habit of naming one.

use super::naming::ends_with_any;
use super::table::{Class, Column, IDS, Table};
use crate::words::is_among;

#[derive(Clone, Copy)]
pub struct Relation<'a> {
    pub child: &'a Table,
    pub column: &'a Column,
    pub parent: &'a Table,
    pub target: &'a Column,
}

impl<'a> Relation<'a> {
    pub fn declared(child: &'a Table, tables: &'a [Table]) -> impl Iterator<Item = Self> {
        child.references.iter().filter_map(move |reference| {
            let parent = tables.iter().find(|table| table.sql == reference.table && table.sql != child.sql)?;
            Some(Self {
                child,
                column: child.column(&reference.column)?,
                parent,
                target: parent.column(&reference.target)?,
            })
        })
    }

    /// To a table whose noun ends in one of `nouns`.
    pub fn to(nouns: &str, child: &'a Table, tables: &'a [Table]) -> Option<Self> {
        let implied = |parent: &'a Table| {
            let [target] = parent.identity()[..] else { return None };
            let column = child.find(&format!("{}id", parent.noun), IDS)?;
            let is_alike = column.class() == target.class() && parent.schema == child.schema;
            (is_alike && parent.sql != child.sql).then_some(Self { child, column, parent, target })
        };
        let declared = Self::declared(child, tables).find(|relation| ends_with_any(&relation.parent.noun, nouns));
        declared.or_else(|| tables.iter().filter(|table| is_among(&table.noun, nouns)).find_map(implied))
    }

    /// A subquery for the child's query. Unlike a join, it can neither repeat a row nor lose one.
    pub fn fetch(&self, from_parent: &str) -> String {
        look_up(self.parent, from_parent, self.target, &self.child.qualified(self.column), self.column.class())
    }
}

/// `wanted` from the row of `table` whose `target` is `value`, cast so that the target's index serves.
pub fn look_up(table: &Table, wanted: &str, target: &Column, value: &str, class: Class) -> String {
    let checked = |pattern, cast| format!("case when {value}::text ~* '{pattern}' then {value}::text::{cast} end");
    let value = match target.class() {
        same if same == class => value.to_owned(),
        Class::Integer => checked("^[0-9]{1,18}$", "bigint"),
        Class::Uuid => checked("^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", "uuid"),
        _ => format!("{value}::text"),
    };
    let limit = if table.key == [target.name.clone()] { "" } else { " limit 1" };
    format!("(select {wanted} from {} where {} = {value}{limit})", table.sql, table.qualified(target))
}
