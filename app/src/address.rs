//! The table of pages, and their addresses. Everything is decoded here, once: the router's own parameters are
//! decoded twice, which would turn the order `50%25` into `50%`.

use leptos::prelude::*;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sagadesk_core::access::Verb;
use sagadesk_core::listing::Filter;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// How the target of a bulk action ends when it is for the rows that are ticked.
pub const TICKED: &str = "&ids=";

pub fn under(list: &str, id: &str) -> String {
    format!("/{list}/{}", utf8_percent_encode(id, RESERVED))
}

pub fn query_of(pairs: impl IntoIterator<Item = (&'static str, String)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

#[derive(Clone, Debug, PartialEq)]
pub enum Page {
    Overview,
    Search,
    Orders,
    Order(String),
    Message(String),
    Sagas,
    Outbox,
    Sources,
    Services,
    Alerts,
    Alert(String),
    Mine,
    DeadLetters,
    Group(String),
    BulkActions,
    Bulk(String),
    Cases,
    Case(String),
    Refunds,
    Request(String),
    Register,
    Reconciliation,
    Run(String),
    Audit,
    Settings,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub page: Page,
    query: Vec<(String, String)>,
}

/// An action whose confirmation is open.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Asked {
    pub verb: Verb,
    pub target: String,
    /// As it was typed.
    pub amount: Option<String>,
    /// The version that the page under the dialog showed.
    pub seen: Option<i64>,
}

impl Page {
    pub fn title(&self) -> String {
        match self {
            Self::Overview => "Overview",
            Self::Search => "Search",
            Self::Orders => "Orders",
            Self::Order(id) => return format!("Order {id}"),
            Self::Message(_) => "Message",
            Self::Sagas => "Sagas",
            Self::Outbox => "Outbox",
            Self::Sources => "Sources",
            Self::Services => "Services",
            Self::Alerts => "Alerts",
            Self::Alert(id) => return format!("Alert {id}"),
            Self::Mine => "Mine",
            Self::DeadLetters | Self::Group(_) => "Dead letters",
            Self::BulkActions => "Bulk actions",
            Self::Bulk(id) => return format!("Bulk action {id}"),
            Self::Cases => "Cases",
            Self::Case(id) => return format!("Case {id}"),
            Self::Refunds => "Refunds",
            Self::Request(id) => return format!("Request {id}"),
            Self::Register => "Refund register",
            Self::Reconciliation => "Reconciliation",
            Self::Run(id) => return format!("Reconciliation {id}"),
            Self::Audit => "Audit",
            Self::Settings => "Settings",
            Self::Unknown => "Not found",
        }
        .to_owned()
    }

    /// The list that it belongs under in the navigation.
    pub fn section(&self) -> Self {
        match self {
            Self::Order(_) | Self::Message(_) => Self::Orders,
            Self::Alert(_) => Self::Alerts,
            Self::Group(_) => Self::DeadLetters,
            Self::Bulk(_) => Self::BulkActions,
            Self::Case(_) => Self::Cases,
            Self::Request(_) => Self::Refunds,
            Self::Run(_) => Self::Reconciliation,
            page => page.clone(),
        }
    }

    pub fn address(self) -> Address {
        Address { page: self, query: Vec::new() }
    }

    pub fn href(self) -> String {
        self.address().href()
    }

    pub fn with(self, key: &str, value: impl ToString) -> Address {
        self.address().with(key, value)
    }
}

impl Address {
    pub fn parse(path: &str, query: &str) -> Self {
        let mut query: Vec<_> = form_urlencoded::parse(query.trim_start_matches('?').as_bytes()).into_owned().collect();
        let id_in_query = query.iter().position(|(key, _)| key == "id").map(|at| query.remove(at).1);
        let decoded = |id: &str| percent_decode_str(id).decode_utf8_lossy().into_owned();
        let path = path.trim_matches('/');
        let page = match path.split_once('/').unwrap_or((path, "")) {
            ("", _) => Page::Overview,
            ("search", "") => Page::Search,
            ("orders", "") => id_in_query.map_or(Page::Orders, Page::Order),
            ("orders", id) => Page::Order(decoded(id)),
            ("messages", id) => Page::Message(decoded(id)),
            ("sagas", "") => Page::Sagas,
            ("outbox", "") => Page::Outbox,
            ("sources", "") => Page::Sources,
            ("dead-letters", "") => Page::DeadLetters,
            ("services", "") => Page::Services,
            ("mine", "") => Page::Mine,
            ("alerts", "") => Page::Alerts,
            ("alerts", id) => Page::Alert(decoded(id)),
            ("bulk-actions", "") => Page::BulkActions,
            ("bulk-actions", id) => Page::Bulk(decoded(id)),
            ("dead-letters", rest) if let Some(id) = rest.strip_prefix("groups/") => Page::Group(decoded(id)),
            ("dead-letters", id) => Page::Message(decoded(id)),
            ("cases", "") => Page::Cases,
            ("cases", id) => Page::Case(decoded(id)),
            ("refunds", "") => Page::Refunds,
            ("refunds", id) => Page::Request(decoded(id)),
            ("refund-register", "") => Page::Register,
            ("reconciliation", "") => Page::Reconciliation,
            ("reconciliation", id) => Page::Run(decoded(id)),
            ("audit", "") => Page::Audit,
            ("settings", "") => Page::Settings,
            _ => Page::Unknown,
        };
        Self { page, query }
    }

    pub fn href(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        let path = match &self.page {
            // In a path, a browser would resolve the dots, and the router would decode the percent sign.
            Page::Order(id) if id.contains('%') || id == "." || id == ".." => {
                query.append_pair("id", id);
                "/orders".to_owned()
            }
            Page::Order(id) => under("orders", id),
            Page::Message(id) => under("messages", id),
            Page::Alert(id) => under("alerts", id),
            Page::Group(id) => under("dead-letters/groups", id),
            Page::Bulk(id) => under("bulk-actions", id),
            Page::Case(id) => under("cases", id),
            Page::Request(id) => under("refunds", id),
            Page::Run(id) => under("reconciliation", id),
            Page::Overview | Page::Unknown => "/".to_owned(),
            list => format!("/{}", list.title().to_ascii_lowercase().replace(' ', "-")),
        };
        match query.extend_pairs(&self.query).finish() {
            query if query.is_empty() => path,
            query => format!("{path}?{query}"),
        }
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.query.iter().find(|(name, value)| name == key && !value.is_empty()).map(|(_, value)| value.clone())
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.query
    }

    /// An empty value removes the key.
    pub fn with(mut self, key: &str, value: impl ToString) -> Self {
        self.query.retain(|(name, _)| name != key);
        self.query.extend(Some((key.to_owned(), value.to_string())).filter(|(_, value)| !value.is_empty()));
        self
    }

    /// The same page, with an action's confirmation open over it.
    pub fn confirming(self, verb: Verb, target: &str) -> Self {
        self.with("do", verb).with("on", target)
    }

    pub fn confirmation(&self) -> Option<Asked> {
        let (verb, mut target) = (self.get("do")?.parse().ok()?, self.get("on").unwrap_or_default());
        if target.ends_with(TICKED) {
            target.extend(self.query.iter().filter(|(name, _)| name == "tick").map(|(_, id)| format!("{id},")));
        }
        Some(Asked {
            verb,
            target,
            amount: self.get("amount"),
            seen: self.get("seen").and_then(|seen| seen.parse().ok()),
        })
    }

    pub fn filter(&self) -> Filter {
        Filter::from_keys(|key| self.get(key))
    }
}

/// Where the reader is.
#[derive(Clone, Copy)]
pub struct Here {
    /// Without any open confirmation, so that opening one redraws nothing under it.
    pub address: Memo<Address>,
    pub confirmation: Memo<Option<Asked>>,
}

impl Here {
    pub fn provide() -> Self {
        let location = leptos_router::hooks::use_location();
        let whole = Memo::new(move |_| Address::parse(&location.pathname.get(), &location.search.get()));
        let here = Self {
            address: Memo::new(move |_| {
                ["do", "on", "amount", "seen", "tick"].iter().fold(whole.get(), |rest, key| rest.with(key, ""))
            }),
            confirmation: Memo::new(move |_| whole.read().confirmation()),
        };
        provide_context(here);
        here
    }
}

/// The current address. A page's content is drawn again when it changes.
pub fn here() -> Address {
    expect_context::<Here>().address.get_untracked()
}
