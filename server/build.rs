//! Builds the pages for the browser and gathers the files that the binary embeds.

use anyhow::{Context, Result, ensure};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const WASM_TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    for input in ["app", "src", "style", "public", "Cargo.lock", "Cargo.toml"] {
        println!("cargo::rerun-if-changed=../{input}");
    }
    println!("cargo::rerun-if-env-changed=SAGADESK_REQUIRE_WASM");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let mut sheets = fs::read_dir("../style")?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    sheets.sort();
    fs::write(out.join("sagadesk.css"), sheets.iter().map(fs::read_to_string).collect::<Result<String, _>>()?)?;
    fs::copy("../public/icon.svg", out.join("icon.svg"))?;

    if has_wasm_target()? {
        let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
        bindgen
            .input_path(build_wasm(&out)?)
            .out_name("sagadesk")
            .web(true)?
            .remove_name_section(true)
            .generate(&out)?;
    } else {
        ensure!(env::var_os("SAGADESK_REQUIRE_WASM").is_none(), "the Rust target {WASM_TARGET} is not installed");
        println!("cargo::warning=pages will not update live; for that, run `rustup target add {WASM_TARGET}`");
        fs::write(out.join("sagadesk.js"), "")?;
        fs::write(out.join("sagadesk_bg.wasm"), "")?;
    }

    // The best compression takes too long to leave to a request.
    let params = brotli::enc::BrotliEncoderParams { quality: if is_release()? { 11 } else { 0 }, ..Default::default() };
    let mut compressed = Vec::new();
    brotli::BrotliCompress(&mut fs::read(out.join("sagadesk_bg.wasm"))?.as_slice(), &mut compressed, &params)?;
    fs::write(out.join("sagadesk_bg.wasm.br"), compressed)?;

    // The files' folder is named for their contents, so that browsers may keep them for good.
    let mut contents = DefaultHasher::new();
    for name in ["sagadesk.css", "icon.svg", "sagadesk.js", "sagadesk_bg.wasm"] {
        fs::read(out.join(name))?.hash(&mut contents);
    }
    println!("cargo::rustc-env=ASSETS_PATH=/assets/{:016x}", contents.finish());
    Ok(())
}

fn is_release() -> Result<bool> {
    Ok(env::var("PROFILE")? == "release")
}

fn has_wasm_target() -> Result<bool> {
    let printed =
        Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", WASM_TARGET]).output()?;
    Ok(Path::new(String::from_utf8(printed.stdout)?.trim()).is_dir())
}

fn build_wasm(out: &Path) -> Result<PathBuf> {
    // The outer build holds the lock on its own folder. OUT_DIR is target/PROFILE/build/PACKAGE/out.
    let target_dir = out.ancestors().nth(4).context("OUT_DIR is not inside a target folder")?.join("browser");
    let profile = if is_release()? { "wasm" } else { "wasm-dev" };
    // Hydration needs both sides built alike in this, while other flags of the outer build may not suit wasm.
    let flags = if env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some() { "--cfg\x1ferase_components" } else { "" };
    let status = Command::new(env::var("CARGO")?)
        .args(["rustc", "-p", "sagadesk-app", "--lib", "--crate-type", "cdylib", "--features", "hydrate"])
        .args(["--target", WASM_TARGET, "--profile", profile, "--target-dir"])
        .arg(&target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", flags)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(status.success(), "the pages did not compile for the browser");
    Ok(target_dir.join(WASM_TARGET).join(profile).join("sagadesk_app.wasm"))
}
