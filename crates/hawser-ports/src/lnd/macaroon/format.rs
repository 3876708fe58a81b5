//! The binary format of macaroons, version 2.
//!
//! After the version come a header, the caveats, an empty section and the signature. A section is
//! a list of fields that a zero byte ends, and a field is a type, a length and that many bytes.

use prost_reflect::prost::{decode_length_delimiter, encode_length_delimiter};

const VERSION: u8 = 2;
const END_OF_SECTION: u8 = 0;
const LOCATION: u8 = 1;
const IDENTIFIER: u8 = 2;
const SIGNATURE: u8 = 6;

/// A macaroon whose caveats are all first-party, as those of LND's clients are.
pub(super) struct Macaroon<'a> {
    pub(super) identifier: &'a [u8],
    pub(super) caveats: Vec<&'a [u8]>,
    pub(super) signature: [u8; 32],
}

/// Writes a macaroon that has no caveats.
pub(super) fn encode(identifier: &[u8], signature: &[u8; 32]) -> Vec<u8> {
    let field = |kind: u8, value: &[u8]| {
        let mut field = vec![kind];
        // A `Vec` never lacks room.
        encode_length_delimiter(value.len(), &mut field).ok();
        field.extend(value);
        field
    };
    [
        vec![VERSION],
        field(LOCATION, b"lnd"),
        field(IDENTIFIER, identifier),
        vec![END_OF_SECTION, END_OF_SECTION],
        field(SIGNATURE, signature),
    ]
    .concat()
}

/// Reads a macaroon. An error begins as that of the Go library does.
pub(super) fn decode(bytes: &[u8]) -> Result<Macaroon<'_>, String> {
    match bytes.split_first() {
        None => Err("empty macaroon data".into()),
        Some((&VERSION, rest)) => read(rest).map_err(|cause| format!("unmarshal v2: {cause}")),
        Some(_) => Err("cannot determine data format of binary-encoded macaroon".into()),
    }
}

fn read(mut rest: &[u8]) -> Result<Macaroon<'_>, &'static str> {
    let ([(LOCATION, _), (IDENTIFIER, identifier)] | [(IDENTIFIER, identifier)]) =
        section(&mut rest)?[..]
    else {
        return Err("invalid macaroon header");
    };
    let mut caveats = Vec::new();
    loop {
        match section(&mut rest)?[..] {
            [] => break,
            [(IDENTIFIER, condition)] => caveats.push(condition),
            _ => return Err("a caveat is not first-party"),
        }
    }
    let Some((SIGNATURE, signature)) = field(&mut rest)? else {
        return Err("unexpected field found instead of signature");
    };
    let signature = signature.try_into().map_err(|_| "signature has unexpected length")?;
    Ok(Macaroon { identifier, caveats, signature })
}

fn section<'a>(rest: &mut &'a [u8]) -> Result<Vec<(u8, &'a [u8])>, &'static str> {
    std::iter::from_fn(|| field(rest).transpose()).collect()
}

/// The next field's type and value, or `None` at the end of a section.
fn field<'a>(rest: &mut &'a [u8]) -> Result<Option<(u8, &'a [u8])>, &'static str> {
    let kind = *rest.split_off_first().ok_or("section extends past end of buffer")?;
    if kind == END_OF_SECTION {
        return Ok(None);
    }
    let length = decode_length_delimiter(&mut *rest)
        .map_err(|_| "varint value extends past end of buffer")?;
    let value = rest.split_off(..length).ok_or("field data extends past end of buffer")?;
    Ok(Some((kind, value)))
}
