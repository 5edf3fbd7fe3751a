//! Errors as RFC 9457 problems.

use axum::extract::Request;
use axum::http::{HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sagadesk_core::Problem;
use sagadesk_core::problem::Code;
use serde::Serialize;

pub type Answer<T> = Result<T, ProblemDetails>;

#[derive(Serialize, utoipa::ToSchema)]
pub struct ProblemDetails {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    #[serde(flatten)]
    problem: Problem,
}

pub fn status_of(problem: &Problem) -> StatusCode {
    StatusCode::from_u16(problem.code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

impl From<Problem> for ProblemDetails {
    fn from(problem: Problem) -> Self {
        let status = status_of(&problem);
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            problem,
        }
    }
}

impl IntoResponse for ProblemDetails {
    fn into_response(self) -> Response {
        let content_type = [(header::CONTENT_TYPE, "application/problem+json")];
        (status_of(&self.problem), advice(&self.problem), content_type, axum::Json(&self)).into_response()
    }
}

/// How to get in, or when to try again.
pub fn advice(problem: &Problem) -> Option<[(HeaderName, &'static str); 1]> {
    match problem.code {
        Code::Unauthenticated => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
        Code::Unavailable | Code::Overloaded => Some([(header::RETRY_AFTER, "2")]),
        Code::TooManyAttempts => Some([(header::RETRY_AFTER, "60")]),
        _ => None,
    }
}

/// axum refuses a bad path, query or method in plain text. Under `/api`, this makes those problems too.
pub async fn from_api_rejection(request: Request, next: Next) -> Response {
    let is_of_the_api = request.uri().path().starts_with("/api/");
    let response = next.run(request).await;
    let is_problem =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/problem+json");
    if !is_of_the_api || is_problem || !response.status().is_client_error() {
        return response;
    }
    let problem = match response.status() {
        StatusCode::NOT_FOUND => {
            Problem::new(Code::NotFound, "The API has no such path. /api/openapi.json lists them.")
        }
        StatusCode::METHOD_NOT_ALLOWED => Problem::new(Code::MethodNotAllowed, "This path does not take that method."),
        _ => {
            let text = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
            Problem::new(Code::Malformed, String::from_utf8_lossy(&text))
        }
    };
    ProblemDetails::from(problem).into_response()
}
