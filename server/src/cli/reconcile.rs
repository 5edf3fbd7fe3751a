//! `reconcile`: checks a provider's export against the payments on record.

use super::database::Database;
use super::{ConfigFile, Options};
use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use sagadesk_core::access::Caller;
use sagadesk_core::action::reconcile::{self, Statement, Wanted};
use sagadesk_core::engine::{Picking, Upload};
use sagadesk_core::listing::Filter;
use sagadesk_core::money::{Currency, Money};
use sagadesk_core::reconciliation::{ColumnQuestion, Report, Run, RunState, Sum};
use sagadesk_core::statement::{Columns, Field};
use sagadesk_core::{Desk, read, words};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

const MOST_DIFFERENCES_PRINTED: usize = 50;
const FOUND_DIFFERENCES: u8 = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// A CSV export of the provider's payments
    file: PathBuf,
    /// Its name in the config, where there are several
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// The file holds every payment from this day (UTC) or RFC 3339 time
    #[arg(long, value_name = "DAY")]
    from: Option<String>,
    /// The file holds every payment up to the end of this day, or up to this time
    #[arg(long, value_name = "DAY")]
    to: Option<String>,
    /// For a layout that is not recognised: a field's header. It is remembered
    #[arg(long, value_name = "FIELD=HEADER", value_parser = column)]
    column: Vec<(Field, String)>,
    /// For a file with no currency column
    #[arg(long, requires = "column", value_name = "CODE")]
    currency: Option<Currency>,
    /// Amounts are in minor units, like 1250
    #[arg(long, requires = "column")]
    minor_units: bool,
    /// Whether 01/02/2027 is in February, where the file does not show it
    #[arg(long, requires = "column", value_name = "true|false")]
    day_first: Option<bool>,
    /// Print the run and all its differences as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigFile,
}

fn column(text: &str) -> Result<(Field, String)> {
    let pair = text.split_once('=').and_then(|(field, header)| Some((field.trim().parse().ok()?, header.to_owned())));
    pair.with_context(|| format!("write FIELD=HEADER. The fields are {}", words::listed(Field::ALL)))
}

pub async fn run(options: &Options, arguments: Arguments) -> Result<ExitCode> {
    let Arguments { file, provider, from, to, column, currency, minor_units: in_minor_units, day_first, json, config } =
        arguments;
    let is_file = file.metadata().with_context(|| format!("cannot read {}", file.display()))?.is_file();
    anyhow::ensure!(is_file, "{} is not a plain file, and a statement is read twice. Save it first", file.display());
    let columns = Columns { by_field: column.into_iter().collect(), currency, in_minor_units, day_first };
    let picking = if columns.by_field.is_empty() { Picking::Usual } else { Picking::Given(columns) };
    let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();

    let config = config.document()?.load()?;
    let database = Database::open(options.data_dir.as_deref())?;
    let (desk, caller) = (Desk::open(database.connect_options(), config).await?, Caller::command_line());
    // Whatever a mended payment sets off is left in the outbox for the running desk.
    desk.stop();
    let checking = async {
        let statement = Statement { name, upload: Upload::at(file.clone()), picking };
        let id = reconcile::start(&desk, &caller, Wanted { provider, from, to }, Some(statement)).await?;
        let run = follow(&desk, &caller, &id.to_string()).await?;
        let report = report_of(&run)?;
        match json {
            true => print_json(&desk, &caller, &run).await?,
            false => print(&desk, &caller, &run, report).await?,
        }
        anyhow::Ok(if report.differences.values().any(|count| *count > 0) {
            FOUND_DIFFERENCES.into()
        } else {
            ExitCode::SUCCESS
        })
    };
    let outcome = checking.await;
    desk.close().await;
    outcome.with_context(|| file.display().to_string())
}

