//! Finds the caller by token or sign-in cookie, and turns away a request that has none.

use super::problem::ProblemDetails;
use super::{Site, entrance};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use sagadesk_core::access::{Caller, CredentialKind};
use sagadesk_core::engine::Desk;
use sagadesk_core::problem::Code;
use sagadesk_core::{Problem, Result};

pub const COOKIE: &str = "sagadesk_sign_in";

pub async fn require(State(site): State<Site>, mut request: Request, next: Next) -> Response {
    let problem = match identify(&site.desk, request.headers()).await {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            return next.run(request).await;
        }
        Err(problem) => problem,
    };
    let path = request.uri().path();
    if request.method() != Method::GET || path.starts_with("/api/") || matches!(path, "/live" | "/metrics") {
        ProblemDetails::from(problem).into_response()
    } else if problem.code == Code::Unauthenticated {
        let here = request.uri().path_and_query().map_or("/", |here| here.as_str());
        let query = url::form_urlencoded::Serializer::new(String::new()).append_pair("next", here).finish();
        Redirect::to(&format!("/sign-in?{query}")).into_response()
    } else {
        entrance::trouble(&problem)
    }
}

pub async fn identify(desk: &Desk, headers: &HeaderMap) -> Result<Caller> {
    let authorization = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let (caller, detail) =
        if let Some((_, token)) = authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            (
                desk.identify(CredentialKind::Token, token.trim()).await?,
                "This token is not valid. It may have been revoked.",
            )
        } else if let Some(cookie) = CookieJar::from_headers(headers).get(COOKIE) {
            (desk.identify(CredentialKind::SignIn, cookie.value()).await?, "Your sign-in has ended.")
        } else {
            (None, "Sign in, or send `Authorization: Bearer TOKEN`.")
        };
    caller.ok_or_else(|| Problem::new(Code::Unauthenticated, detail))
}
