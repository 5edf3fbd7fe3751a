//! Finds the caller by token or sign-in cookie.

use axum::http::{HeaderMap, header};
use axum_extra::extract::CookieJar;
use sagadesk_core::access::{Caller, CredentialKind, Permission};
use sagadesk_core::problem::Code;
use sagadesk_core::{Desk, Problem, Result};

pub const COOKIE: &str = "sagadesk_sign_in";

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

/// Asked afresh before each part of a stream or a download.
pub async fn authorise(desk: &Desk, headers: &HeaderMap, permission: Permission) -> Result<Caller> {
    let caller = identify(desk, headers).await?;
    caller.require(permission).map(|()| caller)
}
