//! Compares names whatever the habit in which they are written.

use crate::words::is_among;
use heck::ToSnakeCase;

pub fn words(name: &str) -> Vec<String> {
    name.to_snake_case().split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// A table's name as flat words in the singular, without the affixes that only say that it is a table.
pub fn noun(table: &str) -> String {
    let is_affix = |word: &String| is_among(word, "t tb tbl table entity record records");
    let singular = |word: String| match (word.strip_suffix("ies"), word.strip_suffix("es"), word.strip_suffix('s')) {
        (Some(stem), ..) => format!("{stem}y"),
        (_, Some(stem), _) if stem.ends_with('x') || stem.ends_with("ss") || stem.ends_with("tus") => stem.to_owned(),
        (.., Some(stem)) if !stem.ends_with(['s', 'u']) => stem.to_owned(),
        _ => word,
    };
    let noun: String = words(table).into_iter().filter(|word| !is_affix(word)).map(singular).collect();
    noun.strip_prefix("tbl").unwrap_or(&noun).to_owned()
}

pub fn has_any(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| name.contains(listed))
}

pub fn ends_with_any(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| name.ends_with(listed))
}

/// What happened, from the flat name of the column that says when or whether: `processedonutc` is `processed`.
pub fn event(name: &str) -> &str {
    let without_suffix = ["utc", "ms", "millis", "epoch", "timestamp", "datetime", "date", "time", "ts", "dt", "flag"]
        .iter()
        .fold(name, |name, suffix| name.strip_suffix(suffix).filter(|rest| !rest.is_empty()).unwrap_or(name));
    let name = match without_suffix.strip_suffix("at") {
        Some(rest) => rest,
        // `creation` and `completion` keep their ending.
        None => without_suffix.strip_suffix("on").filter(|rest| !rest.ends_with('i')).unwrap_or(without_suffix),
    };
    let without_prefix = ["is", "date", "timeof", "dt"].iter().find_map(|prefix| name.strip_prefix(prefix));
    without_prefix.filter(|rest| !rest.is_empty()).unwrap_or(name)
}

/// A name of which the config's key and an environment variable can be made.
pub fn plain(name: &str) -> String {
    let name = name.to_snake_case().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let name = name.trim_matches('_');
    if name.starts_with(|letter: char| letter.is_ascii_alphabetic()) { name.to_owned() } else { format!("db{name}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn habits_of_naming_come_to_the_same() {
        for table in ["orders", "Order", "tbl_order", "tblOrders", "tblorders", "t_orders", "OrderEntity"] {
            assert_eq!(noun(table), "order");
        }
        assert_eq!(["outboxes", "order_statuses", "SagaStatus"].map(noun), ["outbox", "orderstatus", "sagastatus"]);
        for column in ["sent_at", "SentOnUtc", "is_sent", "DateSent", "sent_timestamp", "sentAtMs", "sent"] {
            assert_eq!(event(&crate::words::flat(column)), "sent");
        }
        assert_eq!(["creationtime", "timestamp", "lastupdate"].map(event), ["creation", "timestamp", "lastup"]);
        assert_eq!(["Shop-EU", "2024", "注文"].map(plain), ["shop_eu", "db2024", "db"]);
    }
}
