//! `[telemetry]`.

use super::document::Reader;
use super::services::Services;
use super::{ConfigError, Target, file};
use crate::template::Template;

#[derive(Default)]
pub struct Telemetry {
    pub collector: Option<Target>,
    pub service_name: Option<String>,
    trace_url: Option<Template>,
}

impl Telemetry {
    pub fn trace_link(&self, trace_id: &str) -> Option<String> {
        self.trace_url.as_ref()?.link(|_| Some(trace_id.to_owned()))
    }
}

pub fn read(reader: &mut Reader, services: &Services, given: &file::Telemetry) -> Result<Telemetry, ConfigError> {
    let collector = given.otlp_url.as_ref().map(|url| services.target(reader, None, "otlp_url", url)).transpose()?;
    let trace_url = given.trace_url.as_ref().map(|url| match reader.link(url, &["trace_id"])? {
        link if link.places().next().is_some() => Ok(link),
        _ => Err(reader.error(url.span(), "`trace_url` leads to no trace. Put {trace_id} in it.")),
    });
    let trace_url = trace_url.transpose()?;
    Ok(Telemetry {
        collector: collector.map(|target| target.ending_in("/v1/traces")),
        service_name: given.service_name.as_ref().map(|name| reader.text(name)).transpose()?,
        trace_url,
    })
}
