//! `sagadesk demo`: the desk, with the shop trading through it.

mod history;
mod refunds;

use super::access::with_roles;
use super::database::Database;
use super::serve::Server;
use super::{Options, local_origin};
use crate::postgres::PrivatePostgres;
use crate::web::Site;
use crate::web::invitation::{Invitation, ROLES, person};
use anyhow::{Context, Result, ensure};
use rand::distr::{Alphanumeric, SampleString};
use sagadesk_core::access::{Caller, Role, Verb};
use sagadesk_core::action::perform;
use sagadesk_core::config::{Config, Document};
use sagadesk_core::listing::Filter;
use sagadesk_core::view::OrderDetail;
use sagadesk_core::{Desk, read};
use sagadesk_shop::Shop;
use std::path::Path;
use std::time::Duration;

/// Emptied at each start, unlike a folder that was asked for.
const SCRATCH_DATA_DIR: &str = "sagadesk-demo";
const ORDERS_PER_MINUTE: u32 = 6;

/// One for each way in.
struct StuckOrders {
    orchestrated: String,
    attached: String,
    choreographed: String,
    in_request: String,
}

pub async fn run(options: &Options, orders: u32) -> Result<()> {
    let server = Server::bind(options).await?;
    if options.data_dir.is_none() && Database::given_url().is_none() {
        PrivatePostgres::discard(Path::new(SCRATCH_DATA_DIR))?;
    }
    let database = Database::open(Some(options.data_dir.as_deref().unwrap_or(Path::new(SCRATCH_DATA_DIR))))?;
    database.keep_running();
    let is_new = claim(&database).await?;

    let shop = Shop::open(database.connect_options()).await.context("cannot open the shop")?;
    let config = [shop.desk_config(), shop.wholesale_config(), shop.marketplace_config(), shop.kiosk_config()].concat();
    let mut document = Document::new("the shop's sagadesk.toml", config);
    let desk = Desk::open(database.connect_options(), document.load()?).await?;
    let token =
        perform(&desk, &Caller::command_line(), &with_roles(Verb::CreateToken, "shop".to_owned(), &[Role::Service]))
            .await?;
    shop.connect_to_desk(&local_origin(server.address), &token.secret.context("no token was made")?);
    let timekeeper = desk.clone();
    shop.stripe().set_clock(move || timekeeper.clock.now().timestamp());
    let origin = options.origin(server.address);
    desk.run_engine(document);

    let invitation =
        Invitation { secret: Alphanumeric.sample_string(&mut rand::rng(), 32), switches_url: shop.switches_url() };
    let open_for_business = async {
        let story = match is_new {
            true => Some(StuckOrders {
                orchestrated: history::make(&desk, &shop, orders).await?,
                attached: shop.make_wholesale_history().await?,
                choreographed: shop.make_marketplace_history(desk.clock.now()).await?,
                in_request: shop.make_kiosk_history().await?,
            }),
            false => None,
        };
        until_mirrored(&desk, story.as_ref().map(|orders| orders.attached.as_str())).await?;
        // Only now, since the clock jumps while the history is made.
        desk.check_alerts().await?;
        desk.run_alerts(&origin);
        shop.start_trading(ORDERS_PER_MINUTE);
        greet(&origin, &invitation, story);
        std::future::pending().await
    };
    let site = Site::new(desk.clone(), Some(invitation.clone()));
    let ending = tokio::select! {
        ending = server.run(site) => ending,
        failure = open_for_business => failure,
    };
    shop.close().await;
    ending
}

/// Adds the demo's people, unless the database belongs to a real desk. Says whether it has no orders yet.
async fn claim(database: &Database) -> Result<bool> {
    let (desk, caller) = (Desk::open(database.connect_options(), Config::default()).await?, Caller::command_line());
    let people = read::people(&desk, &caller).await?;
    let is_new = read::orders(&desk, &caller, &Filter::default()).await?.items.is_empty();
    let has = |role| people.iter().any(|known| known.id == person(role));
    ensure!(
        has(ROLES[0]) || is_new && people.is_empty(),
        "this database is in use, and the demo would open it to anyone with its link. \
         Unset DATABASE_URL or choose another --data-dir"
    );
    for role in ROLES.into_iter().filter(|role| !has(*role)) {
        perform(&desk, &caller, &with_roles(Verb::AddPerson, person(role), &[role])).await?;
    }
    desk.close().await;
    Ok(is_new)
}

/// So that the first page is not caught halfway through the attached service's history.
async fn until_mirrored(desk: &Desk, order: Option<&str>) -> Result<()> {
    let Some(order) = order else { return Ok(()) };
    let caller = Caller::command_line();
    let is_whole = |detail: OrderDetail| !detail.payments.is_empty() && !detail.order.sagas.is_empty();
    let waiting = async {
        while !read::order(desk, &caller, order).await.is_ok_and(is_whole) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(2), waiting)
        .await
        .context("the desk has not mirrored the wholesale service")
}

fn greet(origin: &str, invitation: &Invitation, stuck_orders: Option<StuckOrders>) {
    println!("sagadesk is at {origin}\n");
    println!("  Sign in with any role:  {origin}{}", invitation.path());
    println!("  The shop's switches:    {}\n", invitation.switches_url);
    if let Some(StuckOrders { orchestrated: order, attached, choreographed, in_request }) = stuck_orders {
        println!("As support, search for order {order}: it was paid and cancelled, and its refund has failed.");
        println!("As on-call, set “refund” to healthy among the switches, retry, and watch the case close.");
        println!("As approver, open Refunds and pay the requests that are waiting.");
        println!("Order {attached} is stuck in a service that the desk only attaches to. On-call can retry it too.");
        println!("Order {choreographed} is choreographed by events, and {in_request} ran inside one request.\n");
    }
    println!("Ctrl-C stops the demo.");
}
