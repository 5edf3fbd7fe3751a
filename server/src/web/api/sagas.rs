use super::endpoint::prelude::*;
use sagadesk_core::Problem;
use sagadesk_core::engine::{Start, StartOptions, Started};
use sagadesk_core::view::{SagaType, SagaView, StuckStep};

endpoints! {
    ReadSagas => list_sagas, get_saga;
    RunSagas => start_saga;
    Operate => retry_saga, compensate_saga, resolve_saga;
    Read => list_saga_types, list_stuck_steps;
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
struct Waiting {
    /// How long to wait for the saga's end, such as `5s`. Up to a minute.
    wait: Option<String>,
}

/// Start a saga
///
/// The key is `Idempotency-Key`, or else the saga's name with the order id.
#[utoipa::path(
    post, path = "/sagas", params(Waiting, Once), request_body = Start,
    responses(
        (status = 201, description = "Started", body = Started),
        (status = 200, description = "This key started it before", body = Started),
    ),
)]
async fn start_saga(
    client: Client,
    Query(waiting): Query<Waiting>,
    body: Bytes,
) -> Answer<(StatusCode, Json<Started>)> {
    let Client { desk, caller, idempotency_key, traceparent } = client;
    let wait = waiting.wait.as_deref().map(humantime::parse_duration).transpose();
    let wait = wait.map_err(|_| Problem::invalid("wait", "`wait` must be a duration such as 250ms or 5s."))?;
    let started = desk.start_saga(&caller, parse(&body)?, StartOptions { idempotency_key, traceparent, wait }).await?;
    Ok((if started.is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(started)))
}

list! {
    /// List sagas, newest first
    list_sagas, "/sagas", SagaView, read::sagas
}

list! {
    /// List the kinds of saga, with how many orders stand at each step
    list_saga_types, "/saga-types", SagaType, read::saga_types
}

list! {
    /// List, by step, the sagas that need attention and have no open dead letter
    list_stuck_steps, "/stuck-steps", StuckStep, read::stuck_steps
}

item! {
    /// Get a saga, with what each action would do to it
    get_saga, "/sagas/{id}", SagaView, read::saga
}

action! {
    /// Send again whatever is stalled in a saga
    retry_saga, "/sagas/{id}/retry", RetrySaga, Retrying
}

action! {
    /// Cancel the order and undo the saga's steps
    compensate_saga, "/sagas/{id}/compensate", Compensate, Reasoned
}

action! {
    /// End a saga by hand. `outcome` is `fulfilled` or `cancelled`, and is needed where money is taken or held
    resolve_saga, "/sagas/{id}/resolve", ResolveSaga, WithOutcome
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WithOutcome {
    outcome: Option<String>,
    #[serde(default)]
    reason: String,
    version: Option<i64>,
}

impl ActionBody for WithOutcome {
    fn fill(self, request: Request) -> Request {
        Request { choices: Vec::from_iter(self.outcome), reason: self.reason, version: self.version, ..request }
    }
}
