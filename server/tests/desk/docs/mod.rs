//! The manual says what the product does.

mod examples;
mod references;
mod sdk;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/{path}")).unwrap()
}

fn pages() -> impl Iterator<Item = String> {
    let files = std::fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|file| file.unwrap().file_name());
    let manual = files.map(|name| format!("docs/{}", name.display())).filter(|path| path.ends_with(".md"));
    manual.chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(str::to_owned))
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    let (page, opening) = (read(page), format!("{language}\n"));
    page.split("```").filter_map(|block| block.strip_prefix(&opening)).map(str::to_owned).collect()
}
