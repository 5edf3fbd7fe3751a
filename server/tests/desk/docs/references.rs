//! What the manual lists is what there is.

use super::{ROOT, pages, read};
use crate::harness::*;
use std::collections::BTreeSet;
use std::path::Path;

#[test]
fn each_guarantee_names_a_test_that_exists() {
    let page = read("docs/guarantees.md");
    let tests = Vec::from_iter(page.split('`').filter_map(|code| code.rsplit_once("::")));
    assert!(tests.len() > 20);
    for (module, test) in tests {
        let source = read(&format!("server/tests/desk/{}.rs", module.replace("::", "/")));
        assert!(source.contains(&format!("async fn {test}(")), "{test}");
    }
}

#[test]
fn each_command_has_an_example_and_the_manual_has_it_with_its_options() {
    let (folder, page) = (tempfile::tempdir().unwrap(), read("docs/running.md"));
    let manual = String::from_iter(pages().map(|page| read(&page)));
    let printed = |words: &str| {
        String::from_utf8(sagadesk(folder.path()).args(words.split_whitespace()).output().unwrap().stdout).unwrap()
    };
    let (mut paths, mut commands) = (vec![String::new()], Vec::new());
    while let Some(path) = paths.pop() {
        let help = printed(&format!("{path} --help"));
        if let Some((_, list)) = help.split_once("Commands:\n") {
            let names = list.lines().map_while(|line| line.split_whitespace().next());
            paths.extend(names.filter(|name| *name != "help").map(|name| format!("{path} {name}")));
        } else {
            let command = format!("sagadesk{path}");
            assert!(help.split_once("Example: ").is_some_and(|(_, example)| example.contains(&command)), "{command}");
            assert!(page.contains(&format!("`{command}")), "{command}");
            let options = help.split([' ', '\n']).filter(|word| word.starts_with("--") && *word != "--help");
            assert_eq!(Vec::from_iter(options.filter(|option| !manual.contains(option))), [""; 0], "{command}");
            commands.push(command);
        }
    }
    assert_eq!(commands.len(), page.matches("`sagadesk ").count());
    assert!(printed("completions bash").contains("--trusted-proxy"));
}

#[test]
fn each_key_of_the_config_is_explained() {
    let manual = String::from_iter(pages().map(|page| read(&page)));
    let code = manual.split('`').skip(1).step_by(2).flat_map(|code| code.split(['[', ']', '.', ' ', '\n']));
    let (named, shape) = (BTreeSet::from_iter(code), read("src/config/file.rs"));
    let keys = Vec::from_iter(shape.lines().filter_map(|line| Some(line.strip_prefix("    pub ")?.split_once(':')?.0)));
    assert!(keys.len() > 100);
    assert_eq!(Vec::from_iter(keys.into_iter().filter(|key| !named.contains(key))), [""; 0]);
}

#[test]
fn the_apis_table_names_each_path_and_no_other() {
    let page = read("docs/api.md");
    let cells = page.lines().filter(|line| line.starts_with("| `")).filter_map(|line| line.split('|').nth(1));
    let written = cells.flat_map(|cell| cell.split('`')).filter_map(|code| code[code.find('/')?..].split('?').next());
    let written = Vec::from_iter(written);
    let routes = sagadesk::routes::table();
    let paths = Vec::from_iter(routes.iter().filter_map(|route| route.path.strip_prefix("/api/v1")));
    // A row may give only the ending of its further paths, and items and files follow from their lists.
    let is_written = |path: &&&str| {
        written.iter().any(|own| path.trim_end_matches(".csv").trim_end_matches("/{id}").ends_with(own) || *path == own)
    };
    assert_eq!(Vec::from_iter(paths.iter().filter(|path| !is_written(path))), [&""; 0]);
    assert_eq!(Vec::from_iter(written.iter().filter(|own| !paths.iter().any(|path| path.ends_with(*own)))), [&""; 0]);
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches(['#', ' '])
            .replace(|letter: char| !letter.is_alphanumeric() && !" -_".contains(letter), "");
        kept.to_lowercase().replace(' ', "-")
    };
    for page in pages() {
        let text = read(&page);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let own = Path::new(ROOT).join(&page);
            let target = if file.is_empty() { own } else { own.with_file_name(file) };
            let has_heading = || {
                let target = std::fs::read_to_string(&target).unwrap();
                target.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{page}: {link}");
        }
    }
}
