//! Tells the person at the terminal what was found, what is unsure, and what to do next.

use super::advice;
use super::database::Facts;
use super::draft::Source;
use super::table::Table;
use crate::words::{count, one_line};

const READER: &str = "sagadesk_reader";

/// `variable` is the one that must hold the password, if the URL had one.
pub fn report(sources: &[Source], passed_over: &[&Table], facts: &Facts, variable: Option<&str>) -> String {
    let queries = || sources.iter().flat_map(|source| source.queries.iter().map(move |query| (source, query)));
    let tables = || queries().flat_map(|(_, query)| query.tables.iter().copied());
    let (mut found, mut unsure, mut off) = (Vec::new(), Vec::new(), Vec::new());
    for source in sources {
        found.extend(
            source.preset.iter().map(|(preset, framework)| {
                format!("{framework}, as the source {} with the preset {preset}", source.name)
            }),
        );
        for query in &source.queries {
            let table = query.tables[0];
            let name = if sources.len() > 1 { format!("{}.{}", source.name, query.name) } else { query.name.clone() };
            let size = if table.is_small() { String::new() } else { format!(", about {}", count(table.rows, "row")) };
            found.push(format!("{name}: {}{size}", table.sql));
            found.extend(query.findings.iter().map(|finding| format!("  {finding}")));
            unsure.extend(query.doubts.iter().map(|doubt| format!("{name}: {doubt}")));
            off.extend(query.obstacle.iter().map(|obstacle| format!("{name}: {obstacle}")));
        }
        if let Some(zone) = &source.time_zone {
            let line = format!("Times with no zone are read as {}: {}.", zone.zone, zone.reason);
            if zone.is_sure { found.push(line) } else { unsure.push(format!("{line} Check `time_zone`.")) }
        }
    }
    unsure.extend(
        passed_over.iter().map(|table| format!("{} is left out, since its columns were not understood.", table.sql)),
    );
    let mut own_user = Vec::new();
    if facts.is_superuser {
        own_user.push(format!("create role {READER} login; -- then give it a password: \\password {READER}"));
        own_user.extend(advice::grants(tables(), READER));
    }
    let mut next = Vec::new();
    if sources.iter().any(Source::is_usable) {
        next.push("Add the printed config to sagadesk.toml.".to_owned());
        next.extend(variable.map(|variable| {
            format!("Set {variable} to the password as it stood in the URL, with any percent-encoding.")
        }));
        next.push("Run `sagadesk check` to see how the rows are understood, and then `sagadesk serve`.".to_owned());
    }
    let grants = advice::grants(tables().filter(|table| !table.is_readable), &facts.role_sql);
    let sections = [
        (&*format!("Found in {}:", facts.name), found),
        ("Unsure:", unsure),
        ("Commented out:", off),
        ("Grants that are missing. Run these as the tables' owner, and attach again:", grants),
        ("This user is a superuser. One that can only read is enough:", own_user),
        ("Indexes that would keep polling cheap:", advice::indexes(sources)),
        ("Next:", next),
    ];
    let sections = sections.iter().filter(|(_, lines)| !lines.is_empty()).map(|(heading, lines)| {
        let lines: String = lines.iter().map(|line| format!("  {}\n", one_line(line).trim_end())).collect();
        format!("{}\n{lines}", one_line(heading))
    });
    sections.collect::<Vec<_>>().join("\n")
}
