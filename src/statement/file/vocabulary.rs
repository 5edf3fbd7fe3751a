//! The words that providers use for a row's kind and status. The lists are normalised.

use super::{LineKind, Standing};
use crate::words::flat;
use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub enum Category {
    Listed(LineKind),
    /// Takes back an earlier row.
    Failure(LineKind),
    /// Money that moves between the provider and the merchant, or is disputed.
    Other,
}

const STRIPE_CATEGORIES: &[(Category, &str)] = &[
    (Category::Listed(LineKind::Charge), "charge"),
    (Category::Listed(LineKind::Refund), "refund"),
    (Category::Listed(LineKind::Uncaptured), "partialcapturereversal"),
    (Category::Failure(LineKind::Charge), "chargefailure"),
    (Category::Failure(LineKind::Refund), "refundfailure"),
];

const CATEGORIES: &[(Category, &str)] = &[
    (
        Category::Listed(LineKind::Charge),
        "payment sale capture purchase settled zahlung verkauf paiement vente pago venta cobro betaling verkoop",
    ),
    (
        Category::Listed(LineKind::Refund),
        "refunded partialrefund paymentrefund credit return erstattung rückerstattung rückzahlung gutschrift \
         remboursement reembolso devolución terugbetaling",
    ),
    (
        Category::Other,
        "fee fees stripefee tax payout payoutreversal transfer withdrawal topup reserve adjustment otheradjustment \
         dispute disputereversal chargeback chargebackreversal gebühr gebühren auszahlung rückbuchung frais virement \
         litige comisión transferencia contracargo kosten uitbetaling terugboeking",
    ),
];

const STANDINGS: &[(Standing, &str)] = &[
    // A charge that was later refunded or disputed was still made.
    (
        Standing::Succeeded,
        "paid succeeded success successful settled captured completed complete refunded partiallyrefunded \
         partialrefund disputed chargedback bezahlt erfolgreich abgeschlossen erstattet teilweiseerstattet payé \
         réussi terminé remboursé pagado completado reembolsado betaald geslaagd voltooid terugbetaald",
    ),
    (
        Standing::Pending,
        "pending processing open settling submittedforsettlement requiresaction ausstehend offen enattente pendiente \
         inbehandeling",
    ),
    (
        Standing::Held,
        "authorised authorized uncaptured requirescapture held autorisiert autorisé autorizado geautoriseerd",
    ),
    (
        Standing::Failed,
        "failed declined denied refused rejected blocked canceled cancelled void voided expired unpaid incomplete \
         requirespaymentmethod requiresconfirmation fehlgeschlagen abgelehnt storniert échoué refusé annulé fallido \
         rechazado cancelado mislukt geweigerd geannuleerd verlopen",
    ),
];

/// A spreadsheet saves `true` and `false` in its own language.
const TRUTHS: &[(bool, &str)] =
    &[(true, "true yes 1 wahr vrai verdadero waar"), (false, "false no 0 falsch faux falso onwaar")];

struct Words<T>(HashMap<&'static str, T>);

impl<T: Copy> Words<T> {
    fn new(lists: &[(T, &'static str)]) -> Self {
        Self(lists.iter().flat_map(|(meaning, list)| list.split(' ').map(|word| (word, *meaning))).collect())
    }

    fn get(&self, text: &str) -> Option<T> {
        self.0.get(flat(text).as_str()).copied()
    }
}

pub fn stripe_category(text: &str) -> Option<Category> {
    static WORDS: LazyLock<Words<Category>> = LazyLock::new(|| Words::new(STRIPE_CATEGORIES));
    WORDS.get(text)
}

pub fn category(text: &str) -> Option<Category> {
    static WORDS: LazyLock<Words<Category>> = LazyLock::new(|| Words::new(&[STRIPE_CATEGORIES, CATEGORIES].concat()));
    WORDS.get(text)
}

pub fn standing(text: &str) -> Option<Standing> {
    static WORDS: LazyLock<Words<Standing>> = LazyLock::new(|| Words::new(STANDINGS));
    WORDS.get(text)
}

pub fn truth(text: &str) -> Option<bool> {
    static WORDS: LazyLock<Words<bool>> = LazyLock::new(|| Words::new(TRUTHS));
    WORDS.get(text)
}
