//! `[customer_text]`, `[links.*]` and `[masking]`.

use super::document::Reader;
use super::{ConfigError, Sentence, file};
use crate::personal::MaskingRules;
use crate::template::Template;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Support {
    /// The sentences that the team has reworded.
    pub customer_text: BTreeMap<Sentence, Template>,
    pub links: Vec<Link>,
    pub masking: Arc<MaskingRules>,
}

pub struct Link {
    pub label: String,
    pub url: Template,
    /// It is only for payments of this provider.
    pub provider: Option<String>,
}

pub fn read(reader: &mut Reader, file: &file::File) -> Result<Support, ConfigError> {
    let mut support = Support { masking: Arc::new(masking(reader, &file.masking)?), ..Support::default() };
    for (key, text) in &file.customer_text {
        let sentence = reader.one_of(key, Sentence::ALL)?;
        support.customer_text.insert(sentence, reader.template(text, sentence.places())?);
    }
    let providers = Vec::from_iter(file.payments.keys().chain(file.sources.keys()));
    for (key, given) in &file.links {
        let url = reader.link(&given.url, &["order_id", "customer_id", "email", "reference"])?;
        let provider = given.provider.as_ref().map(|name| reader.one_of(name, &providers)).transpose()?;
        support.links.push(Link { label: reader.key(key)?, url, provider: provider.map(ToString::to_string) });
    }
    Ok(support)
}

fn masking(reader: &Reader, given: &file::Masking) -> Result<MaskingRules, ConfigError> {
    let pointer = |text: &file::Text| match text.get_ref().strip_prefix('/') {
        Some(path) if !path.is_empty() => Ok(path.to_owned()),
        _ => Err(reader.error(text.span(), "this is not a JSON pointer. Write it like \"/input/gift/message\".")),
    };
    let pattern = |text: &file::Text| match regex::Regex::new(text.get_ref()) {
        Ok(pattern) if pattern.is_match("") => Err(reader.error(text.span(), "this pattern matches an empty text.")),
        Ok(pattern) => Ok(pattern),
        Err(error) => Err(reader.error(text.span(), format!("this is not a regular expression: {error}"))),
    };
    let pointers: Vec<_> = given.pointers.iter().map(pointer).collect::<Result<_, _>>()?;
    let patterns = given.patterns.iter().map(pattern).collect::<Result<_, _>>()?;
    Ok(MaskingRules::new(&given.fields, &given.keep, &pointers, patterns))
}
