//! Why a request was not carried out, in a form that a page, the API and the CLI can all show.

use serde::{Deserialize, Serialize};

pub type Result<T, E = Problem> = std::result::Result<T, E>;

text_enum! {
    pub enum Code {
        Malformed,
        Unauthenticated,
        Forbidden,
        NotFound,
        MethodNotAllowed,
        /// The item's state does not allow the action.
        WrongState,
        /// The item is no longer at the version that the caller saw.
        Changed,
        NeedsApproval,
        /// The request's body did not arrive in time.
        TooSlow,
        TooLarge,
        UnsupportedFormat,
        Invalid,
        KeyReused,
        TooManyAttempts,
        Internal,
        Unavailable,
        /// Too many requests are under way. This one was not begun.
        Overloaded,
    }
}

impl Code {
    pub fn status(self) -> u16 {
        match self {
            Self::Malformed => 400,
            Self::Unauthenticated => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::WrongState | Self::Changed | Self::NeedsApproval => 409,
            Self::TooSlow => 408,
            Self::TooLarge => 413,
            Self::UnsupportedFormat => 415,
            Self::Invalid | Self::KeyReused => 422,
            Self::TooManyAttempts => 429,
            Self::Internal => 500,
            Self::Unavailable | Self::Overloaded => 503,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
#[error("{detail}")]
pub struct Problem {
    pub code: Code,
    pub detail: String,
    /// The part of the request that is at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

impl Problem {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), field: None }
    }

    pub fn invalid(field: &str, detail: impl Into<String>) -> Self {
        Self { field: Some(field.to_owned()), ..Self::new(Code::Invalid, detail) }
    }

    pub fn not_found(what: &str, id: impl std::fmt::Display) -> Self {
        Self::new(Code::NotFound, format!("There is no {what} “{id}”."))
    }

    pub fn wrong_state(detail: impl Into<String>) -> Self {
        Self::new(Code::WrongState, detail)
    }

    /// Logs the cause, which is not for the caller's eyes.
    #[cfg(feature = "db")]
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::new(Code::Internal, "The desk met an error of its own. Its log has the cause.")
    }
}

/// Checks a short text that is stored and shown on one line.
pub fn check_line(field: &str, text: &str, most_bytes: usize) -> Result<()> {
    let fault = if text.is_empty() {
        "is empty".to_owned()
    } else if text.len() > most_bytes {
        format!("is {} bytes long, and may be up to {most_bytes}", text.len())
    } else if text.chars().any(char::is_control) {
        "holds a control character".to_owned()
    } else {
        return Ok(());
    };
    Err(Problem::invalid(field, format!("`{field}` {fault}.")))
}
