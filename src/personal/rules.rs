//! What counts as personal: the built-in rules, and those of the config.

use arc_swap::ArcSwap;
use regex::Regex;
use std::sync::{Arc, LazyLock};

/// One for the process, since masking must need nothing that a caller could fail to pass.
static IN_FORCE: LazyLock<ArcSwap<MaskingRules>> = LazyLock::new(ArcSwap::default);

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile them")]
pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static PERSONAL_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u)e-?mail|phone|mobile|addr|street|city|post_?code|postal|zip|name$|recipient|birth|line_?[12]|",
        r"^(customer|ip|pan|ssn|tel|card|billing|ship_?to)$|card_?(number|no|holder)|cvc|cvv|iban|payment_?method|",
        r"passw(or)?d|pwd|secret|token|authorization|cookie|(api|private|access)[_-]?key|^dob$|(rejected|attempted)_?value",
    ))
});

static TECHNICAL_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u)^(service|host|file|class|method|type|queue|topic|table|column|field|property|constraint|error|exception|",
        r"event|message|saga|step|job|carrier|warehouse)[_-]?name$",
    ))
});

/// A field's name and what parts it from its value, as languages print their objects, and in XML and query strings.
pub(super) static FIELD_IN_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"<(?:[A-Za-z0-9]+:)?(?<tag>[A-Za-z0-9_-]+)>|(?<key>[A-Za-z][A-Za-z0-9_-]*)(?:(?:\\*"|')? ?(?:=>|[:=]) ?(?<quote>\\*"|')|=)"#,
    )
});

/// A value without quotes goes on for as long as its words start with a capital or a digit.
pub(super) static BARE_VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^[^\s,;&)\]}"'\\<]+(?: [\p{Lu}0-9][^\s,;&)\]}"'\\<=]*)*"#));

/// A `label` stays, and what follows it is hidden.
pub(super) static PERSONAL_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r#"(?<login>://[^\s/@:"\\]*:)[^\s/@"\\]+(?<host>@)"#,
        r#"(?<email>[^\s@"'<>(),;:=\\]+@[^\s@"'<>(),;:/\\]+\.[A-Za-z]{2,})"#,
        r"[A-Za-z0-9._+%-]+%40[A-Za-z0-9.-]+\.[A-Za-z]{2,}",
        r"(?<card>(?-u:\b)[2-6](?:[ -]?[0-9]){12,18}(?-u:\b))",
        // Phone numbers: international, North American, and national with a leading zero.
        r"\+[0-9](?:[ ().-]{0,2}[0-9]){7,14}|\(?(?-u:\b)[0-9]{3}\)?[ .-][0-9]{3}[ .-][0-9]{4}(?-u:\b)",
        r"(?-u:\b)0[1-9][0-9]{0,3}(?:[ /][0-9]{3,4} ?[0-9]{3,5}|(?: [0-9]{2}){4})(?-u:\b)",
        r"(?-u:\b)[A-Za-z]{2}[0-9]{2}(?: ?[A-Za-z0-9]{4})(?: ?[0-9]{4}){2,6}(?: ?[0-9]{1,3})?(?-u:\b)",
        r"(?i-u:bearer|authorization: basic) [A-Za-z0-9._~+/=-]{8,}|(?-u:\b)eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9._-]{8,}",
        r"(?-u:\b)(?:[sr]k_live|[sr]k_test|whsec|sgd)_[A-Za-z0-9+/=_-]{8,}",
        // "invalid token: expired" holds no secret. Any other word may be one.
        r#"(?<harmless>(?i-u:(?:secret|token): (?:expired|invalid|missing|revoked|not found|[]{}<>]))\.?(?:[\s"\\,;]|$))"#,
        r#"(?<label>(?i-u:passw(?:or)?d|pwd|secret|token|api[_ -]?key) ?[=:] ?)[^\s"'\\,;&]+(?:'+[^\s"'\\,;&)\]}]+)*"#,
        r#"(?<code>(?i-u:cv[cv]2?|p\.? ?o\.? box|postfach)[ :=]+)[0-9]+|(?<header>(?i-u:cookie): )[^"'\\\n]+"#,
        r#"(?<place>(?i-u:address|street|phone|mobile) ?[=:] ?)[^"\\;\n]*[0-9][^"\\;\n]*"#,
        // Street addresses, with the number before the name or after it, and a town that follows.
        concat!(
            r"(?:(?-u:\b)[0-9]{1,5}[A-Za-z]?,? (?:(?:[A-Z0-9][\p{L}0-9.'-]* ){1,3}",
            r"(?i-u:Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Dr|Boulevard|Blvd|Way|Court|Place|Square|Terrace|Close)(?-u:\b)",
            r"|(?:[a-z]+ ){1,2}(?:street|road|avenue|boulevard|terrace)(?-u:\b)",
            r"|(?i-u:rue|avenue|boulevard|chemin)(?: [\p{L}'-]+){1,4})",
            r"|(?:\p{Lu}[\p{L}-]* ?(?i:straße|strasse|str\.|weg|platz|allee|gasse|straat|laan|gracht|gatan|vej)",
            r"|(?:Via|Calle|Rua|Avenida|Piazza|ul\.|Am|An der)(?: [\p{L}'-]+){1,4},?) [0-9]{1,4}[a-z]?(?-u:\b))",
            r"(?:,(?: [\p{Lu}0-9][\p{L}0-9-]*){1,4}){0,3}",
        ),
    ];
    pattern(&patterns.join("|"))
});

