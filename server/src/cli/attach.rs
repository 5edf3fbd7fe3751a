use anyhow::{Result, ensure};
use sagadesk_core::source::survey::{editable_preset, survey};

#[derive(clap::Args)]
pub struct Arguments {
    /// The database, as postgres://USER:PASSWORD@HOST/DATABASE. A user who can only read is enough
    #[arg(required_unless_present = "preset", conflicts_with = "preset")]
    url: Option<String>,
    /// What to call the source [default: the database's name]
    #[arg(long)]
    name: Option<String>,
    /// Print this preset's queries as config to edit, and look at no database
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
}

pub async fn run(Arguments { url, name, preset }: Arguments) -> Result<()> {
    if let Some(preset) = preset {
        print!("{}", editable_preset(&preset, name.as_deref())?);
        return Ok(());
    }
    let spinner = super::progress::spinner("Reading the catalog and sampling rows");
    let survey = survey(&url.unwrap_or_default(), name.as_deref()).await?;
    drop(spinner);
    // The blank line keeps it apart from what a file that it is appended to already holds.
    print!("\n{}", survey.config);
    eprint!("\n{}", survey.report);
    ensure!(survey.is_usable, "every query had to be commented out, for the reasons above");
    Ok(())
}
