//! Downloads one object, and makes sure that it is whole.

use std::io::{self, BufRead, BufReader, Read};

use erpipe_model::Compression;
use erpipe_model::text::counted;
use flate2::Crc;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use serde::de::IgnoredAny;

use super::index::LakeObject;
use crate::gateway::{Call, Gateway};
use crate::http::{Attempted, Http, Response};
use crate::pending::PendingFile;
use crate::spelling::escaped;
use crate::{Error, Result};

/// A longer line is read in pieces.
const PIECE_BYTES: usize = 1 << 20;
const WAY_PAST: &str = "later objects wait for it; if it can never land, mark it as corrupt in the Data Lake";

pub struct Download {
    pub file: PendingFile,
    /// A compressed stream marks its own end. Plain text may have been cut between two lines.
    pub is_proved_whole: bool,
    checksum: Crc,
    /// Neither an empty reply nor an error page has a whole line that is a JSON object.
    has_record_line: bool,
}

pub fn download(gateway: &Gateway, object: &LakeObject) -> Result<Download> {
    let http = &gateway.http;
    let name = format!("object {}", http.redactor.quote(&object.id));
    let path = format!("datalake/v2/dataobjects/{}", escaped(&object.id));
    let mut doubted = None;
    let outcome = gateway.fetch(&format!("downloading {name}"), Call::Payload, &path, |response| {
        let file = PendingFile::new(http.tuning.max_file_bytes, name.clone(), WAY_PAST);
        let download = receive(http, response, file)?;
        let found = download.file.records;
        // The count is only the publisher's word, so two downloads that agree outweigh it.
        if let Some(claimed) = object.disputes(found)
            && (found < claimed || !download.is_proved_whole)
        {
            let checksum = download.checksum.sum();
            let is_confirmed = doubted.replace(checksum) == Some(checksum);
            if !is_confirmed || !(download.is_proved_whole || download.has_record_line) {
                return Err(
                    http.broken(format_args!("expected {}, found {found}", counted(claimed, "record")))
                );
            }
        }
        Ok(download)
    });
    outcome.map_err(|mut error| {
        if let Error::Unavailable { message, .. } | Error::Refused { message, .. } = &mut error {
            *message += &format!("\n  {WAY_PAST}");
        }
        error
    })
}

fn receive(http: &Http, response: Response, file: PendingFile) -> Attempted<Download> {
    let encoding = response.headers().get("content-encoding");
    let is_deflated = encoding.is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"deflate"));
    let mut body = BufReader::new(response.into_body().into_reader());
    let mut start = Vec::new();
    body.by_ref().take(2).read_to_end(&mut start).map_err(|cause| http.broken(cause))?;
    let mut whole = start.as_slice().chain(body);
    let mut download = Download { file, is_proved_whole: true, checksum: Crc::new(), has_record_line: false };
    // Servers differ on whether `deflate` has a zlib header, and on whether they announce it.
    let text: Box<dyn Read> = match Compression::of(&start) {
        Some(Compression::Gzip) => Box::new(MultiGzDecoder::new(&mut whole)),
        Some(Compression::Zlib) => Box::new(ZlibDecoder::new(&mut whole)),
        _ if is_deflated && !start.is_empty() => Box::new(DeflateDecoder::new(&mut whole)),
        _ => {
            download.is_proved_whole = false;
            Box::new(&mut whole)
        }
    };
    copy_records(http, BufReader::new(text), &mut download)?;
    // Only a connection that was read to its end is used again.
    io::copy(&mut whole, &mut io::sink()).map_err(|cause| http.broken(cause))?;
    Ok(download)
}

/// Counts the lines that are not blank.
fn copy_records(http: &Http, mut text: impl BufRead, download: &mut Download) -> Attempted<()> {
    let Download { file, checksum, has_record_line, .. } = download;
    let mut piece = Vec::new();
    let mut in_record = false;
    loop {
        piece.clear();
        let read = text.by_ref().take(PIECE_BYTES as u64).read_until(b'\n', &mut piece);
        if read.map_err(|cause| http.broken(cause))? == 0 {
            return Ok(());
        }
        let starts_record = !in_record && !piece.trim_ascii().is_empty();
        let ends_line = piece.ends_with(b"\n");
        if starts_record && !ends_line && piece.len() < PIECE_BYTES && is_cut_off(&piece) {
            return Err(http.broken("the last record is cut off"));
        }
        file.records += u64::from(starts_record);
        in_record = (in_record || starts_record) && !ends_line;
        *has_record_line |= ends_line && piece.trim_ascii_end().ends_with(b"}");
        checksum.update(&piece);
        file.write(&piece)?;
    }
}

fn is_cut_off(line: &[u8]) -> bool {
    line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_err_and(|error| error.is_eof())
}
