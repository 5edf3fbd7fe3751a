//! The config's text, the environment and files that it refers to, and errors that point into it.

use super::Config;
use super::file::{DurationText, Text};
use crate::outbox::Pacing;
use crate::template::Template;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::time::Duration;
use toml::Spanned;

const LONGEST_DURATION: Duration = Duration::from_secs(30 * 366 * 24 * 3600);

#[derive(Debug, thiserror::Error)]
#[error("{place}: {message}")]
pub struct ConfigError {
    /// `file:line`.
    place: String,
    message: String,
}

#[derive(Debug, Default)]
pub struct Document {
    path: PathBuf,
    text: String,
    /// The files that the last load read, and what was in them.
    included: Vec<(PathBuf, Option<String>)>,
}

impl Document {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), included: Vec::new() }
    }

    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        match std::fs::read_to_string(path) {
            Ok(text) => Ok(Self::new(path, text)),
            Err(error) => Err(ConfigError {
                place: path.display().to_string(),
                message: format!("cannot read it: {error}. Give the path of a UTF-8 file with --config."),
            }),
        }
    }

    pub fn load(&mut self) -> Result<Config, ConfigError> {
        self.included.clear();
        Config::read(&mut Reader(self))
    }

    pub(crate) fn has_changed_files(&self) -> bool {
        self.included.iter().any(|(path, contents)| std::fs::read_to_string(path).ok() != *contents)
    }
}

pub(super) struct Reader<'a>(&'a mut Document);

