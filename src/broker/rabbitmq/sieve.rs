//! Stands between the broker and lapin, which ends a connection at a property or routing key that is not UTF-8. Such a
//! message would block its queue, so the part that cannot be parsed is moved, byte for byte, into a header.

use crate::broker::UNPARSED;
use async_compat::{Compat, CompatExt};
use bytes::{BufMut, BytesMut};
use futures::StreamExt;
use lapin::protocol::basic::{gen_properties, parse_properties};
use lapin::types::AMQPValue;
use std::io;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_util::codec::LengthDelimitedCodec;

/// Type, channel and length.
const HEAD: usize = 7;
const END: u8 = 0xce;
const METHOD: u8 = 1;
const CONTENT_HEADER: u8 = 2;
/// The class `basic` and its method `deliver`.
const DELIVER: [u8; 4] = [0, 60, 0, 60];
/// Class, weight and the body's length.
const BEFORE_PROPERTIES: usize = HEAD + 12;
const MOST_FRAMES_AT_ONCE: usize = 256;

/// Gives lapin's end. It takes only its own type of stream, which serves as well for one of a socket pair.
pub fn before(broker: impl futures::AsyncRead + futures::AsyncWrite + Send + 'static) -> io::Result<Compat<TcpStream>> {
    let (ours, lapins) = tokio::net::UnixStream::pair()?;
    let lapins = TcpStream::from_std(std::os::fd::OwnedFd::from(lapins.into_std()?).into())?;
    tokio::spawn(async move {
        let ((from_broker, mut to_broker), (mut from_lapin, to_lapin)) =
            (tokio::io::split(broker.compat()), ours.into_split());
        tokio::select! {
            _ = tokio::io::copy(&mut from_lapin, &mut to_broker) => {}
            _ = sift(from_broker, to_lapin) => {}
        }
    });
    Ok(lapins.compat())
}

async fn sift(from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut framing = LengthDelimitedCodec::builder();
    let frames = framing.length_field_offset(3).length_adjustment(HEAD as isize + 1).num_skip(0).new_read(from);
    let (mut chunks, mut sieve) = (frames.ready_chunks(MOST_FRAMES_AT_ONCE), Sieve::default());
    while let Some(chunk) = chunks.next().await {
        let mut passed = Vec::new();
        for frame in chunk {
            passed.extend_from_slice(&sieve.pass(frame?));
        }
        to.write_all(&passed).await?;
    }
    Ok(())
}

#[derive(Default)]
pub(crate) struct Sieve {
    /// Of the message whose properties come next, if it had to be changed.
    routing_key: Option<Vec<u8>>,
}

impl Sieve {
    pub(crate) fn pass(&mut self, mut frame: BytesMut) -> BytesMut {
        match frame.first() {
            Some(&METHOD) => self.routing_key = mend_routing_key(&mut frame),
            Some(&CONTENT_HEADER) => return mended_properties(&frame, self.routing_key.take()).unwrap_or(frame),
            _ => {}
        }
        frame
    }
}

/// Gives the key as it was, if it had to be changed.
fn mend_routing_key(frame: &mut [u8]) -> Option<Vec<u8>> {
    let after_text = |at: usize| Some(at + 1 + usize::from(*frame.get(at)?));
    frame.get(HEAD..HEAD + 4).filter(|method| **method == DELIVER)?;
    // The consumer's tag, the delivery's number and a flag, the exchange, and the key.
    let at = after_text(after_text(HEAD + 4)? + 9)?;
    let end = after_text(at)?;
    let key = frame.get_mut(at + 1..end).filter(|key| str::from_utf8(key).is_err())?;
    let original = key.to_vec();
    key.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'?');
    Some(original)
}

/// `None` where nothing is wrong.
fn mended_properties(frame: &[u8], routing_key: Option<Vec<u8>>) -> Option<BytesMut> {
    let written = frame.get(BEFORE_PROPERTIES..frame.len() - 1)?;
    let (properties, unparsed) = match parse_properties(written) {
        Ok((_, properties)) => (properties, routing_key?),
        Err(_) => (Default::default(), [written, &routing_key.unwrap_or_default()].concat()),
    };
    let mut headers = properties.headers().clone().unwrap_or_default();
    headers.insert(UNPARSED.into(), AMQPValue::LongString(unparsed.into()));
    let written = gen_properties(&properties.with_headers(headers))(Vec::new().into()).ok()?.write;
    let mut mended = BytesMut::from(&frame[..3]);
    mended.put_u32((BEFORE_PROPERTIES - HEAD + written.len()) as u32);
    mended.extend_from_slice(&[&frame[HEAD..BEFORE_PROPERTIES], &written, &[END]].concat());
    Some(mended)
}
