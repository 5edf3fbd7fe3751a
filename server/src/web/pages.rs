//! Hands pages and server functions to Leptos.

use super::headers::CONTENT_POLICY;
use super::visitor::Visitor;
use super::{Site, assets, entrance};
use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum_extra::extract::cookie::{Cookie, CookieJar};
use leptos::prelude::{provide_context, use_context};
use sagadesk_app::{Notice, Visit};
use sagadesk_core::Problem;
use sagadesk_core::access::Caller;

pub async fn page(
    State(site): State<Site>,
    Extension(caller): Extension<Caller>,
    Extension(visitor): Extension<Visitor>,
    cookies: CookieJar,
    request: Request,
) -> Response {
    let notice = cookies.get(Notice::COOKIE).and_then(|cookie| serde_json::from_str(cookie.value()).ok());
    let context = context(&site, caller, visitor, notice);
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
    Extension(visitor): Extension<Visitor>,
    request: Request,
) -> Response {
    let context = context(&site, caller, visitor, None);
    leptos_axum::handle_server_fns_with_context(context, request).await.into_response()
}

fn context(
    site: &Site,
    caller: Caller,
    Visitor { origin, .. }: Visitor,
    notice: Option<Notice>,
) -> impl Fn() + Clone + Send + Sync + use<> {
    // The demo's link opens every role, so it is shown only to those who came by it.
    let came_by_link =
        crate::web::invitation::ROLES.iter().any(|role| caller.name == crate::web::invitation::person(*role));
    let demo_path = site.shared.demo.as_ref().filter(|_| came_by_link).map(|invitation| invitation.path());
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
