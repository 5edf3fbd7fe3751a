//! Wolverine's binary envelope: a send time, headers, and the message.

use super::Envelope;
use crate::DateTime;

/// .NET counts ticks of 100 ns from the year 1, and keeps a flag in the top two bits.
const TICKS_MASK: u64 = u64::MAX >> 2;
const TICKS_AT_UNIX_EPOCH: u64 = 621_355_968_000_000_000;

pub struct Wrapped<'a> {
    ticks: u64,
    pub headers: Vec<(&'a str, &'a str)>,
    pub message: &'a [u8],
}

impl<'a> Wrapped<'a> {
    pub fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        let ticks = u64::from_le_bytes(fixed(&mut bytes)?) & TICKS_MASK;
        // Text fails here, at no cost: any four of its bytes make a larger number.
        let count = u16::try_from(u32::from_le_bytes(fixed(&mut bytes)?)).ok().filter(|count| *count > 0)?;
        let headers = (0..count).map(|_| Some((string(&mut bytes)?, string(&mut bytes)?))).collect::<Option<_>>()?;
        let length = u32::from_le_bytes(fixed(&mut bytes)?);
        (length as usize == bytes.len()).then_some(Self { ticks, headers, message: bytes })
    }

    pub fn envelope(&self) -> Envelope {
        let header = |wanted: &str| {
            let found = self.headers.iter().find(|(name, value)| *name == wanted && !value.is_empty());
            found.map(|(_, value)| (*value).to_owned())
        };
        let since_epoch = self.ticks.checked_sub(TICKS_AT_UNIX_EPOCH);
        Envelope {
            correlation_id: header("correlation-id"),
            saga_id: header("saga-id"),
            traceparent: header("parent-id"),
            sent_at: since_epoch.and_then(|ticks| DateTime::from_timestamp_micros(i64::try_from(ticks / 10).ok()?)),
        }
    }
}

fn fixed<const LENGTH: usize>(bytes: &mut &[u8]) -> Option<[u8; LENGTH]> {
    bytes.split_off(..LENGTH)?.try_into().ok()
}

/// Its length comes first, seven bits to a byte, lowest first.
fn string<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let last = bytes.iter().take(4).position(|byte| *byte < 0x80)?;
    let length = bytes.split_off(..=last)?.iter().rev().fold(0, |length, byte| length << 7 | usize::from(byte & 0x7f));
    std::str::from_utf8(bytes.split_off(..length)?).ok()
}
