//! Reads a bounded part of a table, from which everything but its shape is guessed.

use super::database::Database;
use super::naming::ends_with_any;
use super::table::{Class, Column, Table};
use crate::source::select::literal;
use sqlx::Row;

const ROWS: usize = 200;
/// A rare state is the one that matters, so its column alone is read further back.
const ROWS_FOR_LABELS: usize = 20_000;
/// A column with more values than this holds no state.
const MOST_LABELS: usize = 60;
const LONGEST_VALUE_BYTES: usize = 128 * 1024;

pub async fn take(database: &mut Database, table: &mut Table) -> sqlx::Result<()> {
    let values: Vec<_> = table.columns.iter().map(as_bytes).collect();
    let sql = format!("select array[{}] from ({}) recent", values.join(", "), newest(table, "*", ROWS));
    for row in database.rows(&sql).await? {
        for (column, value) in table.columns.iter_mut().zip(row.try_get::<Vec<Option<Vec<u8>>>, _>(0)?) {
            column.values.push(value);
        }
    }
    for position in 0..table.columns.len() {
        let column = &table.columns[position];
        // A preset's query has no name, and its states are known.
        if !table.name.is_empty() && has_labels(column) {
            let labels = database.texts(&labels_sql(table, column)).await?;
            table.columns[position].labels.extend(labels.into_iter().take(MOST_LABELS));
        }
    }
    Ok(())
}

/// Without a key to follow, whichever rows come first: sorting would read them all.
pub fn newest(table: &Table, columns: &str, limit: usize) -> String {
    let key: Vec<_> = table.key.iter().filter_map(|name| table.column(name)).map(|part| part.sql.as_str()).collect();
    let order = if key.is_empty() { String::new() } else { format!(" order by {} desc", key.join(" desc, ")) };
    format!("select {columns} from {}{order} limit {limit}", table.sql)
}

fn as_bytes(column: &Column) -> String {
    let bytes = match column.class() {
        Class::Bytes => column.sql.clone(),
        Class::Decimal => format!("convert_to({}::numeric::text, 'UTF8')", column.sql),
        _ => format!("convert_to({}::text, 'UTF8')", column.sql),
    };
    format!("substr({bytes}, 1, {LONGEST_VALUE_BYTES})")
}

fn has_labels(column: &Column) -> bool {
    let endings = "status state statusid stateid statuscode statename phase stage type kind operation direction";
    matches!(column.class(), Class::Text | Class::Integer) && ends_with_any(&column.names[0], endings)
}

fn labels_sql(table: &Table, column: &Column) -> String {
    format!(
        "select {}::text from ({}) recent
         union
         select unnest(most_common_vals::text::text[]) from pg_stats
         where schemaname = {} and tablename = {} and attname = {}
         limit {}",
        column.sql,
        newest(table, &column.sql, ROWS_FOR_LABELS),
        literal(&table.schema),
        literal(&table.name),
        literal(&column.name),
        MOST_LABELS + 1,
    )
}
