//! What PHP's `serialize` writes, in which Laravel and Symfony keep their jobs.

use super::json::{self, DEEPEST};

/// Only an object or an array counts, since a text such as `i:1;` may be just that.
pub fn to_json(bytes: &[u8]) -> Option<String> {
    if !matches!(bytes, [b'O' | b'a', b':', ..]) {
        return None;
    }
    whole(bytes).or_else(|| whole(&without_slashes(bytes)))
}

fn whole(bytes: &[u8]) -> Option<String> {
    let mut reader = Reader(bytes);
    reader.value(0).filter(|_| reader.0.is_empty())
}

/// Symfony passes the whole text through `addslashes`.
fn without_slashes(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.iter().copied();
    std::iter::from_fn(|| match bytes.next()? {
        b'\\' => bytes.next().map(|escaped| if escaped == b'0' { 0 } else { escaped }),
        byte => Some(byte),
    })
    .collect()
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn value(&mut self, depth: usize) -> Option<String> {
        match self.0.split_off(..2)? {
            _ if depth > DEEPEST => None,
            b"N;" => Some("null".to_owned()),
            b"b:" => Some((self.until(b';')? != "0").to_string()),
            b"i:" => self.integer(),
            b"d:" => self.until(b';')?.parse().ok().map(json::float),
            b"s:" | b"E:" => self.counted("\"", "\";").map(|text| json::string(&text)),
            // A reference to an earlier value, which is shown where it first appears.
            b"r:" | b"R:" => self.integer().map(|_| "null".to_owned()),
            b"a:" => {
                let members = self.members(depth)?;
                let is_list = members.iter().enumerate().all(|(position, (key, _))| *key == position.to_string());
                Some(if is_list { json::list(members.iter().map(|(_, value)| value)) } else { json::object(members) })
            }
            b"O:" => {
                let class = self.class()?;
                Some(json::object([class].into_iter().chain(self.members(depth)?)))
            }
            // A class that writes itself in a format of its own.
            b"C:" => Some(json::object([self.class()?, ("data".to_owned(), json::string(&self.counted("{", "}")?))])),
            _ => None,
        }
    }

    fn class(&mut self) -> Option<(String, String)> {
        Some(("__class".to_owned(), json::string(&self.counted("\"", "\":")?)))
    }

    fn members(&mut self, depth: usize) -> Option<Vec<(String, String)>> {
        let count: usize = self.until(b':')?.parse().ok()?;
        self.skip("{")?;
        let members = (0..count).map(|_| Some((self.key()?, self.value(depth + 1)?))).collect();
        self.skip("}").and(members)
    }

    fn key(&mut self) -> Option<String> {
        match self.0.split_off(..2)? {
            b"i:" => self.integer(),
            // A private or protected property has its class or a star in front, between two NULs.
            b"s:" => self.counted("\"", "\";")?.rsplit('\0').next().map(str::to_owned),
            _ => None,
        }
    }

    fn integer(&mut self) -> Option<String> {
        self.until(b';')?.parse::<i64>().ok().map(|number| number.to_string())
    }

    /// A length in bytes, and then that many between `open` and `close`.
    fn counted(&mut self, open: &str, close: &str) -> Option<String> {
        let length: usize = self.until(b':')?.parse().ok()?;
        self.skip(open)?;
        let text = self.0.split_off(..length)?;
        self.skip(close).map(|()| String::from_utf8_lossy(text).into_owned())
    }

    fn until(&mut self, end: u8) -> Option<&'a str> {
        let text = self.0.split_off(..self.0.iter().position(|byte| *byte == end)?)?;
        self.0.split_off_first();
        std::str::from_utf8(text).ok()
    }

    fn skip(&mut self, expected: &str) -> Option<()> {
        (self.0.split_off(..expected.len())? == expected.as_bytes()).then_some(())
    }
}