impl Reader<'_> {
    /// The line itself is not quoted, since it may hold a secret.
    pub fn error(&self, at: Range<usize>, message: impl Into<String>) -> ConfigError {
        let line = 1 + self.0.text.bytes().take(at.start).filter(|byte| *byte == b'\n').count();
        ConfigError { place: format!("{}:{line}", self.0.path.display()), message: message.into() }
    }

    pub fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T, ConfigError> {
        toml::from_str(&self.0.text).map_err(|error| self.error(error.span().unwrap_or_default(), error.message()))
    }

    /// With each `${ENV_VAR}` and `${file:PATH}` filled in.
    pub fn text(&mut self, text: &Text) -> Result<String, ConfigError> {
        self.expand(text.get_ref(), text.span())
    }

    fn expand(&mut self, mut rest: &str, at: Range<usize>) -> Result<String, ConfigError> {
        let mut expanded = String::new();
        while let Some((before, reference)) = rest.split_once("${") {
            let unclosed = || self.error(at.clone(), "`${` is not closed. Write `${NAME}` or `${file:PATH}`.");
            let (name, after) = reference.split_once('}').ok_or_else(unclosed)?;
            let value = match name.strip_prefix("file:") {
                Some(path) => self.include(path, at.clone())?.trim_end().to_owned(),
                None => std::env::var(name).map_err(|_| {
                    self.error(
                        at.clone(),
                        format!("the environment variable {name} is not set. Set it and start again."),
                    )
                })?,
            };
            expanded.extend([before, &value]);
            rest = after;
        }
        Ok(expanded + rest)
    }

    /// A relative path starts at the config's folder.
    pub fn include(&mut self, path: &str, at: Range<usize>) -> Result<String, ConfigError> {
        let path = self.0.path.parent().unwrap_or(Path::new("")).join(path);
        let contents = std::fs::read_to_string(&path);
        self.0.included.push((path.clone(), contents.as_ref().ok().cloned()));
        contents.map_err(|error| self.error(at, format!("cannot read {}: {error}. Check the path.", path.display())))
    }

    /// For the name of a saga, service or provider, which becomes part of a route's name.
    pub fn key(&self, key: &Text) -> Result<String, ConfigError> {
        let name = key.get_ref();
        if crate::problem::check_line("name", name, 100).is_err() || name.contains('/') {
            return Err(self.error(key.span(), "a name is 1 to 100 bytes long and has no `/`. Choose another."));
        }
        Ok(name.clone())
    }

    pub fn template(&mut self, text: &Text, places: &[&str]) -> Result<Template, ConfigError> {
        let template = Template::new(self.text(text)?);
        if let Some(unknown) = template.places().find(|place| !places.contains(place)) {
            let known = crate::words::listed(places.iter().map(|place| format!("{{{place}}}")));
            return Err(self.error(text.span(), format!("there is no {{{unknown}}} here. Choose among {known}.")));
        }
        Ok(template)
    }

    /// It becomes a link, so its scheme and host must be the config's own.
    pub fn link(&mut self, text: &Text, places: &[&str]) -> Result<Template, ConfigError> {
        let template = self.template(text, places)?;
        let origin = |value: &str| Some(url::Url::parse(&template.fill(|_| Some(value.to_owned()))?).ok()?.origin());
        match origin("a").filter(|own| own.ascii_serialization().starts_with("http")) {
            own @ Some(_) if own == origin("b") => Ok(template),
            _ => Err(self.error(text.span(), "this is not a web address with a fixed host. Start it with https://.")),
        }
    }

    /// One, or a list of which the first that leads anywhere counts.
    pub fn pointers(&self, key: &str, written: &Spanned<toml::Value>) -> Result<Vec<String>, ConfigError> {
        let is_pointer = |text: &String| text.is_empty() || text.starts_with('/');
        let message = || format!("`{key}` is not a JSON pointer or a list of them. Write it like \"/order/id\".");
        let pointers = one_or_more(written).filter(|all| all.iter().all(is_pointer));
        pointers.ok_or_else(|| self.error(written.span(), message()))
    }

    pub fn names(&mut self, key: &str, written: &Option<Spanned<toml::Value>>) -> Result<Vec<String>, ConfigError> {
        let Some(written) = written else { return Ok(Vec::new()) };
        let names = one_or_more(written).map(|all| all.iter().map(|name| self.expand(name, written.span())).collect());
        let is_name = |text: &String| crate::problem::check_line(key, text, 200).is_ok();
        let names = names.transpose()?.filter(|all: &Vec<_>| all.iter().all(is_name));
        names.ok_or_else(|| self.error(written.span(), format!("`{key}` is not a name or a list of names.")))
    }

    pub fn time_zone(&mut self, written: &Option<Text>) -> Result<chrono_tz::Tz, ConfigError> {
        let Some(written) = written else { return Ok(chrono_tz::UTC) };
        let message = "`time_zone` is not a zone's name. Write it like \"Europe/Berlin\".";
        self.text(written)?.parse().map_err(|_| self.error(written.span(), message))
    }

    /// For a table whose keys are a fixed set.
    pub fn one_of<T: Copy + std::fmt::Display>(&self, key: &Text, all: &[T]) -> Result<T, ConfigError> {
        let advice =
            if all.is_empty() { "Add it".to_owned() } else { format!("Choose among {}", crate::words::listed(all)) };
        let unknown = || self.error(key.span(), format!("there is no `{key}`. {advice}."));
        all.iter().copied().find(|own| own.to_string() == *key.get_ref()).ok_or_else(unknown)
    }

    pub fn duration(&mut self, key: &str, value: &Option<DurationText>) -> Result<Option<Duration>, ConfigError> {
        let Some(value) = value else { return Ok(None) };
        let text = self.expand(value.get_ref().as_str().unwrap_or_default(), value.span())?;
        match humantime::parse_duration(&text) {
            Ok(duration) if (Duration::from_millis(1)..=LONGEST_DURATION).contains(&duration) => Ok(Some(duration)),
            _ => Err(self.error(
                value.span(),
                format!("`{key}` is not a duration from 1ms to 30y. Write it like \"250ms\", \"5s\" or \"15m\"."),
            )),
        }
    }

    pub fn pacing(
        &mut self,
        (timeout, attempts, backoff): (&Option<DurationText>, &Option<Spanned<i64>>, &Option<DurationText>),
        usual: Pacing,
    ) -> Result<Pacing, ConfigError> {
        Ok(Pacing {
            timeout: self.duration("timeout", timeout)?.unwrap_or(usual.timeout),
            attempts: self.number("attempts", attempts, 1..=100_000)?.unwrap_or(usual.attempts),
            backoff: self.duration("backoff", backoff)?.unwrap_or(usual.backoff),
        })
    }

    pub fn number(
        &self,
        key: &str,
        value: &Option<Spanned<i64>>,
        range: RangeInclusive<i32>,
    ) -> Result<Option<i32>, ConfigError> {
        let Some(value) = value else { return Ok(None) };
        let number = i32::try_from(*value.get_ref()).ok().filter(|number| range.contains(number));
        let message = || format!("`{key}` is out of range. Give a number from {} to {}.", range.start(), range.end());
        number.map(Some).ok_or_else(|| self.error(value.span(), message()))
    }
}

fn one_or_more(written: &Spanned<toml::Value>) -> Option<Vec<String>> {
    let values = written.get_ref().as_array().map_or(std::slice::from_ref(written.get_ref()), Vec::as_slice);
    values.iter().map(|value| value.as_str().map(str::to_owned)).collect()
}
