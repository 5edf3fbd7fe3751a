//! Imports run one way, as docs/architecture.md says.

use std::path::{Path, PathBuf};

/// Lowest first. Every other module of the core lies below them all.
const LAYERS: [&str; 5] = ["engine", "standing", "action", "read", "watch"];
/// The root, which starts them all, and a test.
const ABOVE_ALL: [&str; 3] = ["desk.rs", "lib.rs", "fuzz.rs"];
/// A question to on-call quotes the order's page.
const EXCEPTIONS: [&str; 1] = ["action/open_case.rs imports read"];

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn imports(source: &str, module: &str) -> bool {
    source.split("crate::").skip(1).any(|path| {
        let heads =
            path.strip_prefix('{').map_or(path.lines().next(), |list| list.split('}').next()).unwrap_or_default();
        let mut names = heads.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        if path.starts_with('{') { names.any(|name| name == module) } else { names.next() == Some(module) }
    })
}

#[test]
fn no_module_of_the_core_imports_a_layer_above_it() {
    let (root, mut upward) = (Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../src")), Vec::new());
    for file in files(root) {
        let (name, source) = (file.strip_prefix(root).unwrap(), std::fs::read_to_string(&file).unwrap());
        let own = LAYERS.iter().position(|layer| name.starts_with(layer));
        let above = LAYERS[own.map_or(0, |own| own + 1)..].iter().chain(own.is_none().then_some(&"Desk"));
        let above = above.filter(|layer| !ABOVE_ALL.map(Path::new).contains(&name) && imports(&source, layer));
        upward.extend(above.map(|layer| format!("{} imports {layer}", name.display())));
    }
    assert_eq!(upward, EXCEPTIONS);
}
