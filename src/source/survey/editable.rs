//! A preset written out as a source of one's own.

use super::Failure;
use super::framework::usual_place;
use super::naming::plain;
use crate::source::preset::filled;
use crate::source::preset::{self, Preset};

/// The preset's text is edited, rather than parsed and written again, so that its comments stay.
pub fn editable_preset(preset: &str, name: Option<&str>) -> Result<String, Failure> {
    let unknown = || Failure::NoSuchPreset(crate::words::listed(preset::ALL.iter().map(|preset| preset.name)));
    let preset = Preset::named(preset).ok_or_else(unknown)?;
    let name = super::chosen_name(name)?.unwrap_or_else(|| plain(preset.name));
    let layout = preset.layout()?;
    let mut config = format!("[sources.{name}]\nurl = \"${{{}_DATABASE_URL}}\"\n", plain(&name).to_uppercase());
    let mut is_layout = false;
    for line in preset.text.lines().filter(|line| !line.starts_with("framework =")) {
        if let Some(query) = line.strip_prefix("[queries.") {
            is_layout = false;
            config += &format!("[sources.{name}.queries.{query}\n");
        } else {
            is_layout |= line.starts_with("[tables.");
            if !is_layout {
                config += &format!("{line}\n");
            }
        }
    }
    let places = layout.tables.iter().map(|(placeholder, table)| (&**placeholder, &*table.usual, usual_place(table).0));
    Ok(filled(&config, places))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_is_printed_whole_with_its_tables_filled_in() {
        for preset in preset::ALL {
            let printed = editable_preset(preset.name, Some("mine")).unwrap();
            let (config, original): (toml::Table, toml::Table) =
                (printed.parse().unwrap(), preset.text.parse().unwrap());
            let names = |queries: &toml::Value| queries.as_table().unwrap().keys().cloned().collect::<Vec<_>>();
            assert_eq!(names(&config["sources"]["mine"]["queries"]), names(&original["queries"]));
            assert_eq!(config["sources"]["mine"].as_table().unwrap().len(), 2, "{}", preset.name);
            for placeholder in preset.layout().unwrap().tables.keys() {
                assert!(!printed.contains(&format!("{placeholder}}}")), "{}", preset.name);
            }
        }
    }
}
