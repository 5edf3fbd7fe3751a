//! The page as a whole, and what it says at the top.

use axum::response::Html;

use super::html::{escape, form};
use super::{board, sidebar, stripe};
use crate::endpoint::Endpoint;
use crate::shop::Shop;
use crate::switchboard::Mode;

const STYLE: &str = include_str!("page.css");

pub enum Notice {
    Placed(String),
    Failed(String),
}

pub async fn render(shop: &Shop, notice: Option<Notice>) -> Html<String> {
    let desk_url = shop.parts.desk.url().map(|url| escape(&url));
    let desk_link = desk_url.as_ref().map(|url| format!(r#"<a href="{url}/">Open the desk</a>"#)).unwrap_or_default();
    let notice = notice.map(|notice| banner(notice, desk_url.as_deref())).unwrap_or_default();
    let health = health(shop);
    let mend = form("mend", r#"<button class="main">Mend everything</button>"#);
    let services = board::services(shop);
    let legend = board::legend();
    let stripe = stripe::card(shop);
    let sidebar = sidebar::render(shop).await;
    Html(format!(
        r#"<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Shop switches</title>
    <style>{STYLE}</style>
  </head>
  <body>
    <header>
      <div>
        <div class="title"><h1>Shop switches</h1>{health}</div>
        <p class="dim">Break a service, place an order, and see what the desk makes of it.</p>
      </div>
      <div class="row">{desk_link}{mend}</div>
    </header>
    <main>
      {notice}
      <div class="stack">{services}{legend}{stripe}</div>
      <div class="stack">{sidebar}</div>
    </main>
  </body>
</html>"#
    ))
}

fn health(shop: &Shop) -> String {
    let modes = Endpoint::ALL.map(|endpoint| shop.parts.switchboard.of(endpoint).mode());
    match modes.iter().filter(|mode| **mode != Mode::Healthy).count() {
        0 if stripe::is_disturbed(shop) => r#"<span class="tag bad">Stripe is misbehaving</span>"#.to_owned(),
        0 => r#"<span class="tag ok">All healthy</span>"#.to_owned(),
        broken => format!(r#"<span class="tag bad">{broken} of {} endpoints broken</span>"#, modes.len()),
    }
}

fn banner(notice: Notice, desk_url: Option<&str>) -> String {
    match notice {
        Notice::Placed(order_id) => {
            let order_id = escape(&order_id);
            let order = match desk_url {
                Some(url) => format!(r#"<a href="{url}/orders/{order_id}">{order_id}</a>"#),
                None => order_id,
            };
            format!(r#"<p class="notice ok" role="status">Order {order} is placed.</p>"#)
        }
        Notice::Failed(problem) => {
            format!(r#"<p class="notice bad" role="alert">That did not work: {}</p>"#, escape(&problem))
        }
    }
}
