//! A message keeps the name of its route, and never an address.

/// The parts of a name made by `Definition::route`.
pub struct RouteName<'a> {
    pub saga: &'a str,
    pub provider: Option<&'a str>,
    pub operation: &'a str,
    pub step: &'a str,
}

impl<'a> RouteName<'a> {
    /// No saga may have this name.
    pub const SOURCES: &'static str = "sources";

    /// What a source's messages go by in lists. The desk never sends them.
    pub fn of_source_query(source: &str, query: &str) -> String {
        format!("{}/{source}/{query}", Self::SOURCES)
    }

    // These have one slash, and a step's route has at least two.
    pub fn of_subscriber(name: &str) -> String {
        format!("subscribers/{name}")
    }

    pub fn of_destination(name: &str) -> String {
        format!("destinations/{}", name.replace('/', "%2F"))
    }

    pub fn is_of_a_destination(name: &str) -> bool {
        name.strip_prefix("destinations/").is_some_and(|destination| !destination.contains('/'))
    }

    pub fn of_receiver(name: &str) -> String {
        format!("receivers/{name}")
    }

    pub fn of_webhooks(provider: &str) -> String {
        format!("webhooks/{provider}")
    }

    /// `key` is `retry` or `compensate`.
    pub fn of_source_address(key: &str, source: &str) -> String {
        format!("{key}/{source}")
    }

    pub fn is_of_webhooks(name: &str) -> bool {
        name.strip_prefix("webhooks/").is_some_and(|provider| !provider.contains('/'))
    }

    pub fn is_of_an_undo(name: &str) -> bool {
        RouteName::parse(name).is_some_and(|name| matches!(name.operation, "undo" | "refund" | "cancel"))
    }

    pub fn parse(name: &'a str) -> Option<Self> {
        let (saga, rest) = name.split_once('/').filter(|(saga, _)| *saga != Self::SOURCES)?;
        let (operation, step) = rest.split_once('/')?;
        let (provider, operation) =
            operation.rsplit_once('.').map_or((None, operation), |(left, right)| (Some(left), right));
        Some(Self { saga, provider, operation, step })
    }
}
