//! Objects of one kind by id, with a note of which have changed since they were last saved.

use std::collections::{BTreeMap, BTreeSet};

use rand::distr::{Alphanumeric, SampleString};

use super::reply::Refusal;

pub trait Row: Clone {
    /// What errors and the database call it.
    const KIND: &str;

    fn id(&self) -> &str;
}

pub struct Table<T> {
    rows: BTreeMap<String, T>,
    changed: BTreeSet<String>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { rows: BTreeMap::new(), changed: BTreeSet::new() }
    }
}

impl<T: Row> Table<T> {
    /// Sorts after all before it, which orders the objects made within one second.
    pub fn next_id(&self, prefix: &str) -> String {
        format!("{prefix}_{:08x}{}", self.rows.len(), random_text(16))
    }

    /// A copy, so that a change which is refused halfway leaves nothing behind.
    pub fn get(&self, id: &str) -> Result<T, Refusal> {
        self.rows.get(id).cloned().ok_or_else(|| Refusal::no_such(T::KIND, id))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.rows.values()
    }

    pub fn put(&mut self, row: T) {
        self.changed.insert(row.id().to_owned());
        self.restore(row);
    }

    /// For a row that is already saved.
    pub fn restore(&mut self, row: T) {
        self.rows.insert(row.id().to_owned(), row);
    }

    pub fn remove_if(&mut self, goes: impl Fn(&T) -> bool) {
        self.changed.extend(self.rows.extract_if(.., |_, row| goes(row)).map(|(id, _)| id));
    }

    /// A row that was removed comes as `None`.
    pub fn take_changes(&mut self) -> impl Iterator<Item = (String, Option<&T>)> {
        std::mem::take(&mut self.changed).into_iter().map(|id| {
            let row = self.rows.get(&id);
            (id, row)
        })
    }
}

pub fn random_id(prefix: &str) -> String {
    format!("{prefix}_{}", random_text(24))
}

fn random_text(length: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), length)
}
