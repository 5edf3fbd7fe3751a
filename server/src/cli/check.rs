//! `check`: whether a config is valid, and whether its brokers and sources answer as it expects.

use anyhow::{Result, ensure};
use sagadesk_core::config::{Config, Document};
use sagadesk_core::saga::Definition;
use sagadesk_core::source::Source;
use sagadesk_core::source::sample::{self, Sample};
use sagadesk_core::words::{count, listed};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;

pub const USUAL_FILE: &str = "sagadesk.toml";

#[derive(Default, Serialize)]
struct Findings<'a> {
    /// Each one's steps.
    sagas: BTreeMap<&'a str, Vec<&'a str>>,
    /// The kind of each that answers.
    brokers: BTreeMap<&'a str, String>,
    sources: BTreeMap<&'a str, SourceFindings<'a>>,
    faults: Vec<String>,
}

#[derive(Serialize)]
struct SourceFindings<'a> {
    writes: bool,
    /// Those that ran, or whose table is not there.
    queries: BTreeMap<&'a str, Sample>,
}

pub async fn run(file: Option<&Path>, as_json: bool) -> Result<()> {
    let file = file.unwrap_or(Path::new(USUAL_FILE));
    let config = Document::read(file)?.load()?;
    let findings = Findings::of(&config).await;
    match as_json {
        true => println!("{}", serde_json::to_string(&findings)?),
        false => findings.print(file, &config),
    }
    ensure!(findings.faults.is_empty(), "{}", findings.faults.join("\n"));
    Ok(())
}

impl<'a> Findings<'a> {
    async fn of(config: &'a Config) -> Self {
        let _spinner = super::progress::spinner("Trying each broker and source");
        let sagas = config.definitions().map(|saga| (saga.name.as_str(), steps(saga))).collect();
        let mut findings = Self { sagas, ..Self::default() };
        for broker in config.brokers() {
            let tried = config.try_broker(broker).await;
            findings.brokers.extend(tried.is_ok().then(|| (broker.name.as_str(), broker.kind().to_string())));
            let faults = tried.unwrap_or_else(|why| vec![why.to_string()]);
            findings.faults.extend(faults.into_iter().map(|why| format!("brokers.{}: {why}", broker.name)));
        }
        for source in config.sources.values() {
            let queries = findings.sample(source).await;
            findings.sources.insert(&source.name, SourceFindings { writes: source.writes, queries });
        }
        findings
    }

    async fn sample(&mut self, source: &'a Source) -> BTreeMap<&'a str, Sample> {
        let (name, mut queries) = (&source.name, BTreeMap::new());
        match sample::of(source).await {
            Err(why) => self.faults.push(format!("sources.{name}: {why}")),
            Ok(samples) => {
                if samples.iter().all(|sample| matches!(sample, Sample::Absent)) {
                    let why = "the database has none of the preset's tables. Say where they are with `tables`.";
                    self.faults.push(format!("sources.{name}: {why}"));
                }
                for (query, sample) in source.queries.iter().map(|query| query.name.as_str()).zip(samples) {
                    match sample {
                        Sample::Broken(why) => self.faults.push(format!("sources.{name}.queries.{query}: {why}")),
                        sample => drop(queries.insert(query, sample)),
                    }
                }
            }
        }
        queries
    }

    fn print(&self, file: &Path, config: &Config) {
        let sagas = count(self.sagas.len() as i64, "saga");
        let others = [(config.sources.len(), "source"), (config.brokers().count(), "broker")];
        let others =
            Vec::from_iter(others.iter().filter(|(own, _)| *own > 0).map(|(own, noun)| count(*own as i64, noun)));
        match others.is_empty() {
            true => println!("{} is valid, with {sagas}.", file.display()),
            false => println!("{} has {}.", file.display(), listed([sagas].into_iter().chain(others))),
        }
        self.sagas.iter().for_each(|(name, steps)| println!("  {name}: {}", steps.join(" → ")));
        self.brokers.iter().for_each(|(name, kind)| println!("\nBroker {name} ({kind}) answers"));
        for (name, SourceFindings { writes, queries }) in &self.sources {
            println!("\nSource {name}, {}", if *writes { "with writes" } else { "read-only" });
            queries.iter().for_each(|(query, sample)| print_sample(query, sample));
        }
    }
}

fn steps(saga: &Definition) -> Vec<&str> {
    let events =
        saga.flow.iter().flat_map(|flow| [&flow.starts].into_iter().chain(flow.steps.iter().map(|step| &step.event)));
    saga.steps.iter().map(|step| &step.name).chain(events).map(String::as_str).collect()
}

fn print_sample(query: &str, sample: &Sample) {
    match sample {
        Sample::Absent => println!("  {query}: left out, since its table is not there"),
        Sample::Broken(_) => {}
        Sample::Rows { read: 0, .. } => println!("  {query}: no rows"),
        Sample::Rows { read, with_order, lines, warnings } => {
            println!("  {query}: {with_order} of the last {} name an order", count(*read as i64, "row"));
            lines.iter().for_each(|line| println!("    {line}"));
            warnings.iter().for_each(|warning| println!("    Warning: {warning}"));
        }
    }
}
