use super::endpoint::prelude::*;
use sagadesk_core::view::{AlertView, Alerting};

endpoints! {
    Read => list_alerts, get_alert, get_alerting;
    Operate => acknowledge_alert, snooze_alert, unsnooze_alert, test_receiver;
}

list! {
    /// List alerts: the open ones with the gravest first, unless `state` says otherwise
    list_alerts, "/alerts", AlertView, read::alerts
}

item! {
    /// Get an alert
    get_alert, "/alerts/{id}", AlertView, read::alert
}

action! {
    /// Say that someone is on it
    acknowledge_alert, "/alerts/{id}/acknowledge", Acknowledge, Reasoned
}

action! {
    /// End an alert at its receivers for a while
    snooze_alert, "/alerts/{id}/snooze", Snooze, Snoozing
}

action! {
    /// Make a snoozed alert fire again now
    unsnooze_alert, "/alerts/{id}/unsnooze", Unsnooze, Reasoned
}

/// Get the time of the last check for alerts, and how each receiver is doing
#[utoipa::path(get, path = "/alerting", responses((status = 200, description = "As of now", body = Alerting)))]
async fn get_alerting(Client { desk, caller, .. }: Client) -> Answer<Json<Alerting>> {
    Ok(Json(read::alerting(&desk, &caller).await?))
}

action! {
    /// Send a test alert to the receiver with this name
    test_receiver, "/receivers/{id}/test", TestAlert, Reasoned
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Snoozing {
    /// `30m`, which is the default, `2h`, `8h`, `1d` or `7d`.
    r#for: Option<String>,
    #[serde(default)]
    reason: String,
    version: Option<i64>,
}

impl ActionBody for Snoozing {
    fn fill(self, request: Request) -> Request {
        Request { choices: Vec::from_iter(self.r#for), reason: self.reason, version: self.version, ..request }
    }
}
