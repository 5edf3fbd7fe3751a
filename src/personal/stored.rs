use super::{Shown, mask};
use bytes::Bytes;
use sqlx::postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo, PgValueRef};
use sqlx::{Decode, Encode, Postgres, Type, encode::IsNull, error::BoxDynError};
use std::fmt::{self, Write};

/// Bytes that may hold personal data. They cannot be printed or serialised, only shown or sent.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Personal(Bytes);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sight {
    Masked,
    Revealed,
}

impl Personal {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self(bytes.into())
    }

    /// For sending to a service, and for reading the protocol's own fields.
    pub fn bytes(&self) -> &Bytes {
        &self.0
    }

    pub fn show(&self, sight: Sight) -> Shown {
        self.shown_with(sight, mask::document)
    }

    /// Masking goes by field names, so an encoded payload is shown decoded.
    pub fn show_payload(&self, sight: Sight) -> Shown {
        crate::payload::readable(&self.0).map_or_else(|| self.clone(), Self::new).show(sight)
    }

    /// For a value that stands alone, and whose name may say that it is personal or secret.
    pub fn show_field(&self, name: &str, sight: Sight) -> Shown {
        let Shown(text) = self.show(Sight::Revealed);
        let field = Self::new(serde_json::json!({ name: text }).to_string()).show(sight);
        let value = serde_json::from_str::<std::collections::HashMap<String, String>>(&field.0).ok();
        value.and_then(|own| own.into_values().next()).map_or(field, Shown)
    }

    /// One line for each, where they are a JSON list. An item's `name` is no person's.
    pub fn show_items(&self, sight: Sight) -> Shown {
        let plain = |value: &serde_json::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let line = |item: &serde_json::Value| match item.as_object() {
            Some(fields) => {
                let fields = fields.iter().filter(|(name, value)| {
                    !value.is_null()
                        && !value.is_object()
                        && (sight == Sight::Revealed || mask::is_safe_in_an_item(name))
                });
                Vec::from_iter(fields.map(|(name, value)| format!("{name} {}", plain(value)))).join(" · ")
            }
            None => plain(item),
        };
        match serde_json::from_slice::<Vec<serde_json::Value>>(&self.0) {
            Ok(items) => Self::new(Vec::from_iter(items.iter().map(line)).join("\n")).show(sight),
            Err(_) => self.show(sight),
        }
    }

    /// An error's first words, without what differs between like failures or could be personal.
    pub fn cause(&self) -> Option<String> {
        let explanation = self.show_explanation(Sight::Masked)?;
        Some(mask::particulars(&explanation.0)).filter(|cause| !cause.is_empty())
    }

    /// For a value that is personal as a whole, which no pattern would catch.
    pub fn show_name(&self, sight: Sight) -> Shown {
        self.shown_with(sight, mask::name)
    }

    pub fn show_email(&self, sight: Sight) -> Shown {
        self.shown_with(sight, mask::email)
    }

    /// A reply's own explanation where it gives one, else the reply, unless that says only its outcome.
    pub fn show_explanation(&self, sight: Sight) -> Option<Shown> {
        // Masked first, since a rule may name the very field that explains.
        let shown = self.show(sight);
        let reply: serde_json::Value = serde_json::from_str(&shown.0).unwrap_or_default();
        let fields = ["/reason", "/detail", "/message", "/error", "/error/message"];
        match fields.iter().find_map(|field| reply.pointer(field)?.as_str()) {
            Some(explanation) => Some(Shown(explanation.replace('\0', "\\x00")).excerpt()),
            None if reply.as_object().is_some_and(|fields| fields.keys().all(|key| key == "outcome")) => None,
            None => Some(shown.excerpt()),
        }
    }

    fn shown_with(&self, sight: Sight, mask: fn(&str) -> String) -> Shown {
        let mut text = String::with_capacity(self.0.len());
        for chunk in self.0.utf8_chunks() {
            text.push_str(&chunk.valid().replace('\0', "\\x00"));
            for byte in chunk.invalid() {
                let _ = write!(text, "\\x{byte:02x}");
            }
        }
        Shown(if sight == Sight::Masked { mask(&text) } else { text })
    }
}

impl fmt::Debug for Personal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "<{} personal bytes>", self.0.len())
    }
}

impl Type<Postgres> for Personal {
    fn type_info() -> PgTypeInfo {
        <&[u8] as Type<Postgres>>::type_info()
    }

    fn compatible(column: &PgTypeInfo) -> bool {
        *column == Self::type_info() || <&str as Type<Postgres>>::compatible(column)
    }
}

impl PgHasArrayType for Personal {
    fn array_type_info() -> PgTypeInfo {
        <&[u8]>::array_type_info()
    }
}

impl Encode<'_, Postgres> for Personal {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        <&[u8] as Encode<Postgres>>::encode(&self.0, buffer)
    }
}

impl Decode<'_, Postgres> for Personal {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(Self::new(value.as_bytes()?.to_vec()))
    }
}
