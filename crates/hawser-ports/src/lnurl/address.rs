//! The ways to write where an LNURL-pay endpoint is.

use bitcoin::bech32;
use hawser_core::ToolError;
use hawser_core::http::{Url, is_loopback};

/// The Lightning address of the node called `name`, whose `nwc` port is `port`.
pub fn lightning_address(name: &str, port: u16) -> String {
    format!("{}@127.0.0.1:{port}", name.to_lowercase())
}

/// The endpoint that `pasted` names, if it is a Lightning address, an LNURL, or the URL within one.
/// `None` is for any other text, such as an invoice.
pub fn endpoint_of(pasted: &str) -> Result<Option<Url>, ToolError> {
    let text = pasted.trim();
    let text = strip_prefix(text, "lightning:").map_or(text, |rest| rest.trim_start_matches('/'));
    if let Some(rest) = strip_prefix(text, "lnurlp://") {
        return without_scheme(rest).map(Some);
    }
    if ["http://", "https://"].iter().any(|scheme| strip_prefix(text, scheme).is_some()) {
        return parse(text).map(Some);
    }
    if let Some((name, host)) = text.split_once('@') {
        return of_address(name, host).map(Some);
    }
    if strip_prefix(text, "lnurl1").is_none() {
        return Ok(None);
    }
    let (_, bytes) = bech32::decode(text).map_err(|cause| {
        ToolError::validation(format!("That LNURL is mistyped or cut short: {cause}."))
    })?;
    parse(&String::from_utf8_lossy(&bytes)).map(Some)
}

fn of_address(name: &str, host: &str) -> Result<Url, ToolError> {
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || "-_.+".contains(it);
    let has_name = name.chars().all(is_in_name) && name.chars().any(|it| it != '.');
    if !has_name || host.is_empty() || host.contains(['/', '\\', '?', '#', '@']) {
        return Err(ToolError::validation(
            "A Lightning address is a name, an @ and a host, such as alice@localhost:3000.",
        ));
    }
    without_scheme(&format!("{host}/.well-known/lnurlp/{}", name.to_ascii_lowercase()))
}

/// A URL that was given without its scheme. That is HTTPS, except on this machine, where a server
/// under test has no certificate.
fn without_scheme(rest: &str) -> Result<Url, ToolError> {
    let plain = parse(&format!("http://{rest}"))?;
    if is_loopback(&plain) { Ok(plain) } else { parse(&format!("https://{rest}")) }
}

fn parse(url: &str) -> Result<Url, ToolError> {
    Url::parse(url).map_err(|cause| {
        ToolError::validation(format!("That does not give the URL of an endpoint: {cause}."))
    })
}

/// What follows `prefix`, which may be in either case.
fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
