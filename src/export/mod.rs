//! Lists as CSV that opens rightly in a spreadsheet, in pieces, so that any length takes the same memory.

mod cell;
mod columns;

pub(crate) use cell::Cell;

use crate::listing::{Filter, Page};
use crate::{Problem, Result};
use futures::{Stream, StreamExt};

pub trait Tabular {
    const COLUMNS: &[&str];

    fn cells(&self) -> Vec<String>;
}

/// The first page is read before this returns, so that a refusal is an answer and not a broken download.
pub async fn csv<T: Tabular, Reading, Read>(
    filter: Filter,
    preamble: Vec<Vec<String>>,
    read: Read,
) -> Result<impl Stream<Item = Result<Vec<u8>>> + use<T, Reading, Read>>
where
    Reading: Future<Output = Result<Page<T>>>,
    Read: Fn(Filter) -> Reading,
{
    let page_after = move |after| read(Filter { after, limit: Some("500".to_owned()), ..filter.clone() });
    let Page { items, next } = page_after(None).await?;
    let heading = Vec::from_iter(T::COLUMNS.iter().map(|column| (*column).to_owned()));
    // Without the byte-order mark, Excel would not read it as UTF-8.
    let first = written("\u{feff}", [heading].into_iter().chain(preamble).chain(items.iter().map(T::cells)));
    let rest = futures::stream::try_unfold(next, move |after| {
        let reading = after.map(|after| page_after(Some(after)));
        async move {
            let Some(reading) = reading else { return Ok(None) };
            let Page { items, next } = reading.await?;
            Ok(Some((written("", items.iter().map(T::cells))?, next)))
        }
    });
    Ok(futures::stream::iter([first]).chain(rest))
}

fn written(start: &str, mut rows: impl Iterator<Item = Vec<String>>) -> Result<Vec<u8>> {
    let mut sheet = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::from(start));
    rows.try_for_each(|row| sheet.write_record(row)).map_err(Problem::internal)?;
    sheet.into_inner().map_err(Problem::internal)
}
