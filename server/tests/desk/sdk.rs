//! The SDK's inbox, outbox and idempotency, on a service's own database.

use crate::harness::{World, json};
use futures::future::join_all;
use sagadesk_sdk::idempotency::{self, Error, Reply, Request};
use sagadesk_sdk::{inbox, outbox};
use sqlx::{PgConnection, PgPool};
use tokio::sync::oneshot;

const TRACE: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
const EFFECTS: &str = "select count(*) from effects";

async fn service() -> (World, PgPool) {
    let world = World::new().await;
    world.run_sql(&[idempotency::SCHEMA, inbox::SCHEMA, outbox::SCHEMA, "create table effects ()"].concat()).await;
    let pool = PgPool::connect_with(world.postgres.connect_options()).await.unwrap();
    (world, pool)
}

async fn run(transaction: &mut PgConnection, statement: &'static str) -> sqlx::Result<()> {
    sqlx::query(statement).execute(transaction).await.map(drop)
}

/// Its connection dies after `statements`.
async fn handle(pool: &PgPool, message: &str, statements: u32) -> sqlx::Result<()> {
    let mut transaction = pool.begin().await?;
    for statement in 0..4 {
        match statement {
            _ if statement == statements => {
                run(&mut transaction, "select pg_terminate_backend(pg_backend_pid())").await?
            }
            0 if !inbox::mark(&mut transaction, "pay", message).await? => break,
            1 => run(&mut transaction, "insert into effects default values").await?,
            2 => drop(
                outbox::Message::new("ship", "Ship", &json!({}))
                    .about("A")
                    .in_trace(TRACE)
                    .put(&mut transaction)
                    .await?,
            ),
            _ => {}
        }
    }
    transaction.commit().await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handler_that_dies_after_any_statement_or_races_its_duplicates_takes_effect_once() {
    let (world, pool) = service().await;
    for statements in 0..4 {
        let message = format!("payment {statements}");
        handle(&pool, &message, statements).await.unwrap_err();
        join_all((0..8).map(|_| handle(&pool, &message, u32::MAX))).await.into_iter().for_each(Result::unwrap);
        let counts = [world.count(EFFECTS).await, world.count("select count(traceparent) from sagadesk_outbox").await];
        assert_eq!(counts, [i64::from(statements) + 1; 2]);
    }
}

async fn reserve(pool: &PgPool, key: &str, body: &str, meanwhile: impl Future<Output = ()>) -> Result<Reply, u16> {
    let work = async |transaction: &mut PgConnection| {
        run(transaction, "insert into effects default values").await?;
        meanwhile.await;
        run(transaction, if body == "fault" { "select 1 / 0" } else { "select" }).await?;
        Ok::<_, Error>(Reply::done(json!(rand::random::<u64>())))
    };
    idempotency::once(pool, Request { key, path: "/reserve", body: body.as_bytes() }, work)
        .await
        .map_err(|error| error.status())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeat_gets_409_while_the_first_runs_then_its_reply_and_422_with_other_content() {
    let (world, pool) = service().await;
    assert_eq!(reserve(&pool, "k", "fault", async {}).await, Err(500));
    let first =
        reserve(&pool, "k", "one", async { assert_eq!(reserve(&pool, "k", "one", async {}).await, Err(409)) }).await;
    let repeats = join_all((0..8).map(|_| reserve(&pool, "\"k\"", "one", async {}))).await;
    assert!(first.is_ok() && repeats.iter().all(|repeat| *repeat == first), "{first:?} {repeats:?}");
    assert_eq!(
        [reserve(&pool, "k", "two", async {}).await, reserve(&pool, "", "one", async {}).await],
        [Err(422), Err(400)]
    );
    assert_eq!(world.count(EFFECTS).await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_undo_refuses_the_action_that_it_overtakes_and_waits_for_one_that_is_running() {
    let (world, pool) = service().await;
    let undo = async |action: &str| {
        let mut transaction = pool.begin().await.unwrap();
        idempotency::forestall(&mut transaction, action).await.unwrap();
        run(&mut transaction, "delete from effects").await.unwrap();
        transaction.commit().await.unwrap();
    };
    undo("late").await;
    assert_eq!(reserve(&pool, "late", "one", async {}).await.unwrap().body["outcome"], "refused");

    let (running, is_running) = oneshot::channel();
    let until_the_undo_waits = async {
        running.send(()).unwrap();
        world.until_rows("select count(*) from pg_locks where not granted", 1).await;
    };
    let (action, ()) = tokio::join!(reserve(&pool, "slow", "one", until_the_undo_waits), async {
        is_running.await.unwrap();
        undo("slow").await;
    });
    assert_eq!((action.unwrap().status, world.count(EFFECTS).await), (200, 0));
}
