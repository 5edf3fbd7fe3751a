//! The columns of a table of orders: total, customer and items.

use super::{Surroundings, money};
use crate::source::select::literal;
use crate::source::survey::classify;
use crate::source::survey::draft::Draft;
use crate::source::survey::link::Name;
use crate::source::survey::naming::ends_with_any;
use crate::source::survey::relation::Relation;
use crate::source::survey::table::{Class, IDS, Table};

const CUSTOMERS: &str = "customer client buyer user account member";
const EMAILS: &str = "customeremail email buyeremail useremail contactemail emailaddress billingemail";

pub fn select<'a>(draft: &mut Draft<'a>, around: &Surroundings<'a>) {
    select_id(draft, around);
    select_total(draft);
    select_customer(draft, around.tables);
    draft.select_found("items", draft.table.find("items lineitems lines cart", &[Class::Json, Class::Text]));
    if !draft.has("items") {
        select_lines(draft, around.tables);
    }
}

fn select_id(draft: &mut Draft, around: &Surroundings) {
    let Some(orders) = &around.linker.orders else { return };
    let chosen = &orders.column(orders.chosen).sql;
    match (orders.number, orders.chosen) {
        (Some(_), Name::Number) => {
            draft.select("order_id", chosen);
            draft.query.findings.push(format!("Orders go by {chosen}, which other tables' rows use too."));
        }
        (Some(number), Name::Key) => {
            draft.select("number", &number.sql);
            draft.query.findings.push(format!("Orders go by {chosen}, as in the other tables, not by {}.", number.sql));
        }
        (None, _) if draft.has("scope") => draft.doubt(format!("Rows with the same {chosen} will count as one order.")),
        (None, _) => {}
    }
}

fn select_total(draft: &mut Draft) {
    let Some(total) = classify::amount(draft.table) else { return };
    let Some(currency) = money::denomination(draft.table, Some(total)) else {
        return draft.doubt(format!("The total is left out. {}", money::NO_CURRENCY));
    };
    match money::amount(total, &currency.seen) {
        Some(amount) => {
            draft.select(amount.unit.pick("amount", "decimal_amount"), money::expression(total));
            draft.select("currency", currency.sql);
            draft.query.doubts.extend(amount.doubt);
        }
        None => draft.doubt(format!("The total is left out. {}", money::unclear_unit(total))),
    }
}

fn select_customer<'a>(draft: &mut Draft<'a>, tables: &'a [Table]) {
    let table = draft.table;
    let relation = CUSTOMERS.split(' ').find_map(|noun| Relation::to(noun, table, tables));
    let id = table.find("customerid clientid buyerid userid accountid", IDS);
    draft.select_found("customer_id", relation.map(|relation| relation.column).or(id));
    draft.select_found("email", table.find(EMAILS, &[Class::Text]));
    if let Some(name) = person_name(table, "customername buyername clientname billingname fullname") {
        draft.select("name", name);
    }
    let Some(relation) = relation.filter(|_| !draft.has("email") || !draft.has("name")) else { return };
    if draft.may_read(relation.parent, relation.target, "the customer's details") {
        let email = relation.parent.find(EMAILS, &[Class::Text]).map(|email| email.sql.clone());
        for (name, expression) in
            [("email", email), ("name", person_name(relation.parent, "fullname name displayname"))]
        {
            if let Some(expression) = expression {
                draft.select(name, relation.fetch(&expression));
            }
        }
    }
}

fn person_name(table: &Table, whole_names: &str) -> Option<String> {
    let find = |names| table.find(names, &[Class::Text]).map(|column| column.sql.clone());
    let parts = || Some((find("firstname givenname")?, find("lastname surname familyname")?));
    find(whole_names).or_else(|| parts().map(|(first, last)| format!("concat_ws(' ', {first}, {last})")))
}

fn select_lines<'a>(draft: &mut Draft<'a>, tables: &'a [Table]) {
    let orders = draft.table;
    let of_lines = tables.iter().filter(|table| ends_with_any(&table.noun, "item line detail position orderproduct"));
    let mut relations = of_lines.filter_map(|table| Relation::to(&orders.noun, table, tables));
    let Some(lines) = relations.find(|relation| relation.parent.sql == orders.sql) else { return };
    let parts = [
        ("sku", "sku productsku productcode articlenumber productid"),
        ("name", "productname name title description"),
        ("quantity", "quantity qty count"),
    ];
    let classes = [Class::Text, Class::Uuid, Class::Integer, Class::Decimal];
    let parts = parts
        .iter()
        .filter_map(|(key, names)| Some(format!("{}, {}", literal(key), lines.child.find(names, &classes)?.sql)));
    let parts = parts.collect::<Vec<_>>().join(", ");
    if !parts.is_empty() && draft.may_read(lines.child, lines.column, "the items") {
        let (table, own, order) =
            (&lines.child.sql, lines.child.qualified(lines.column), orders.qualified(lines.target));
        draft.select(
            "items",
            format!("(select json_agg(json_build_object({parts}))\n        from {table} where {own} = {order})"),
        );
    }
}
