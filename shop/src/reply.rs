//! What a service answers: a reply, which is stored under its key, or a fault, which is not.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

pub type Answer = Result<Reply, Fault>;

pub struct Reply {
    pub status: StatusCode,
    pub body: Value,
}

impl Reply {
    pub fn done(result: Value) -> Self {
        Self { status: StatusCode::OK, body: result }
    }

    /// The outcome comes later.
    pub fn accepted() -> Self {
        Self { status: StatusCode::ACCEPTED, body: json!({}) }
    }

    pub fn refused(reason: &str) -> Self {
        Self { status: StatusCode::UNPROCESSABLE_ENTITY, body: json!({ "outcome": "refused", "reason": reason }) }
    }

    pub fn declined(reason: &str) -> Self {
        Self { status: StatusCode::PAYMENT_REQUIRED, ..Self::refused(reason) }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        (self.status, Json(self.body)).into_response()
    }
}

/// None of these carries a refusal body, so none makes the desk compensate.
pub enum Fault {
    Malformed(String),
    KeyReused,
    Missing,
    Unavailable,
    Database(sqlx::Error),
}

impl From<sqlx::Error> for Fault {
    fn from(error: sqlx::Error) -> Self {
        // Class 22 is a value that Postgres cannot hold, such as text with a NUL. Sending it again would not help.
        match error.as_database_error() {
            Some(cause) if cause.code().is_some_and(|code| code.starts_with("22")) => {
                Self::Malformed(cause.message().to_owned())
            }
            _ => Self::Database(error),
        }
    }
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        let (status, error) = match &self {
            Self::Malformed(detail) => (StatusCode::BAD_REQUEST, detail.as_str()),
            Self::KeyReused => (StatusCode::UNPROCESSABLE_ENTITY, "this Idempotency-Key was used with other content"),
            Self::Missing => (StatusCode::NOT_FOUND, "no such route"),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "the service is unavailable"),
            Self::Database(error) => {
                tracing::warn!(%error, "a shop service's database failed");
                (StatusCode::INTERNAL_SERVER_ERROR, "the service's database failed")
            }
        };
        (status, Json(json!({ "error": error }))).into_response()
    }
}