async fn follow(desk: &Desk, caller: &Caller, id: &str) -> Result<Run> {
    let progress = ProgressBar::new(100).with_style(ProgressStyle::with_template("Reconciling {bar:30} {pos}%")?);
    loop {
        let run = read::reconciliation(desk, caller, id).await?;
        if run.state != RunState::Running {
            progress.finish_and_clear();
            return Ok(run);
        }
        progress.set_position(run.percent.unsigned_abs().into());
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

fn report_of(run: &Run) -> Result<&Report> {
    let problem = run.problem.as_ref().map(ToString::to_string);
    match (&run.report, &run.question) {
        (Some(report), _) => Ok(report),
        (_, Some(question)) => bail!("{}", how_to_pick(question, problem)),
        _ => bail!("{} Nothing was changed.", problem.unwrap_or_default()),
    }
}

/// Page by page, since there may be a million.
async fn print_json(desk: &Desk, caller: &Caller, run: &Run) -> Result<()> {
    print!(r#"{{"run":{},"differences":["#, serde_json::to_string(run)?);
    let (mut filter, mut comma) = (Filter { limit: Some("500".to_owned()), ..Filter::default() }, "");
    loop {
        let page = read::differences(desk, caller, &run.id.to_string(), &filter).await?;
        for difference in page.items {
            print!("{}{}", std::mem::replace(&mut comma, ","), serde_json::to_string(&difference)?);
        }
        filter.after = page.next;
        if filter.after.is_none() {
            println!("]}}");
            return Ok(());
        }
    }
}

async fn print(desk: &Desk, caller: &Caller, run: &Run, report: &Report) -> Result<()> {
    println!("Reconciliation {} of {}: {}", run.id, run.provider, report.summary());
    print_scope(report);
    let first = Filter { limit: Some(MOST_DIFFERENCES_PRINTED.to_string()), ..Filter::default() };
    let differences = read::differences(desk, caller, &run.id.to_string(), &first).await?;
    for (place, difference) in differences.items.iter().enumerate() {
        let order = difference.order_id.as_ref().map(|order| format!(", order {order}")).unwrap_or_default();
        let gap = if place == 0 { "\n" } else { "" };
        println!("{gap}{} (case {}{order}): {}", difference.kind.phrase(), difference.case_id, difference.title);
    }
    if differences.next.is_some() {
        println!("The rest are on the page /reconciliation/{}.", run.id);
    }
    print_sums(&report.sums);
    Ok(())
}

fn print_scope(report: &Report) {
    match report.covered_from.zip(report.covered_to) {
        Some((from, to)) => println!("Our own payments were looked for from {from} to {to}."),
        None => println!("The file does not show what period it covers, so no payment of ours is called missing."),
    }
    if !report.skipped.is_empty() {
        println!(
            "Rows left out: {}.",
            words::listed(report.skipped.iter().map(|(name, rows)| format!("{name} ({rows})")))
        );
    }
}

fn print_sums(sums: &[Sum]) {
    let row = |name: &str, figures: [String; 5]| {
        println!("{name:<22}{}", figures.map(|figure| format!("{figure:>16}")).concat())
    };
    if !sums.is_empty() {
        println!();
        row("", ["agreed", "+ mended", "+ in flight", "+ differing", "= total"].map(str::to_owned));
    }
    for Sum { currency, kind, agreed, mended, in_flight, differing, total } in sums {
        let plain = |amount| Money { amount, currency: *currency }.plain();
        let name = format!("{} {kind}s", currency.as_ref());
        row(
            &format!("{name}, theirs"),
            [*agreed, mended.theirs, in_flight.theirs, differing.theirs, total.theirs].map(plain),
        );
        row(&format!("{name}, ours"), [*agreed, mended.ours, in_flight.ours, differing.ours, total.ours].map(plain));
    }
}

fn how_to_pick(ColumnQuestion { heading, guess }: &ColumnQuestion, problem: Option<String>) -> String {
    let quoted = |text: String| format!("'{}'", text.replace('\'', r"'\''"));
    let options =
        guess.by_field.iter().map(|(field, header)| format!(" --column {}", quoted(format!("{field}={header}"))));
    format!(
        "{}\nIts headers are: {}.\n\
         Say once which column holds what, with --column FIELD=HEADER. The fields are {}.\nA guess:{}",
        problem.unwrap_or_else(|| "The desk does not know this layout.".to_owned()),
        heading.names.join(", "),
        words::listed(Field::ALL),
        Some(options.collect::<String>()).filter(|guess| !guess.is_empty()).unwrap_or(" none".to_owned()),
    )
}
