//! Follows a pickle's instructions to the objects that they describe. Comments give Python's names for them.

use super::{Object, Position};
use crate::payload::json;
use std::collections::HashMap;

const STOP: u8 = b'.';
const LONGEST_CLASS_NAME: usize = 500;

#[derive(Default)]
struct Machine<'a> {
    program: &'a [u8],
    objects: Vec<Object>,
    stack: Vec<Position>,
    /// The stack's height at each open mark.
    marks: Vec<usize>,
    memo: HashMap<usize, Position>,
}

/// All the objects, and which of them was pickled.
pub fn run(program: &[u8]) -> Option<(Vec<Object>, Position)> {
    let mut machine = Machine { program, ..Machine::default() };
    loop {
        match *machine.program.split_off_first()? {
            STOP if machine.program.is_empty() => return Some((machine.objects, machine.stack.pop()?)),
            code => machine.follow(code)?,
        }
    }
}

impl<'a> Machine<'a> {
    fn follow(&mut self, code: u8) -> Option<()> {
        match code {
            0x95 => _ = self.program.split_off(..8)?,  // FRAME
            b'(' => self.marks.push(self.stack.len()), // MARK
            b'0' => _ = self.stack.pop()?,             // POP
            b'1' => _ = self.marked()?,                // POP_MARK
            // MEMOIZE, BINPUT, LONG_BINPUT
            0x94 | b'q' | b'r' => {
                let key = if code == 0x94 { self.memo.len() } else { self.unsigned(if code == b'q' { 1 } else { 4 })? };
                self.memo.insert(key, *self.stack.last()?);
            }
            // BINGET, LONG_BINGET
            b'h' | b'j' => {
                let key = self.unsigned(if code == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key)?);
            }
            // APPEND, SETITEM, and APPENDS, ADDITEMS, SETITEMS
            b'a' => self.last(1).and_then(|items| self.add(items, Object::List))?,
            b's' => self.last(2).and_then(|items| self.add(items, Object::Dict))?,
            b'e' | 0x90 => self.marked().and_then(|items| self.add(items, Object::List))?,
            b'u' => self.marked().and_then(|items| self.add(items, Object::Dict))?,
            // BUILD
            b'b' => {
                let given = self.stack.pop()?;
                if let Object::Instance { state, .. } = &mut self.objects[*self.stack.last()?] {
                    *state = Some(given);
                }
            }
            _ => {
                let object = self.object(code)?;
                self.stack.push(self.objects.len());
                self.objects.push(object);
            }
        }
        Some(())
    }

    fn object(&mut self, code: u8) -> Option<Object> {
        let text = |bytes| Object::Text(String::from_utf8_lossy(bytes).into_owned());
        Some(match code {
            b'N' => Object::Literal("null".to_owned()),
            0x88 | 0x89 => Object::Literal((code == 0x88).to_string()),
            b'K' => Object::Literal(self.unsigned(1)?.to_string()),
            b'M' => Object::Literal(self.unsigned(2)?.to_string()),
            b'J' => Object::Literal(signed(self.program.split_off(..4)?)),
            0x8a => Object::Literal(signed(self.counted(1)?)),
            b'G' => Object::Literal(json::float(f64::from_be_bytes(self.program.split_off(..8)?.try_into().ok()?))),
            0x8c | b'U' => text(self.counted(1)?),
            b'X' | b'T' => text(self.counted(4)?),
            b'C' => Object::Bytes(self.counted(1)?.to_vec()),
            b'B' => Object::Bytes(self.counted(4)?.to_vec()),
            0x96 => Object::Bytes(self.counted(8)?.to_vec()),
            b'}' => Object::Dict(Vec::new()),
            // EMPTY_LIST, EMPTY_TUPLE, EMPTY_SET, then TUPLE1 to TUPLE3, then TUPLE, FROZENSET
            b']' | b')' | 0x8f => Object::List(Vec::new()),
            0x85..=0x87 => Object::List(self.last(usize::from(code - 0x84))?),
            b't' | 0x91 => Object::List(self.marked()?),
            // GLOBAL, STACK_GLOBAL
            b'c' => class_name(self.line()?, self.line()?)?,
            0x93 => {
                let parts = self.last(2)?;
                match (&self.objects[parts[0]], &self.objects[parts[1]]) {
                    (Object::Text(module), Object::Text(name)) => class_name(module, name)?,
                    _ => return None,
                }
            }
            // REDUCE, NEWOBJ, NEWOBJ_EX
            b'R' | 0x81 | 0x92 => {
                let parts = self.last(if code == 0x92 { 3 } else { 2 })?;
                Object::Instance { class: parts[0], arguments: parts[1], state: None }
            }
            _ => return None,
        })
    }

    /// An instance that is given items, such as an `OrderedDict`, becomes a plain collection of them.
    fn add(&mut self, more: Vec<Position>, collection: fn(Vec<Position>) -> Object) -> Option<()> {
        match &mut self.objects[*self.stack.last()?] {
            Object::List(items) | Object::Dict(items) => items.extend(more),
            other => *other = collection(more),
        }
        Some(())
    }

    fn last(&mut self, count: usize) -> Option<Vec<Position>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn marked(&mut self) -> Option<Vec<Position>> {
        let count = self.stack.len().checked_sub(self.marks.pop()?)?;
        self.last(count)
    }

    fn unsigned(&mut self, width: usize) -> Option<usize> {
        Some(self.program.split_off(..width)?.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.unsigned(width)?;
        self.program.split_off(..length)
    }

    fn line(&mut self) -> Option<&'a str> {
        let end = self.program.iter().position(|byte| *byte == b'\n')?;
        std::str::from_utf8(self.program.split_off(..=end)?).ok().map(str::trim_end)
    }
}

fn class_name(module: &str, name: &str) -> Option<Object> {
    (module.len() + name.len() <= LONGEST_CLASS_NAME).then(|| Object::Text(format!("{module}.{name}")))
}

/// Two's complement, lowest byte first. A UUID takes up to 128 bits and a sign, and anything longer becomes null.
fn signed(bytes: &[u8]) -> String {
    let is_negative = bytes.last().is_some_and(|top| *top >= 0x80);
    let sign = if is_negative { u128::MAX } else { 0 };
    let bits = bytes.iter().rev().fold(sign, |number, byte| number << 8 | u128::from(*byte));
    match bytes {
        _ if bytes.len() <= 16 => bits.cast_signed().to_string(),
        [.., 0] if bytes.len() == 17 => bits.to_string(),
        _ => "null".to_owned(),
    }
}