#[derive(Debug, Default)]
pub struct MaskingRules {
    fields: Vec<String>,
    keep: Vec<String>,
    pointers: Vec<Vec<String>>,
    pub(super) patterns: Vec<Regex>,
}

pub fn mask_by(rules: Arc<MaskingRules>) {
    IN_FORCE.store(rules);
}

pub(super) fn in_force() -> Arc<MaskingRules> {
    IN_FORCE.load_full()
}

/// `gift_note`, `giftNote` and `Gift-Note` are one name.
fn is_same_name(one: &str, other: &str) -> bool {
    let letters =
        |name| str::chars(name).filter(|letter| !matches!(letter, '_' | '-' | ' ')).flat_map(char::to_lowercase);
    letters(one).eq(letters(other))
}

impl MaskingRules {
    /// The pointers come without their first slash. A place in an array stands for all of them.
    pub fn new(fields: &[String], keep: &[String], pointers: &[String], patterns: Vec<Regex>) -> Self {
        let keys = |pointer: &String| {
            let keys = pointer.split('/').filter(|key| *key != "-" && key.parse::<usize>().is_err());
            keys.map(|key| key.replace("~1", "/").replace("~0", "~")).collect()
        };
        Self { fields: fields.to_vec(), keep: keep.to_vec(), pointers: pointers.iter().map(keys).collect(), patterns }
    }

    /// `path` is the keys that lead to a field, and its own.
    pub(super) fn hide(&self, path: &[&str]) -> bool {
        let Some(field) = path.last() else { return false };
        let is_kept = || TECHNICAL_NAME.is_match(field) || self.keep.iter().any(|kept| is_same_name(kept, field));
        self.name(path) || PERSONAL_FIELD.is_match(field) && !is_kept()
    }

    /// Whether the config itself names the field.
    pub(super) fn name(&self, path: &[&str]) -> bool {
        path.last().is_some_and(|field| self.fields.iter().any(|own| is_same_name(own, field)))
            || self.pointers.iter().any(|pointer| ends_with(path, pointer))
    }
}

/// A pointer matches at any depth, because a step's message wraps the saga's input and each reply. `*` is any key,
/// or a place in an array.
fn ends_with(path: &[&str], pointer: &[String]) -> bool {
    match (path.split_last(), pointer.split_last()) {
        (_, None) => true,
        (last, Some((key, before))) if key == "*" => {
            ends_with(path, before) || last.is_some_and(|(_, rest)| ends_with(rest, before))
        }
        (last, Some((key, before))) => last.is_some_and(|(own, rest)| own == key && ends_with(rest, before)),
    }
}
