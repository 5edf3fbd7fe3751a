//! The shop as a whole: opening it, working it from outside, and closing it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use sqlx::postgres::PgConnectOptions;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::basket::Basket;
use crate::books::Books;
use crate::database::Databases;
use crate::desk::Desk;
use crate::endpoint::Endpoint;
use crate::listener::Loopback;
use crate::service::orders::{self, Placed};
use crate::service::{Service, payments, stock};
use crate::stripe::{self, Simulator};
use crate::switchboard::{Mode, Switchboard};
use crate::trading::{self, Pace};
use crate::{gateway, kiosk, marketplace, switches, wholesale};

const CLOSING_GRACE: Duration = Duration::from_secs(5);

/// A running shop. Clones share it, and it runs until [`Shop::close`].
#[derive(Clone)]
pub struct Shop {
    pub(crate) parts: Arc<Parts>,
}

pub struct Parts {
    pub databases: Databases,
    pub desk: Desk,
    pub switchboard: Switchboard,
    pub pace: watch::Sender<Pace>,
    pub tasks: TaskTracker,
    pub closing: CancellationToken,
    /// In the order of `Service::ALL`.
    service_urls: Vec<String>,
    switches_url: String,
    wholesale_url: String,
    marketplace_url: String,
    stripe: Simulator,
}

impl Shop {
    /// `postgres` may create databases. Binds ephemeral loopback ports.
    pub async fn open(postgres: PgConnectOptions) -> anyhow::Result<Shop> {
        let mut bound = Vec::new();
        for service in Service::ALL {
            bound.push(Loopback::bind().await.with_context(|| format!("binding a port for {}", service.name()))?);
        }
        let (listeners, service_urls): (Vec<_>, _) = bound.into_iter().unzip();
        let (switches_listener, switches_origin) = Loopback::bind().await.context("binding a port for the switches")?;
        let (wholesale_listener, wholesale_url) = Loopback::bind().await.context("binding a port for wholesale")?;
        let (bus_listener, marketplace_url) = Loopback::bind().await.context("binding a port for the marketplace")?;
        let secret_path = switches::secret_path();
        let (databases, desk) = (Databases::open(&postgres).await?, Desk::new()?);
        let (tasks, closing) = (TaskTracker::new(), CancellationToken::new());
        let stripe = Simulator::open(&databases.stripe, &tasks, &closing).await?;
        let parts = Arc::new(Parts {
            databases,
            desk,
            switchboard: Switchboard::default(),
            pace: watch::Sender::default(),
            tasks,
            closing,
            service_urls,
            switches_url: format!("{switches_origin}{secret_path}"),
            wholesale_url,
            marketplace_url,
            stripe,
        });
        let shop = Shop { parts };

        let Parts { tasks, closing, pace, .. } = &*shop.parts;
        for (service, listener) in Service::ALL.into_iter().zip(listeners) {
            tasks.spawn(listener.serve(gateway::router(&shop, service), closing.clone()));
        }
        tasks.spawn(switches_listener.serve(switches::router(&shop, &secret_path), closing.clone()));
        tasks.spawn(closing.clone().run_until_cancelled_owned(trading::run(shop.clone(), pace.subscribe())));
        tasks.spawn(wholesale_listener.serve(wholesale::router(&shop.parts.databases.wholesale), closing.clone()));
        tasks.spawn(closing.clone().run_until_cancelled_owned(wholesale::run(shop.clone())));
        tasks.spawn(bus_listener.serve(marketplace::router(&shop).merge(kiosk::router(&shop)), closing.clone()));
        Ok(shop)
    }

    /// The text of a `sagadesk.toml` for this shop.
    pub fn desk_config(&self) -> String {
        let config = include_str!("../sagadesk.toml")
            .replace("{stripe}", &self.stripe().url())
            .replace("{stripe_api_key}", stripe::API_KEY)
            .replace("{stripe_webhook_secret}", stripe::WEBHOOK_SECRET);
        Service::ALL.into_iter().fold(config, |config, service| {
            config.replace(&format!("{{{}}}", service.name()), self.service_url(service))
        })
    }

    /// The further config that attaches the desk to the wholesale service.
    pub fn wholesale_config(&self) -> String {
        wholesale::desk_config(&self.parts.databases.wholesale, &self.parts.wholesale_url)
    }

