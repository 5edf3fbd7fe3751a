mod broken;
mod layouts;
mod saved;
mod values;

use crate::Result;
use crate::statement::*;
use tempfile::NamedTempFile;

fn file(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    file
}

fn read_with(contents: impl AsRef<[u8]>, columns: Option<&Columns>) -> Result<(Vec<Line>, Coverage)> {
    let mut lines = Vec::new();
    let coverage = read(file(contents).path(), columns, |line, _| {
        lines.push(line);
        Ok(())
    })?;
    Ok((lines, coverage))
}

fn lines(contents: impl AsRef<[u8]>) -> Vec<Line> {
    let contents = contents.as_ref();
    read_with(contents, None).unwrap_or_else(|problem| panic!("{problem}\n{}", String::from_utf8_lossy(contents))).0
}

fn refusal(contents: impl AsRef<[u8]>) -> String {
    read_with(contents, None).map_or_else(|problem| problem.detail, |read| format!("accepted: {read:?}"))
}

/// Everything that each line has, but for its number.
fn described(lines: &[Line]) -> Vec<String> {
    let describe = |line: &Line| {
        let parts = [
            ("ref", line.reference.clone()),
            ("alias", line.alias.clone()),
            ("of", line.charge_reference.clone()),
            ("order", line.order_id.clone()),
            ("message", line.message_id.clone()),
            ("refunded", line.refunded.map(|amount| amount.to_string())),
            ("at", shown(line.at)),
        ];
        let parts: String = parts.into_iter().filter_map(|(name, value)| Some(format!(" {name}={}", value?))).collect();
        format!("{} {} {} {}{parts}", line.kind, line.standing, line.money.amount, line.money.currency.as_ref())
    };
    lines.iter().map(describe).collect()
}

fn shown(time: Option<crate::DateTime>) -> Option<String> {
    time.map(|time| time.naive_utc().to_string())
}

fn stretch(coverage: &Coverage) -> [String; 3] {
    [coverage.sure_from, coverage.sure_to, coverage.exported_after].map(|time| shown(time).unwrap_or_default())
}
