use anyhow::Result;
use sagadesk_core::config::Source;
use sagadesk_core::words::count;
use std::path::Path;

pub const USUAL_FILE: &str = "sagadesk.toml";

pub fn run(file: Option<&Path>) -> Result<()> {
    let file = file.unwrap_or(Path::new(USUAL_FILE));
    let config = Source::read(file)?.load()?;
    println!("{} is valid, with {}.", file.display(), count(config.definitions().count() as i64, "saga"));
    for saga in config.definitions() {
        let steps: Vec<_> = saga.steps.iter().map(|step| step.name.as_str()).collect();
        println!("  {}: {}", saga.name, steps.join(" → "));
    }
    Ok(())
}
