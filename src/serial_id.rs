/// An id that the database counts up. In JSON it is a string, like every other id.
macro_rules! serial_id {
    ($name:ident, $what:literal) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "db", derive(sqlx::Type, utoipa::ToSchema))]
        #[cfg_attr(feature = "db", sqlx(transparent), schema(value_type = String))]
        #[serde(try_from = "String", into = "String")]
        pub struct $name(i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.0.fmt(out)
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Problem;

            fn from_str(id: &str) -> crate::Result<Self> {
                id.parse().map(Self).map_err(|_| crate::Problem::not_found($what, id))
            }
        }

        impl TryFrom<String> for $name {
            type Error = crate::Problem;

            fn try_from(id: String) -> crate::Result<Self> {
                id.parse()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }
    };
}
