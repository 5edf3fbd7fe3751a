//! The way to the identity provider, and back.

use super::visitor::Visitor;
use super::{Site, entrance};
use axum::Extension;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use sagadesk_core::action::single_sign_on::{self, Pending};
use sagadesk_core::problem::Code;
use sagadesk_core::{Problem, words};
use serde::Deserialize;

pub const BEGIN: &str = "/sign-in/sso";
pub const CALLBACK: &str = "/sign-in/sso/callback";
const COOKIE: &str = "sagadesk_sso";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    next: String,
    state: String,
    code: String,
    error: Option<String>,
}

pub async fn begin(
    State(site): State<Site>,
    Extension(visitor): Extension<Visitor>,
    Query(fields): Query<Fields>,
) -> Response {
    // A longer one would not fit in the cookie.
    let next = Some(fields.next).filter(|next| next.len() < 1000).unwrap_or_default();
    let attempt = async {
        site.shared.attempts.count(None, visitor.address)?;
        let (provider, pending) = single_sign_on::begin(&site.desk, &format!("{}{CALLBACK}", visitor.origin)).await?;
        Ok((provider, serde_json::to_string(&(pending, &next)).map_err(Problem::internal)?))
    };
    match attempt.await {
        Ok((provider, kept)) => {
            let cookie = Cookie::build((COOKIE, kept)).path(BEGIN).http_only(true).same_site(SameSite::Lax);
            (CookieJar::new().add(cookie), Redirect::to(&provider)).into_response()
        }
        Err(problem) => entrance::refused(&site, &visitor, String::new(), next, problem),
    }
}

pub async fn finish(
    State(site): State<Site>,
    Extension(visitor): Extension<Visitor>,
    cookies: CookieJar,
    Query(Fields { state, code, error, .. }): Query<Fields>,
) -> Response {
    let kept = cookies.get(COOKIE).and_then(|cookie| serde_json::from_str::<(Pending, String)>(cookie.value()).ok());
    let (pending, next) = kept.unzip();
    let attempt = async {
        site.shared.attempts.count(None, visitor.address)?;
        let why = match (pending, error) {
            (Some(pending), None) => {
                let callback = format!("{}{CALLBACK}", visitor.origin);
                return single_sign_on::finish(&site.desk, &callback, pending, &state, code).await;
            }
            (Some(_), Some(error)) => format!("The identity provider answered “{}”.", words::shortened(&error, 40)),
            (None, _) => "This browser has not begun a sign-in here. Try again.".to_owned(),
        };
        Err(Problem::new(Code::Unauthenticated, why))
    };
    let (outcome, next) = (attempt.await, next.unwrap_or_default());
    let response = match outcome {
        Ok(secret) => entrance::signed_in(secret, &next),
        Err(problem) => entrance::refused(&site, &visitor, String::new(), next, problem),
    };
    (cookies.remove(Cookie::build(COOKIE).path(BEGIN)), response).into_response()
}
