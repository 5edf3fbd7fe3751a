//! A database for each service and one for the Stripe simulator, created on first use.

use anyhow::Context;
use sagadesk_sdk::{idempotency, inbox, outbox};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, PgPool};

use crate::service::{Service, stock};
use crate::{marketplace, stripe, wholesale};

const CONNECTIONS_PER_SERVICE: u32 = 6;

pub struct Databases {
    pub stock: PgPool,
    pub payments: PgPool,
    pub shipping: PgPool,
    pub orders: PgPool,
    pub stripe: PgPool,
    pub wholesale: PgPool,
    pub marketplace: PgPool,
}

impl Databases {
    pub async fn open(postgres: &PgConnectOptions) -> anyhow::Result<Self> {
        let (stock, payments, shipping, orders, stripe, wholesale, marketplace) = tokio::try_join!(
            open_service(postgres, Service::Stock),
            open_service(postgres, Service::Payments),
            open_service(postgres, Service::Shipping),
            open_service(postgres, Service::Orders),
            open(postgres, "stripe", &[stripe::SCHEMA]),
            open(postgres, "wholesale", &[wholesale::SCHEMA]),
            open(postgres, "marketplace", &[marketplace::SCHEMA, inbox::SCHEMA, outbox::SCHEMA]),
        )?;
        stock::restock(&stock).await.context("filling the shop's shelves")?;
        Ok(Self { stock, payments, shipping, orders, stripe, wholesale, marketplace })
    }

    pub fn of(&self, service: Service) -> &PgPool {
        match service {
            Service::Stock => &self.stock,
            Service::Payments => &self.payments,
            Service::Shipping => &self.shipping,
            Service::Orders => &self.orders,
        }
    }

    pub async fn close(&self) {
        for service in Service::ALL {
            self.of(service).close().await;
        }
        self.stripe.close().await;
        self.wholesale.close().await;
        self.marketplace.close().await;
    }
}

async fn open_service(postgres: &PgConnectOptions, service: Service) -> anyhow::Result<PgPool> {
    open(postgres, service.name(), &[idempotency::SCHEMA, service.schema()]).await
}

async fn open(postgres: &PgConnectOptions, owner: &str, schema: &[&'static str]) -> anyhow::Result<PgPool> {
    let name = format!("shop_{owner}");
    create_if_missing(postgres, &name).await.with_context(|| format!("creating the database {name}"))?;
    let pool = PgPoolOptions::new()
        .max_connections(CONNECTIONS_PER_SERVICE)
        // Saves a round trip per call. A dead connection costs one 500, which the desk answers by asking again.
        .test_before_acquire(false)
        .connect_lazy_with(postgres.clone().database(&name));
    apply_schema(&pool, schema).await.with_context(|| format!("applying the schema of {name}"))?;
    Ok(pool)
}

async fn create_if_missing(postgres: &PgConnectOptions, name: &str) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect_with(postgres).await?;
    // Another shop may be opening on the same server. The lock ends with the connection.
    sqlx::query("SELECT pg_advisory_lock(hashtext($1))").bind(name).execute(&mut connection).await?;
    let existing = sqlx::query("SELECT FROM pg_database WHERE datname = $1").bind(name);
    if existing.fetch_optional(&mut connection).await?.is_none() {
        connection.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await?;
    }
    connection.close().await
}

async fn apply_schema(pool: &PgPool, schema: &[&'static str]) -> sqlx::Result<()> {
    let mut transaction = pool.begin().await?;
    // IF NOT EXISTS is not safe against a concurrent twin, and logs a notice for all that it skips.
    transaction.execute("SELECT pg_advisory_xact_lock(0); SET LOCAL client_min_messages = warning").await?;
    for part in schema {
        transaction.execute(*part).await?;
    }
    transaction.commit().await
}
