//! Python's pickles, protocols 2 to 5, in which DBOS keeps arguments and errors. A call is recorded, never made.
//!
//! Objects refer to each other by position in one list. `serde-pickle` copies and nests them instead, so that a
//! few bytes can exhaust memory or the stack, and it drops the class that tells a UUID from a number.

mod machine;

use super::json::{self, DEEPEST};

/// Shared objects are written out each time, so the JSON can be far longer than the pickle.
const MOST_GROWTH: usize = 64;

type Position = usize;

enum Object {
    /// Null, a boolean or a number, as JSON.
    Literal(String),
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Position>),
    /// Keys and values in turn.
    Dict(Vec<Position>),
    Instance {
        class: Position,
        arguments: Position,
        state: Option<Position>,
    },
}

pub fn to_json(bytes: &[u8]) -> Option<String> {
    let [0x80, 2..=5, program @ ..] = bytes else { return None };
    let (objects, root) = machine::run(program)?;
    Writer { objects: &objects, ancestors: Vec::new(), allowance: bytes.len() * MOST_GROWTH }.write(root)
}

struct Writer<'a> {
    objects: &'a [Object],
    ancestors: Vec<Position>,
    allowance: usize,
}

impl<'a> Writer<'a> {
    fn write(&mut self, position: Position) -> Option<String> {
        let json = if self.ancestors.len() > DEEPEST || self.ancestors.contains(&position) {
            "null".to_owned()
        } else {
            self.ancestors.push(position);
            let json = self.object(&self.objects[position])?;
            self.ancestors.pop();
            json
        };
        self.allowance = self.allowance.checked_sub(json.len())?;
        Some(json)
    }

    fn object(&mut self, object: &'a Object) -> Option<String> {
        match object {
            Object::Literal(json) => Some(json.clone()),
            Object::Text(text) => Some(json::string(text)),
            Object::Bytes(bytes) => Some(json::string(&String::from_utf8_lossy(bytes))),
            Object::List(items) => {
                items.iter().map(|item| self.write(*item)).collect::<Option<Vec<_>>>().map(json::list)
            }
            Object::Dict(items) => {
                let members = items.as_chunks().0.iter().map(|[key, value]| {
                    let written_key = self.write(*key)?;
                    Some((self.text(*key).map_or(written_key, str::to_owned), self.write(*value)?))
                });
                members.collect::<Option<Vec<_>>>().map(json::object)
            }
            Object::Instance { class, arguments, state } => {
                if let Some(text) = self.well_known(*class, *arguments, *state) {
                    return Some(json::string(&text));
                }
                match (state, self.items(*arguments)) {
                    (Some(state), []) => self.write(self.attributes(*state)),
                    _ => {
                        let parts = [("__class", Some(*class)), ("args", Some(*arguments)), ("state", *state)];
                        let parts = parts.into_iter().filter_map(|(key, part)| Some((key, part?)));
                        let members = parts.map(|(key, part)| Some((key, self.write(part)?)));
                        members.collect::<Option<Vec<_>>>().map(json::object)
                    }
                }
            }
        }
    }

    /// Pydantic keeps them under `__dict__`, and a class with slots in the second of a pair.
    fn attributes(&self, state: Position) -> Position {
        match self.items(state) {
            [_, slots] if matches!(self.objects[*slots], Object::Dict(_)) => *slots,
            _ => self.first_member(state, "__dict__").unwrap_or(state),
        }
    }

    /// The standard library's values that people know by their text.
    fn well_known(&self, class: Position, arguments: Position, state: Option<Position>) -> Option<String> {
        let argument = self.items(arguments).first().map(|first| &self.objects[*first]);
        match (self.text(class)?, argument) {
            ("decimal.Decimal", Some(Object::Text(digits))) => Some(digits.clone()),
            ("uuid.UUID", _) => match &self.objects[self.first_member(state?, "int")?] {
                Object::Literal(digits) => Some(uuid::Uuid::from_u128(digits.parse().ok()?).to_string()),
                _ => None,
            },
            ("datetime.datetime", Some(Object::Bytes(packed))) => {
                let [high, low, month, day, hour, minute, second, ..] = packed[..] else { return None };
                let (year, month) = (u16::from_be_bytes([high, low]), month & 0x7f);
                Some(format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"))
            }
            _ => None,
        }
    }

    fn first_member(&self, dict: Position, name: &str) -> Option<Position> {
        let Object::Dict(items) = &self.objects[dict] else { return None };
        let [key, value, ..] = items[..] else { return None };
        (self.text(key) == Some(name)).then_some(value)
    }

    fn items(&self, list: Position) -> &'a [Position] {
        if let Object::List(items) = &self.objects[list] { items } else { &[] }
    }

    fn text(&self, position: Position) -> Option<&'a str> {
        if let Object::Text(text) = &self.objects[position] { Some(text) } else { None }
    }
}
