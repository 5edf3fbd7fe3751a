//! Headers, whatever their case, spacing and punctuation, and what they usually stand for.

use crate::statement::{Columns, Field};
use crate::words::{flat, is_among, letters};

pub fn are_same(one: &str, other: &str) -> bool {
    letters(one).eq(letters(other))
}

/// Normalised, and the likeliest first.
fn usual_names(field: Field) -> &'static str {
    match field {
        Field::Reference => {
            "paymentintentid pspreference transactionid paymentid paymentreference transactionreference sourceid \
             reference ref id transaktionsid transaktionscode transaktionsnummer referenz zahlungsreferenz \
             iddetransaction numérodetransaction référence iddetransacción referencia transactieid referentie kenmerk"
        }
        Field::Amount => {
            "amount gross grossamount transactionamount total value betrag brutto bruttobetrag umsatz summe montant \
             montantbrut brut importe monto bruto bedrag brutobedrag"
        }
        Field::Currency => {
            "currency currencycode ccy währung waehrung wahrung devise monnaie moneda divisa valuta munteenheid"
        }
        Field::Kind => {
            "kind type transactiontype recordtype reportingcategory category art typ transaktionstyp buchungsart \
             typedetransaction tipo tipodetransacción soort transactietype"
        }
        Field::Status => "status state paymentstatus transactionstatus result zahlungsstatus statut état estado",
        Field::OrderId => {
            "orderid orderidmetadata paymentmetadataorderid order ordernumber orderno orderreference merchantreference \
             bestellnummer bestellnr bestellung auftragsnummer commande numérodecommande pedido númerodepedido \
             bestelnummer ordernummer bestelling"
        }
        Field::Time => {
            "time createddate created createdat creationdate datetime timestamp transactiondate date datum \
             buchungsdatum zeitpunkt zeit datedetransaction fecha fechayhora tijdstip"
        }
        Field::Refunded => {
            "refunded amountrefunded refundedamount erstattet erstatteterbetrag remboursé montantremboursé \
             reembolsado importereembolsado terugbetaald"
        }
        Field::ChargeReference => {
            "chargereference originalreference originaltransactionid parenttransactionid referencetxnid \
             zugehörigertransaktionscode référencedorigine referenciaoriginal oorspronkelijkereferentie"
        }
    }
}

pub fn guess(names: &[String]) -> Columns {
    let stems: Vec<(String, &String)> = names.iter().map(|name| (stem(name), name)).collect();
    let named = |usual: &str| stems.iter().find(|(stem, name)| stem == usual || are_same(name, usual));
    let mut columns = Columns::default();
    for field in Field::ALL {
        let mut found = usual_names(*field).split(' ').filter_map(named).map(|(_, name)| *name);
        // Beside a column of dates, one called `Time` holds only the time of day.
        let is_time_of_day = |name: &&String| *field == Field::Time && stem(name) == "time" && named("date").is_some();
        columns.by_field.extend(found.find(|name| !is_time_of_day(name)).map(|name| (*field, name.clone())));
    }
    if let Some(amount) = columns.by_field.get(&Field::Amount) {
        let mut words = amount.split(|letter: char| !letter.is_alphabetic());
        columns.in_minor_units = words.clone().any(|word| is_among(&word.to_lowercase(), "cents cent minor"));
        if !columns.by_field.contains_key(&Field::Currency) {
            columns.currency = words.find_map(|word| word.parse().ok());
        }
    }
    columns
}

/// A name without what qualifies it, as in `Amount (EUR)`, `amount_cents` and `created_utc`.
fn stem(name: &str) -> String {
    let name = name.split_once('(').map_or(name, |(before, _)| before).trim();
    let is_qualifier = |word: &str| {
        is_among(&word.to_lowercase(), "utc gmt cents minor") || word.parse::<crate::money::Currency>().is_ok()
    };
    flat(name.rsplit_once([' ', '_']).filter(|(_, last)| is_qualifier(last)).map_or(name, |(before, _)| before))
}