    /// Gives an order that is stuck.
    pub async fn make_wholesale_history(&self) -> anyhow::Result<String> {
        wholesale::make_history(&self.parts.databases.wholesale).await.context("making wholesale's history")
    }

    /// The further config by which the desk relays and follows the marketplace's events.
    pub fn marketplace_config(&self) -> String {
        marketplace::desk_config(&self.parts.databases.marketplace, &self.parts.marketplace_url)
    }

    /// The further config by which the desk asks the kiosk to undo a sale. It listens beside the marketplace.
    pub fn kiosk_config(&self) -> String {
        kiosk::desk_config(&self.parts.marketplace_url)
    }

    /// Gives an order whose undo has not come.
    pub async fn make_marketplace_history(&self, now: chrono::DateTime<chrono::Utc>) -> anyhow::Result<String> {
        marketplace::make_history(self, now).await.context("making the marketplace's history")
    }

    /// Gives an order whose reservation is stranded.
    pub async fn make_kiosk_history(&self) -> anyhow::Result<String> {
        let order_id = "K-4001";
        self.set(Endpoint::Release, Mode::Down);
        let is_stranded = kiosk::sell_on_a_declined_card(self, order_id).await;
        self.set(Endpoint::Release, Mode::Healthy);
        anyhow::ensure!(is_stranded?, "the kiosk's undo did not fail");
        Ok(order_id.to_owned())
    }

    pub fn url(&self, endpoint: Endpoint) -> String {
        format!("{}{}", self.service_url(endpoint.service()), endpoint.path())
    }

    pub fn stripe(&self) -> &Simulator {
        &self.parts.stripe
    }

    /// The page of switches. Whoever knows this address can work them.
    pub fn switches_url(&self) -> String {
        self.parts.switches_url.clone()
    }

    /// Says where to start sagas and send Stripe's webhooks. May be called again with another address.
    pub fn connect_to_desk(&self, desk_url: &str, token: &str) {
        self.parts.desk.connect(desk_url, token);
        self.stripe().send_webhooks_to(&format!("{}/webhooks/stripe", desk_url.trim_end_matches('/')));
    }

    /// Records an order and starts its saga, without waiting for that to end.
    pub async fn place(&self, basket: Basket) -> anyhow::Result<Placed> {
        let placing = orders::place(&self.parts.databases.orders, &self.parts.desk, basket.fill());
        self.parts.closing.run_until_cancelled(placing).await.context("the shop has closed")?
    }

    /// Places orders in the background until the shop closes. Calling it again changes the pace.
    pub fn start_trading(&self, orders_per_minute: u32) {
        self.parts.pace.send_replace(Pace { orders_per_minute, paused: false });
    }

    pub fn set(&self, endpoint: Endpoint, mode: Mode) {
        self.parts.switchboard.of(endpoint).set(mode);
    }

    pub fn mend_everything(&self) {
        for endpoint in Endpoint::ALL {
            self.set(endpoint, Mode::Healthy);
        }
        self.stripe().mend();
    }

    /// Requests received so far, in any mode, repeats included.
    pub fn calls(&self, endpoint: Endpoint) -> u64 {
        self.parts.switchboard.of(endpoint).calls()
    }

    /// Lets every pending charge succeed. The desk learns of it at its next check.
    pub async fn settle_pending(&self) -> anyhow::Result<()> {
        payments::settle_pending(&self.parts.databases.payments).await.context("settling pending charges")
    }

    pub async fn books(&self, order_id: &str) -> anyhow::Result<Books> {
        Books::read(&self.parts.databases, order_id).await.with_context(|| format!("reading the books of {order_id}"))
    }

    pub async fn on_hand(&self, sku: &str) -> anyhow::Result<i64> {
        stock::on_hand(&self.parts.databases.stock, sku)
            .await?
            .with_context(|| format!("{sku} is not in the catalogue"))
    }

    /// Stops trading and listening, lets the transactions under way finish, and leaves the databases as they are.
    pub async fn close(&self) {
        self.parts.closing.cancel();
        self.parts.tasks.close();
        let drained = tokio::time::timeout(CLOSING_GRACE, self.parts.tasks.wait()).await;
        let disconnected = tokio::time::timeout(CLOSING_GRACE, self.parts.databases.close()).await;
        if drained.and(disconnected).is_err() {
            tracing::warn!("the shop closed with calls unfinished");
        }
    }

    fn service_url(&self, service: Service) -> &str {
        &self.parts.service_urls[service as usize]
    }
}
