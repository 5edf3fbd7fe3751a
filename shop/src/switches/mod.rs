//! The page of switches: its routes, and what its buttons do.

mod board;
mod html;
mod page;
mod sidebar;
mod stripe;

use axum::extract::{Form, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Router, middleware};
use serde::Deserialize;

use self::page::Notice;
use crate::basket::Basket;
use crate::endpoint::Endpoint;
use crate::shop::Shop;

/// Each form posts its command to the page's own address.
#[derive(Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
enum Command {
    /// The target is the name of an endpoint or of a whole service.
    Set {
        target: String,
        mode: String,
    },
    Place {
        basket: String,
    },
    Mend,
    Settle,
    Pause,
    Resume,
    SetStripe {
        row: String,
        position: String,
    },
    SetStripeWebhooks {
        position: String,
    },
    ExpireStripeKeys,
}

#[derive(Deserialize)]
struct Shown {
    placed: Option<String>,
}

/// The only guard: other local users and web pages can reach the port, but cannot guess this.
pub fn secret_path() -> String {
    format!("/{:032x}", rand::random::<u128>())
}

pub fn router(shop: &Shop, secret_path: &str) -> Router {
    Router::new()
        .route(secret_path, get(show).post(obey))
        .route(&format!("{secret_path}/{}", stripe::EXPORT_FILE), get(export))
        .route_layer(middleware::map_response(keep_private))
        .with_state(shop.clone())
}

async fn keep_private(response: Response) -> impl IntoResponse {
    let headers = [
        // A link to the desk would otherwise be free to carry the secret path with it.
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"),
    ];
    (headers, response)
}

async fn show(State(shop): State<Shop>, Query(shown): Query<Shown>) -> Html<String> {
    page::render(&shop, shown.placed.map(Notice::Placed)).await
}

async fn export(State(shop): State<Shop>) -> impl IntoResponse {
    let headers = [(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, "attachment")];
    (headers, shop.stripe().payments_export())
}

/// Redirects after a success, so that reloading the page does not repeat the command.
async fn obey(State(shop): State<Shop>, Form(command): Form<Command>) -> Response {
    match carry_out(&shop, command).await {
        Ok(None) => Redirect::to(&shop.switches_url()).into_response(),
        Ok(Some(order_id)) => Redirect::to(&format!("{}?placed={order_id}", shop.switches_url())).into_response(),
        Err((status, problem)) => (status, page::render(&shop, Some(Notice::Failed(problem))).await).into_response(),
    }
}

/// Returns the order's id, where the command placed one.
async fn carry_out(shop: &Shop, command: Command) -> Result<Option<String>, (StatusCode, String)> {
    let unknown = |name: &str| (StatusCode::BAD_REQUEST, format!("the shop has nothing named “{name}”"));
    let failed = |error: anyhow::Error| (StatusCode::BAD_GATEWAY, format!("{error:#}"));
    match command {
        Command::Set { target, mode } => {
            let mode = board::mode_named(&mode).ok_or_else(|| unknown(&mode))?;
            let is_target = |endpoint: &Endpoint| endpoint.name() == target || endpoint.service().name() == target;
            let endpoints: Vec<_> = Endpoint::ALL.into_iter().filter(is_target).collect();
            if endpoints.is_empty() {
                return Err(unknown(&target));
            }
            endpoints.into_iter().for_each(|endpoint| shop.set(endpoint, mode));
        }
        Command::Place { basket } => {
            let basket = Basket::ALL.into_iter().find(|kind| kind.name() == basket).ok_or_else(|| unknown(&basket))?;
            return Ok(Some(shop.place(basket).await.map_err(failed)?.order_id));
        }
        Command::Mend => shop.mend_everything(),
        Command::Settle => shop.settle_pending().await.map_err(failed)?,
        Command::Pause => shop.parts.pace.send_modify(|pace| pace.paused = true),
        Command::Resume => shop.parts.pace.send_modify(|pace| pace.paused = false),
        Command::SetStripe { row, position } => {
            let setting = stripe::setting_named(&row, &position);
            let (operation, fault) = setting.ok_or_else(|| unknown(&format!("{row}: {position}")))?;
            shop.stripe().fail_always(operation, fault);
        }
        Command::SetStripeWebhooks { position } => match position.as_str() {
            "sent" => shop.stripe().pause_webhooks(false),
            "paused" => shop.stripe().pause_webhooks(true),
            _ => return Err(unknown(&position)),
        },
        Command::ExpireStripeKeys => shop.stripe().expire_keys(),
    }
    Ok(None)
}
