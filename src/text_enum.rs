/// An enum that is spelled the same, in snake case, in JSON, URLs and the database.
macro_rules! text_enum {
    ($(#[$attribute:meta])* pub enum $name:ident { $($variants:tt)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::AsRefStr, strum::VariantArray)]
        #[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($variants)* }

        impl $name {
            #[allow(dead_code, reason = "not every enum is listed")]
            pub const ALL: &'static [Self] = <Self as strum::VariantArray>::VARIANTS;
        }

        stored_as_text!($name);
    };
}

/// Stores a type in a `text` column, through its `AsRef<str>` and `FromStr`.
macro_rules! stored_as_text {
    ($name:ident) => {
        #[cfg(feature = "db")]
        const _: () = {
            use sqlx::postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo, PgValueRef};
            use sqlx::{Decode, Encode, Postgres, Type, encode::IsNull, error::BoxDynError};

            impl Type<Postgres> for $name {
                fn type_info() -> PgTypeInfo {
                    <&str as Type<Postgres>>::type_info()
                }
            }

            impl PgHasArrayType for $name {
                fn array_type_info() -> PgTypeInfo {
                    <&str>::array_type_info()
                }
            }

            impl Encode<'_, Postgres> for $name {
                fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> std::result::Result<IsNull, BoxDynError> {
                    <&str as Encode<Postgres>>::encode(self.as_ref(), buffer)
                }
            }

            impl Decode<'_, Postgres> for $name {
                fn decode(value: PgValueRef<'_>) -> std::result::Result<Self, BoxDynError> {
                    Ok(value.as_str()?.parse()?)
                }
            }
        };
    };
}
