//! A webhook: its signature, and which intent it is about. Nothing else in it is believed, since it may be old.

use super::objects::Metadata;
use super::{Intent, Refund};
use crate::message::MessageId;
use crate::payment::Observation;
use crate::problem::{Code, check_line};
use crate::{DateTime, Problem, Result};
use hmac::{KeyInit, Mac};
use serde::Deserialize;
use serde_json::Value;

const TOLERANCE_SECONDS: u64 = 300;

#[derive(Deserialize)]
pub struct Event {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    data: Data,
}

#[derive(Deserialize)]
struct Data {
    object: Value,
}

impl Event {
    pub fn read(body: &[u8]) -> Result<Self> {
        let event: Self = serde_json::from_slice(body)
            .map_err(|_| Problem::new(Code::Malformed, "This is not a Stripe event with `id`, `type` and `data`."))?;
        check_line("id", &event.id, 255)?;
        check_line("type", &event.kind, 255)?;
        Ok(event)
    }

    /// `None` for an event that does not concern a payment.
    pub fn intent(&self) -> Option<&str> {
        let field = match self.kind.split('.').next()? {
            "payment_intent" => "id",
            "charge" | "refund" => "payment_intent",
            _ => return None,
        };
        self.data.object[field].as_str().filter(|id| super::is_intent(id))
    }

    pub fn message(&self) -> Option<MessageId> {
        Metadata::deserialize(&self.data.object["metadata"]).ok()?.message()
    }

    pub fn is_about_a_refund(&self) -> bool {
        self.kind.contains("refund")
    }

    /// Whether its intent or refund has moved on since it was sent.
    pub fn is_outdated(&self, intent: &Intent, story: &[Observation]) -> bool {
        let object = &self.data.object;
        match object["object"].as_str() {
            Some("payment_intent") => object["status"] != intent.status.as_str(),
            Some("refund") => Refund::deserialize(object)
                .map(|refund| refund.observation())
                .is_ok_and(|then| story.iter().any(|now| now.reference == then.reference && now.state != then.state)),
            _ => false,
        }
    }
}

/// The header has a signature for each secret that Stripe has active, and any of them may match any of ours.
pub fn verify(header: &str, body: &[u8], secrets: &[String], now: DateTime) -> Result<()> {
    let refuse = |detail: &str| Problem::new(Code::Malformed, detail);
    let values = |name| header.split(',').filter_map(move |part| part.trim().strip_prefix(name)?.strip_prefix('='));
    let written = values("t").next().ok_or_else(|| refuse("`Stripe-Signature` is missing or has no time."))?;
    let is_signed_with = |secret: &String| {
        hmac::Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).is_ok_and(|mac| {
            let mac = mac.chain_update(written).chain_update(".").chain_update(body);
            values("v1")
                .filter_map(|given| hex::decode(given).ok())
                .any(|given| mac.clone().verify_slice(&given).is_ok())
        })
    };
    if !secrets.iter().any(is_signed_with) {
        return Err(refuse("The signature does not match the provider's `webhook_secret`."));
    }
    match written.parse::<i64>() {
        Ok(second) if second.abs_diff(now.timestamp()) <= TOLERANCE_SECONDS => Ok(()),
        _ => Err(refuse("The signature's time is more than five minutes from now.")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// printf '1800000000.{}' | openssl dgst -sha256 -hmac whsec_new
    const SIGNATURE: &str = "1986deab7895a14a054fddb484fae2a14b005d2d05f7c0337957417e34d10bfe";

    #[test]
    fn a_signature_holds_for_its_bytes_secret_and_time_only() {
        let secrets = ["whsec_old".to_owned(), "whsec_new".to_owned()];
        let passes = |header: String, body: &str, secrets: &[String], late: i64| {
            verify(&header, body.as_bytes(), secrets, DateTime::from_timestamp(1_800_000_000 + late, 0).unwrap())
                .is_ok()
        };
        let header = || format!("t=1800000000,v1=00ff,v1={SIGNATURE},v0=ab");
        assert!([0, 300, -300].into_iter().all(|late| passes(header(), "{}", &secrets, late)));
        assert!([301, -301].into_iter().all(|late| !passes(header(), "{}", &secrets, late)));
        assert!(!passes(header(), "{} ", &secrets, 0) && !passes(header(), "{}", &secrets[..1], 0));
        for wrong in
            [format!("t=1800000001,v1={SIGNATURE}"), format!("t=1800000000,v0={SIGNATURE}"), "t=1800000000,v1=".into()]
        {
            assert!(!passes(wrong, "{}", &secrets, 0));
        }
    }
}
