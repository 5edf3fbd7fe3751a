//! Errors as RFC 9457 problems.

use axum::http::{HeaderValue, StatusCode, header};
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
        let mut response = (status_of(&self.problem), content_type, axum::Json(&self)).into_response();
        let advice = match self.problem.code {
            Code::Unauthenticated => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            Code::Unavailable => Some((header::RETRY_AFTER, HeaderValue::from(2))),
            _ => None,
        };
        response.headers_mut().extend(advice);
        response
    }
}

/// axum refuses a bad path, query, method or size in plain text. This makes those problems too.
pub async fn from_rejection(response: Response) -> Response {
    let is_problem =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/problem+json");
    if is_problem || !response.status().is_client_error() {
        return response;
    }
    let problem = match response.status() {
        StatusCode::NOT_FOUND => {
            Problem::new(Code::NotFound, "The API has no such path. /api/openapi.json lists them.")
        }
        StatusCode::METHOD_NOT_ALLOWED => Problem::new(Code::MethodNotAllowed, "This path does not take that method."),
        StatusCode::PAYLOAD_TOO_LARGE => Problem::new(Code::TooLarge, "A request's body may be up to 1 MiB."),
        _ => {
            let text = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
            Problem::new(Code::Malformed, String::from_utf8_lossy(&text))
        }
    };
    ProblemDetails::from(problem).into_response()
}
