//! Reads payloads as frameworks store them. Nothing in one is ever executed.
//!
//! Every encoding is translated to JSON text, which is opened only as far as a question needs.

mod encoding;
mod json;
mod order_id;
mod php;
mod pickle;
#[cfg(test)]
mod tests;
mod wolverine;

use json::{DEEPEST, Node};
use std::borrow::Cow;
use wolverine::Wrapped;

/// A payload's fields. One that cannot be decoded has none.
pub struct Fields<'a> {
    json: Option<Cow<'a, str>>,
    wrapped: Option<Wrapped<'a>>,
}

impl<'a> Fields<'a> {
    pub fn of(payload: &'a [u8]) -> Self {
        let wrapped = Wrapped::parse(payload);
        let message = wrapped.as_ref().map_or(payload, |wrapped| wrapped.message);
        Self { json: encoding::plain(message).or_else(|| encoding::translated(message).map(Cow::Owned)), wrapped }
    }

    /// The string or number at a JSON pointer, a number with exactly its digits.
    pub fn text_at(&self, pointer: &str) -> Option<String> {
        text_at(self.json.as_deref()?, pointer, 0)
    }

    /// The outermost field called `orderId` or `order.id`, in any spelling.
    pub fn usual_order_id(&self) -> Option<String> {
        order_id::usual(self.json.as_deref()?)
    }

    /// Each pointer that leads to something that could be an id, with its value.
    pub fn ids(&self) -> Vec<(String, String)> {
        let mut ids = Vec::new();
        if let Some(json) = &self.json {
            collect_ids(json, String::new(), 0, &mut ids);
        }
        ids
    }

    /// What a binary envelope says of its message.
    pub fn envelope(&self) -> Envelope {
        self.wrapped.as_ref().map(Wrapped::envelope).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Envelope {
    pub correlation_id: Option<String>,
    pub saga_id: Option<String>,
    pub traceparent: Option<String>,
    pub sent_at: Option<crate::DateTime>,
}

/// As JSON, so that it can be read and masked by field name. `None` where it is best shown as it is.
pub fn readable(payload: &[u8]) -> Option<String> {
    let Some(wrapped) = Wrapped::parse(payload) else { return readable_message(payload) };
    let message = readable_message(wrapped.message)
        .or_else(|| encoding::plain(wrapped.message).map(Cow::into_owned))
        .unwrap_or_else(|| json::string(&String::from_utf8_lossy(wrapped.message)));
    let headers = json::object(wrapped.headers.iter().map(|(name, value)| (name, json::string(value))));
    Some(json::object([("headers", headers), ("message", message)]))
}

fn readable_message(message: &[u8]) -> Option<String> {
    match encoding::plain(message) {
        Some(json) => expanded(&json, 0),
        None => encoding::translated(message).map(|json| expanded(&json, 0).unwrap_or(json)),
    }
}

/// With each string that holds another encoding replaced by its translation. `None` if there is no such string.
fn expanded(json: &str, depth: usize) -> Option<String> {
    if depth > DEEPEST {
        return None;
    }
    match Node::open(json) {
        Node::Text(text) => match encoding::within(&text)? {
            Cow::Borrowed(plain) => expanded(plain, depth + 1),
            Cow::Owned(translated) => Some(expanded(&translated, depth + 1).unwrap_or(translated)),
        },
        Node::Branch(members) => {
            let changes: Vec<_> = members.iter().map(|(_, value)| expanded(value, depth + 1)).collect();
            changes.iter().any(Option::is_some).then(|| {
                let members = members.iter().zip(&changes);
                let members = members.map(|((key, value), change)| (key, change.as_deref().unwrap_or(value)));
                if json.starts_with('[') { json::list(members.map(|(_, value)| value)) } else { json::object(members) }
            })
        }
        Node::Number(_) | Node::Other => None,
    }
}

fn text_at(json: &str, pointer: &str, depth: usize) -> Option<String> {
    match (Node::open(json), pointer) {
        _ if depth > DEEPEST => None,
        (Node::Text(text), "") => Some(text.into_owned()),
        (Node::Number(digits), "") => Some(digits.to_owned()),
        (Node::Text(text), _) => text_at(&encoding::within(&text)?, pointer, depth + 1),
        (Node::Branch(members), _) => {
            let path = pointer.strip_prefix('/')?;
            let (step, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
            let step = step.replace("~1", "/").replace("~0", "~");
            text_at(members.iter().find(|(key, _)| *key == step)?.1, rest, depth + 1)
        }
        _ => None,
    }
}

fn collect_ids(json: &str, pointer: String, depth: usize, ids: &mut Vec<(String, String)>) {
    match Node::open(json) {
        _ if depth > DEEPEST => {}
        Node::Branch(members) => {
            for (key, value) in members {
                let step = key.replace('~', "~0").replace('/', "~1");
                collect_ids(value, format!("{pointer}/{step}"), depth + 1, ids);
            }
        }
        Node::Text(ref text) if let Some(inner) = encoding::within(text) => {
            collect_ids(&inner, pointer, depth + 1, ids)
        }
        scalar => ids.extend(scalar.into_id().map(|id| (pointer, id))),
    }
}
