//! Signing in and out, one-time links, and the demo's choice of role.

use super::credentials::COOKIE;
use super::invitation::{Invitation, ROLES, person};
use super::problem::{advice, status_of};
use super::visitor::Visitor;
use super::{Site, assets};
use axum::extract::{Path, Query, State};
use axum::http::{HeaderValue, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use sagadesk_app::entrance::Entrance;
use sagadesk_core::access::Role;
use sagadesk_core::action::{sign_in, single_sign_on};
use sagadesk_core::problem::Code;
use sagadesk_core::{Problem, Result};
use serde::Deserialize;
use std::net::IpAddr;
use std::num::NonZeroU32;

const PAGES: Entrance = Entrance { assets: assets::PATH };
const ATTEMPTS_PER_NAME_PER_MINUTE: NonZeroU32 = NonZeroU32::new(10).unwrap();
const ATTEMPTS_PER_ADDRESS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(60).unwrap();

/// By name against guessing from many places, and by address against trying many names.
pub struct Attempts {
    by_name: DefaultKeyedRateLimiter<String>,
    by_address: DefaultKeyedRateLimiter<IpAddr>,
}

impl Default for Attempts {
    fn default() -> Self {
        Self {
            by_name: RateLimiter::keyed(Quota::per_minute(ATTEMPTS_PER_NAME_PER_MINUTE)),
            by_address: RateLimiter::keyed(Quota::per_minute(ATTEMPTS_PER_ADDRESS_PER_MINUTE)),
        }
    }
}

impl Attempts {
    pub fn count(&self, name: Option<&str>, address: IpAddr) -> Result<()> {
        self.by_name.retain_recent();
        self.by_address.retain_recent();
        let by_name = |name: &str| self.by_name.check_key(&name.trim().to_lowercase().chars().take(100).collect());
        let within_limits = self.by_address.check_key(&address).and_then(|()| name.map_or(Ok(()), by_name));
        within_limits
            .map_err(|_| Problem::new(Code::TooManyAttempts, "Too many attempts. Wait a minute and try again."))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    name: String,
    password: String,
    next: String,
    role: Option<Role>,
}

pub async fn sign_in_page(State(site): State<Site>, Query(fields): Query<Fields>) -> Html<String> {
    sign_in_form(&site, String::new(), fields.next, None)
}

/// The address of a way in, after which the visitor comes to `next`.
pub fn leading_on(path: &str, next: &str) -> String {
    format!("{path}?next={}", String::from_iter(url::form_urlencoded::byte_serialize(next.as_bytes())))
}

fn sign_in_form(site: &Site, name: String, next: String, problem: Option<String>) -> Html<String> {
    let sso_link = single_sign_on::is_offered(&site.desk).then(|| leading_on(super::single_sign_on::BEGIN, &next));
    Html(PAGES.sign_in(name, next, sso_link, problem))
}

pub async fn sign_in(
    State(site): State<Site>,
    Extension(visitor): Extension<Visitor>,
    Form(Fields { name, password, next, .. }): Form<Fields>,
) -> Response {
    let attempt = async {
        site.shared.attempts.count(Some(&name), visitor.address)?;
        sign_in::with_password(&site.desk, &name, password).await
    };
    match attempt.await {
        Ok(secret) => signed_in(secret, &next),
        Err(problem) => refused(&site, &visitor, name, next, problem),
    }
}

pub fn refused(site: &Site, visitor: &Visitor, name: String, next: String, problem: Problem) -> Response {
    // The name is left out, since people type their password there by mistake.
    tracing::warn!(peer = %visitor.address, code = %problem.code, "sign-in refused");
    (status_of(&problem), advice(&problem), sign_in_form(site, name, next, Some(problem.detail))).into_response()
}

pub async fn sign_out(State(site): State<Site>, cookies: CookieJar) -> Response {
    let secret = cookies.get(COOKIE).map(Cookie::value).unwrap_or_default();
    match sign_in::sign_out(&site.desk, secret).await {
        Ok(()) => (cookies.remove(Cookie::build(COOKIE).path("/")), Redirect::to("/sign-in")).into_response(),
        Err(problem) => trouble(&problem),
    }
}

/// Looking uses nothing up, since chat tools fetch the links that people paste.
pub async fn welcome_page(State(site): State<Site>, Path(secret): Path<String>) -> Response {
    let holder = sign_in::link_holder(&site.desk, &secret).await;
    holder.map_or_else(
        |problem| trouble(&problem),
        |holder| Html(PAGES.welcome(holder, String::new(), None)).into_response(),
    )
}

pub async fn welcome(State(site): State<Site>, Path(secret): Path<String>, Form(fields): Form<Fields>) -> Response {
    let problem = match sign_in::redeem_link(&site.desk, &secret, &fields.name, fields.password).await {
        Ok(secret) => return signed_in(secret, "/"),
        Err(problem) => problem,
    };
    match sign_in::link_holder(&site.desk, &secret).await {
        Ok(holder) => {
            (status_of(&problem), Html(PAGES.welcome(holder, fields.name, Some(problem.detail)))).into_response()
        }
        Err(problem) => trouble(&problem),
    }
}

fn invitation<'a>(site: &'a Site, secret: &str) -> Result<&'a Invitation> {
    let invitation = site.shared.demo.as_ref().filter(|invitation| invitation.secret == secret);
    invitation.ok_or_else(|| {
        Problem::new(Code::NotFound, "This link is not that of a running demo. Each start prints a new one.")
    })
}

pub async fn demo_page(State(site): State<Site>, Path(secret): Path<String>) -> Response {
    let page = invitation(&site, &secret).map(|invitation| PAGES.demo(&ROLES, invitation.switches_url.clone()));
    page.map_or_else(|problem| trouble(&problem), |page| Html(page).into_response())
}

pub async fn take_role(State(site): State<Site>, Path(secret): Path<String>, Form(fields): Form<Fields>) -> Response {
    let attempt = async {
        invitation(&site, &secret)?;
        let role = fields
            .role
            .filter(|role| ROLES.contains(role))
            .ok_or_else(|| Problem::invalid("role", "Choose a role."))?;
        sign_in::vouched_for(&site.desk, &person(role)).await
    };
    attempt.await.map_or_else(|problem| trouble(&problem), |secret| signed_in(secret, "/"))
}

pub fn signed_in(secret: String, next: &str) -> Response {
    let cookie = Cookie::build((COOKIE, secret)).path("/").http_only(true).same_site(SameSite::Lax);
    // Browsers read `//host` and `/\host` as another site, and drop tabs before they do.
    let is_ours = next.starts_with('/')
        && !next.starts_with("//")
        && next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    (CookieJar::new().add(cookie), Redirect::to(if is_ours { next } else { "/" })).into_response()
}

pub fn trouble(problem: &Problem) -> Response {
    let is_passing = matches!(problem.code, Code::Unavailable | Code::Overloaded);
    let title = match problem.code {
        Code::Unavailable => "The database is not answering",
        Code::Overloaded => "The desk is busy",
        Code::NotFound => "This link does not work",
        Code::Forbidden => "Not for your role",
        _ => "Something went wrong",
    };
    let reload = is_passing.then_some([(header::REFRESH, HeaderValue::from(3))]);
    (status_of(problem), advice(problem), reload, Html(PAGES.trouble(title, problem.detail.clone(), is_passing)))
        .into_response()
}
