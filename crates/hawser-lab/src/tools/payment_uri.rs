//! Payment URIs (BIP 21), which people paste in place of an address or an invoice.

use hawser_core::http::Url;
use hawser_core::{ToolError, suggest};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::amounts::in_words;

const SCHEME: &str = "bitcoin";
const MSAT_PER_BTC: u64 = 100_000_000_000;

/// An address or an invoice, with the amount of the URI that it came in.
#[derive(Debug, PartialEq)]
pub(super) struct Pasted {
    pub(super) text: String,
    pub(super) amount_msat: Option<u64>,
}

impl Pasted {
    /// The address of a URI, or else `text` as it is.
    pub(super) fn address(text: &str) -> Result<Self, ToolError> {
        Self::read(text, "address", |uri| Some(uri.path().to_owned()))
    }

    /// The invoice or offer of a URI, or else `text` as it is.
    pub(super) fn invoice(text: &str) -> Result<Self, ToolError> {
        Self::read(text, "invoice or offer", |uri| {
            parameter(uri, "lightning").or_else(|| parameter(uri, "lno"))
        })
    }

    fn read(text: &str, what: &str, pick: fn(&Url) -> Option<String>) -> Result<Self, ToolError> {
        let Some(uri) = Url::parse(text).ok().filter(|uri| uri.scheme() == SCHEME) else {
            return Ok(Self { text: text.to_owned(), amount_msat: None });
        };
        let refuse = |cause: String| ToolError::validation(format!("The payment URI {cause}."));
        let mut names = uri.query_pairs().map(|(name, _)| name.to_ascii_lowercase());
        if let Some(name) = names.find(|name| name.starts_with("req-")) {
            return Err(refuse(format!(
                "requires '{}', which is unknown",
                suggest::excerpt(&name)
            )));
        }
        if uri.query_pairs().filter(|(name, _)| name.eq_ignore_ascii_case("amount")).count() > 1 {
            return Err(refuse("has more than one amount".into()));
        }
        let amount_msat = parameter(&uri, "amount").map(|btc| {
            let cause = || format!("has '{}' as its amount in BTC", suggest::excerpt(&btc));
            to_msat(&btc).ok_or_else(|| refuse(cause()))
        });
        let text = pick(&uri).filter(|text| !text.is_empty());
        Ok(Self {
            text: text.ok_or_else(|| refuse(format!("has no {what}")))?,
            amount_msat: amount_msat.transpose()?,
        })
    }

    /// The amount that the caller gave, or else the URI's. They may not differ.
    pub(super) fn agreed_msat(&self, given: Option<u64>) -> Result<Option<u64>, ToolError> {
        match (self.amount_msat, given) {
            (Some(asked), Some(given)) if asked != given => Err(ToolError::validation(format!(
                "The payment URI asks for {}, not {}.",
                in_words(asked),
                in_words(given)
            ))),
            (asked, given) => Ok(asked.or(given)),
        }
    }
}

/// A parameter by its name in either case, since a QR code has the whole URI in capitals.
fn parameter(uri: &Url, name: &str) -> Option<String> {
    let found = uri.query_pairs().find(|(key, _)| key.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.into_owned())
}

fn to_msat(btc: &str) -> Option<u64> {
    let msat = Decimal::from_str_exact(btc).ok()?.checked_mul(MSAT_PER_BTC.into())?;
    msat.is_integer().then(|| msat.to_u64())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_gives_its_address_or_its_invoice() {
        let uri = "BITCOIN:bcrt1qabc?AMOUNT=0.00001&label=a%20b&LIGHTNING=lnbcrt1x";
        let pasted = |text: &str, amount_msat| Pasted { text: text.to_owned(), amount_msat };
        assert_eq!(Pasted::address(uri).unwrap(), pasted("bcrt1qabc", Some(1_000_000)));
        assert_eq!(Pasted::invoice(uri).unwrap(), pasted("lnbcrt1x", Some(1_000_000)));
        assert_eq!(
            Pasted::invoice("lightning:lnbcrt1x").unwrap(),
            pasted("lightning:lnbcrt1x", None)
        );
        let refusal = Pasted::address(uri).unwrap().agreed_msat(Some(2_000)).unwrap_err();
        assert_eq!(refusal.message, "The payment URI asks for 1000 sats, not 2 sats.");
    }

    #[test]
    fn a_uri_that_cannot_be_followed_says_why() {
        for (uri, cause) in [
            ("bitcoin:?lightning=lnbcrt1x", "has no address"),
            ("bitcoin:bcrt1q?amount=1,5", "has '1,5' as its amount"),
            ("bitcoin:bcrt1q?amount=-1", "has '-1' as its amount"),
            ("bitcoin:bcrt1q?amount=1&AMOUNT=2", "has more than one amount"),
            ("bitcoin:bcrt1q?req-vault=1", "requires 'req-vault'"),
        ] {
            assert!(Pasted::address(uri).unwrap_err().message.contains(cause), "{uri}");
        }
    }
}
