//! Hands pages and server functions to Leptos.

use super::headers::CONTENT_POLICY;
use super::problem::ProblemDetails;
use super::{MOST_BODY_BYTES, Site, assets, entrance};
use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum_extra::extract::cookie::{Cookie, CookieJar};
use leptos::prelude::{provide_context, use_context};
use sagadesk_app::{Notice, Visit};
use sagadesk_core::Problem;
use sagadesk_core::access::{Caller, Permission};
use sagadesk_core::problem::Code;

pub async fn page(
    State(site): State<Site>,
    Extension(caller): Extension<Caller>,
    cookies: CookieJar,
    request: Request,
) -> Response {
    if let Err(problem) = caller.require(Permission::Read) {
        return entrance::trouble(&problem);
    }
    let notice = cookies.get(Notice::COOKIE).and_then(|cookie| serde_json::from_str(cookie.value()).ok());
    let context = context(&site, caller, request.headers(), notice);
    let render = leptos_axum::render_app_async_with_context(context, || {
        allow_own_scripts();
        sagadesk_app::document(assets::PATH, assets::HAS_WASM)
    });
    // Leptos frees a page only once its body has been read to the end, which a client that hangs up never does.
    let rendering = tokio::spawn(async move {
        let (parts, body) = render(request).await.into_parts();
        to_bytes(body, usize::MAX).await.map(|page| Response::from_parts(parts, Body::from(page)))
    });
    match rendering.await.map_err(Problem::internal).and_then(|page| page.map_err(Problem::internal)) {
        Ok(page) => (cookies.remove(Cookie::build(Notice::COOKIE).path("/")), page).into_response(),
        Err(problem) => entrance::trouble(&problem),
    }
}

pub async fn server_function(
    State(site): State<Site>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Response {
    let context = context(&site, caller, request.headers(), None);
    // Leptos reads a body whatever its size.
    let (parts, body) = request.into_parts();
    let Ok(body) = to_bytes(body, MOST_BODY_BYTES).await else {
        return ProblemDetails::from(Problem::new(Code::TooLarge, "A request's body may be up to 1 MiB."))
            .into_response();
    };
    leptos_axum::handle_server_fns_with_context(context, Request::from_parts(parts, body.into())).await.into_response()
}

fn context(
    site: &Site,
    caller: Caller,
    headers: &HeaderMap,
    notice: Option<Notice>,
) -> impl Fn() + Clone + Send + Sync + use<> {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let origin = site.public_origin.as_deref().map_or_else(|| format!("http://{host}"), str::to_owned);
    // The demo's link opens every role, so it is shown only to those who came by it.
    let came_by_link = crate::demo::ROLES.iter().any(|role| caller.name == crate::demo::person(*role));
    let demo_path = site.demo.as_ref().filter(|_| came_by_link).map(|invitation| invitation.path());
    let (desk, visit) = (site.desk.clone(), Visit { caller, origin, notice, demo_path });
    move || {
        provide_context(desk.clone());
        provide_context(visit.clone());
    }
}

fn allow_own_scripts() {
    if let Some((nonce, response)) = leptos::nonce::use_nonce().zip(use_context::<leptos_axum::ResponseOptions>())
        && let Ok(policy) =
            format!("{CONTENT_POLICY}; script-src 'nonce-{nonce}' 'strict-dynamic' 'wasm-unsafe-eval'").try_into()
    {
        response.insert_header(header::CONTENT_SECURITY_POLICY, policy);
    }
}
