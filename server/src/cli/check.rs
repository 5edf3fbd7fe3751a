use anyhow::{Result, ensure};
use sagadesk_core::config::Document;
use sagadesk_core::source::Source;
use sagadesk_core::source::sample::{self, Sample};
use sagadesk_core::words::{count, listed};
use std::path::Path;

pub const USUAL_FILE: &str = "sagadesk.toml";

pub async fn run(file: Option<&Path>) -> Result<()> {
    let file = file.unwrap_or(Path::new(USUAL_FILE));
    let config = Document::read(file)?.load()?;
    let sagas = count(config.definitions().count() as i64, "saga");
    let others = [(config.sources.len(), "source"), (config.brokers().count(), "broker")];
    let others = Vec::from_iter(others.iter().filter(|(own, _)| *own > 0).map(|(own, noun)| count(*own as i64, noun)));
    match others.is_empty() {
        true => println!("{} is valid, with {sagas}.", file.display()),
        false => println!("{} has {}.", file.display(), listed([sagas].into_iter().chain(others))),
    }
    for saga in config.definitions() {
        let events = saga
            .flow
            .iter()
            .flat_map(|flow| [&flow.starts].into_iter().chain(flow.steps.iter().map(|step| &step.event)));
        let steps: Vec<_> = saga.steps.iter().map(|step| &step.name).chain(events).map(String::as_str).collect();
        println!("  {}: {}", saga.name, steps.join(" → "));
    }
    let mut faults = Vec::new();
    for broker in config.brokers() {
        let name = &broker.name;
        match config.try_broker(broker).await {
            Ok(missing) => {
                println!("\nBroker {name} ({}) answers", broker.kind());
                faults.extend(missing.into_iter().map(|why| format!("brokers.{name}: {why}")));
            }
            Err(why) => faults.push(format!("brokers.{name}: {why}")),
        }
    }
    for source in config.sources.values() {
        faults.extend(show(source).await);
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

/// Gives what is wrong with it.
async fn show(source: &Source) -> Vec<String> {
    let name = &source.name;
    println!("\nSource {name}, {}", if source.writes { "with writes" } else { "read-only" });
    let samples = match sample::of(source).await {
        Ok(samples) => samples,
        Err(why) => return vec![format!("sources.{name}: {why}")],
    };
    let mut faults = Vec::new();
    if samples.iter().all(|sample| matches!(sample, Sample::Absent)) {
        faults.push(format!(
            "sources.{name}: the database has none of the preset's tables. Say where they are with `tables`."
        ));
    }
    for (query, sample) in source.queries.iter().zip(samples) {
        let query = &query.name;
        match sample {
            Sample::Absent => println!("  {query}: left out, since its table is not there"),
            Sample::Broken(why) => faults.push(format!("sources.{name}.queries.{query}: {why}")),
            Sample::Rows { read: 0, .. } => println!("  {query}: no rows"),
            Sample::Rows { read, with_order, lines, warnings } => {
                println!("  {query}: {with_order} of the last {} name an order", count(read as i64, "row"));
                lines.iter().for_each(|line| println!("    {line}"));
                warnings.iter().for_each(|warning| println!("    Warning: {warning}"));
            }
        }
    }
    faults
}
