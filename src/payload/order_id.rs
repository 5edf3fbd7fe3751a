//! Finds the order id in a payload for which the config gives no pointer.

use super::encoding;
use super::json::{DEEPEST, Node};

/// An id at any depth is preferred to a number, which a team often keeps beside it for its customers.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Naming {
    Id,
    Number,
}

const NUMBER_NAMES: [&str; 7] =
    ["ordernumber", "orderno", "ordernr", "ordernum", "orderref", "orderreference", "ordercode"];

#[derive(Default)]
struct Search {
    /// With its naming and depth. The lowest of those wins, and among equals the first.
    best: Option<((Naming, usize), String)>,
}

pub fn usual(json: &str) -> Option<String> {
    let mut search = Search::default();
    search.look(json, 0, false);
    search.best.map(|(_, id)| id)
}

impl Search {
    fn would_win(&self, rank: (Naming, usize)) -> bool {
        self.best.as_ref().is_none_or(|(best, _)| rank < *best)
    }

    fn look(&mut self, json: &str, depth: usize, is_order: bool) {
        if depth > DEEPEST || !self.would_win((Naming::Id, depth)) {
            return;
        }
        match Node::open(json) {
            Node::Branch(members) => {
                for (key, value) in &members {
                    if let Some(naming) = naming(key, is_order)
                        && self.would_win((naming, depth))
                        && let Some(id) = Node::open(value).into_id()
                    {
                        self.best = Some(((naming, depth), id));
                    }
                }
                for (key, value) in &members {
                    self.look(value, depth + 1, spells(key, "order"));
                }
            }
            Node::Text(ref text) if let Some(inner) = encoding::within(text) => self.look(&inner, depth + 1, is_order),
            _ => {}
        }
    }
}

fn naming(key: &str, is_in_order: bool) -> Option<Naming> {
    if spells(key, "orderid") || (is_in_order && spells(key, "id")) {
        Some(Naming::Id)
    } else {
        NUMBER_NAMES.iter().any(|name| spells(key, name)).then_some(Naming::Number)
    }
}

/// In any case, and with any separators.
fn spells(key: &str, word: &str) -> bool {
    key.bytes().filter(|byte| !b"_-. ".contains(byte)).map(|byte| byte.to_ascii_lowercase()).eq(word.bytes())
}
