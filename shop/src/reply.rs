//! What a service answers: a reply, which is stored under its key, or a fault, which is not.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use sagadesk_sdk::idempotency;
use serde_json::json;

pub use idempotency::Reply;

pub type Answer = Result<Reply, Fault>;

pub fn declined(reason: &str) -> Reply {
    Reply { status: StatusCode::PAYMENT_REQUIRED.as_u16(), ..Reply::refused(reason) }
}

/// None of these carries a refusal body, so none makes the desk compensate.
pub enum Fault {
    Malformed(String),
    Key(idempotency::Error),
    Missing,
    Unavailable,
    Database(sqlx::Error),
}

impl From<idempotency::Error> for Fault {
    fn from(error: idempotency::Error) -> Self {
        if let idempotency::Error::Database(cause) = error { cause.into() } else { Self::Key(error) }
    }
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
        let (status, error) = match self {
            Self::Malformed(detail) => (StatusCode::BAD_REQUEST, detail),
            Self::Key(error) => return error.into_response(),
            Self::Missing => (StatusCode::NOT_FOUND, "no such route".to_owned()),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "the service is unavailable".to_owned()),
            Self::Database(error) => {
                tracing::warn!(%error, "a shop service's database failed");
                (StatusCode::INTERNAL_SERVER_ERROR, "the service's database failed".to_owned())
            }
        };
        (status, Json(json!({ "error": error }))).into_response()
    }
}
