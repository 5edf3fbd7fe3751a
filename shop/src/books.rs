//! What really happened, read from the services' own rows. Tests hold the desk's account against this.

use sqlx::FromRow;

use crate::database::Databases;

/// One order's effects. Money is in minor units, and leaves out Stripe's, for which the simulator has its own books.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Books {
    /// Charges that took money, refunded or not. A pending, declined or cancelled one does not count.
    pub charges: i64,
    pub charged: i64,
    pub refunds: i64,
    pub refunded: i64,
    /// Units reserved and not released.
    pub reserved: i64,
    /// Bookings made and not cancelled.
    pub bookings: i64,
    pub confirmed: bool,
}

/// The whole shop's effects.
pub struct Totals {
    pub placed: i64,
    pub confirmed: i64,
    pub reserved: i64,
    pub bookings: i64,
    pub pending_charges: i64,
    pub takings: Vec<Takings>,
}

#[derive(FromRow)]
pub struct Takings {
    pub currency: String,
    pub charged: i64,
    pub refunded: i64,
}

impl Books {
    pub(crate) async fn read(databases: &Databases, order_id: &str) -> sqlx::Result<Self> {
        let money = sqlx::query_as(
            "WITH taken AS (SELECT reference, amount FROM charges WHERE order_id = $1 AND state = 'succeeded')
             SELECT (SELECT count(*) FROM taken),
                    (SELECT coalesce(sum(amount), 0)::bigint FROM taken),
                    count(*),
                    coalesce(sum(amount), 0)::bigint
             FROM refunds
             WHERE charge IN (SELECT reference FROM taken)",
        );
        let reserved = sqlx::query_scalar(
            "SELECT coalesce(sum(quantity), 0)::bigint FROM reservations WHERE order_id = $1 AND NOT released",
        );
        let bookings = sqlx::query_scalar("SELECT count(*) FROM bookings WHERE order_id = $1 AND NOT cancelled");
        let confirmed = sqlx::query_scalar("SELECT EXISTS (SELECT FROM confirmations WHERE order_id = $1)");
        let ((charges, charged, refunds, refunded), reserved, bookings, confirmed) = tokio::try_join!(
            money.bind(order_id).fetch_one(&databases.payments),
            reserved.bind(order_id).fetch_one(&databases.stock),
            bookings.bind(order_id).fetch_one(&databases.shipping),
            confirmed.bind(order_id).fetch_one(&databases.orders),
        )?;
        Ok(Self { charges, charged, refunds, refunded, reserved, bookings, confirmed })
    }
}

impl Totals {
    pub async fn read(databases: &Databases) -> sqlx::Result<Self> {
        let Databases { stock, payments, shipping, orders, .. } = databases;
        let figure = |sql: &'static str| sqlx::query_scalar::<_, i64>(sql);
        let takings = sqlx::query_as(
            "SELECT currency, sum(amount)::bigint AS charged, sum(refunded)::bigint AS refunded
             FROM charges
             WHERE state = 'succeeded'
             GROUP BY currency",
        );
        let (placed, confirmed, reserved, bookings, pending_charges, takings) = tokio::try_join!(
            figure("SELECT count(*) FROM orders").fetch_one(orders),
            figure("SELECT count(DISTINCT order_id) FROM confirmations").fetch_one(orders),
            figure("SELECT coalesce(sum(quantity), 0)::bigint FROM reservations WHERE NOT released").fetch_one(stock),
            figure("SELECT count(*) FROM bookings WHERE NOT cancelled").fetch_one(shipping),
            figure("SELECT count(*) FROM charges WHERE state = 'pending'").fetch_one(payments),
            takings.fetch_all(payments),
        )?;
        Ok(Self { placed, confirmed, reserved, bookings, pending_charges, takings })
    }
}
