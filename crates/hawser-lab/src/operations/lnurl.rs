//! Getting an invoice from an LNURL-pay endpoint on this machine, and checking it as a wallet must.

use std::time::Duration;

use hawser_core::http::{Http, HttpSettings, Method, Request, Response, Url, is_loopback, origin};
use hawser_core::{About, ToolError};
use hawser_nodes::spec::Protocol;
use hawser_ports::lnurl::{InvoiceReply, PAY_REQUEST_TAG, PayRequest, Refusal};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::payments;
use crate::errors::cancelled;
use crate::executor::NetworkHandle;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Room for metadata with the largest image that LUD-06 allows.
const MAX_ANSWER_BYTES: usize = 256 << 10;
const MAX_REDIRECTS: usize = 3;

/// What to ask an endpoint for.
pub(crate) struct Order<'a> {
    /// `None` is only for an endpoint that takes a single amount.
    pub(crate) amount_msat: Option<u64>,
    pub(crate) comment: Option<&'a str>,
}

/// The invoice that `endpoint` gives for `order`. Each port that it leads to, other than those of
/// the network's own Lightning addresses, needs the grant for `dialling`.
pub(crate) async fn fetch_invoice(
    network: &NetworkHandle,
    dialling: &About,
    endpoint: Url,
    order: Order<'_>,
) -> Result<String, ToolError> {
    let http = Http::new(HttpSettings { timeout: REQUEST_TIMEOUT, ca_file: None });
    let client = Client { network, dialling, http };
    let terms = client.pay_request(endpoint).await?;
    let amount_msat = checked_amount(&terms, order.amount_msat)?;
    let mut callback = Url::parse(&terms.callback)
        .map_err(|cause| fault(format!("The endpoint's callback is not a URL: {cause}.")))?;
    callback.query_pairs_mut().append_pair("amount", &amount_msat.to_string());
    if let Some(comment) = order.comment {
        check_comment(&terms, comment)?;
        callback.query_pairs_mut().append_pair("comment", comment);
    }
    let body = client.get("callback", callback).await?;
    let invoice = read::<InvoiceReply>("callback", &body)?.pr;
    check_invoice(network, &terms, amount_msat, &invoice).await?;
    Ok(invoice)
}

struct Client<'a> {
    network: &'a NetworkHandle,
    dialling: &'a About,
    http: Http,
}

#[derive(Deserialize)]
struct Tagged {
    tag: String,
}

impl Client<'_> {
    async fn pay_request(&self, endpoint: Url) -> Result<PayRequest, ToolError> {
        let body = self.get("endpoint", endpoint).await?;
        let Tagged { tag } = read("endpoint", &body)?;
        if tag != PAY_REQUEST_TAG {
            return Err(fault(format!(
                "The endpoint's tag is '{tag:.40}', not {PAY_REQUEST_TAG}."
            )));
        }
        let terms: PayRequest = read("endpoint", &body)?;
        if !terms.has_description() {
            return Err(fault(
                "The endpoint's metadata is not a JSON array with a text/plain entry.".into(),
            ));
        }
        Ok(terms)
    }

    /// The body of a successful answer from `url`. `what` names it in errors.
    async fn get(&self, what: &str, mut url: Url) -> Result<Vec<u8>, ToolError> {
        let mut subject = format!("The {what}");
        for _ in 0..=MAX_REDIRECTS {
            self.check_reach(&subject, &url)?;
            let request = Request::new(Method::GET, url.clone()).body_cap(MAX_ANSWER_BYTES);
            let answer = tokio::select! {
                answer = self.http.once(&request) => answer.map_err(|lost| lost.of_read())?,
                () = self.network.call().cancelled() => return Err(cancelled()),
            };
            match redirect(&url, &answer) {
                Some(next) => url = next,
                None => return body_of(what, answer),
            }
            subject = format!("The {what}'s redirect");
        }
        Err(fault(format!("The {what} redirects more than {MAX_REDIRECTS} times.")))
    }

    fn check_reach(&self, subject: &str, url: &Url) -> Result<(), ToolError> {
        if !is_loopback(url) || !["http", "https"].contains(&url.scheme()) {
            let message = format!(
                "{subject} leads to {:.200}, and the lab pays only over HTTP to this machine.",
                origin(url)
            );
            return Err(ToolError::validation(message)
                .hint("Nothing was sent there. Use localhost or 127.0.0.1, with the port."));
        }
        let spec = self.network.spec();
        let mut own_ports = spec.nodes.iter().filter_map(|node| node.port(Protocol::Nwc).ok());
        if url.host_str() == Some("127.0.0.1") && own_ports.any(|port| url.port() == Some(port)) {
            return Ok(());
        }
        self.network.call().grant().check_tool(self.dialling)
    }
}

fn redirect(from: &Url, answer: &Response) -> Option<Url> {
    let location = answer.headers.get("location").filter(|_| answer.status.is_redirection())?;
    from.join(location.to_str().ok()?).ok()
}

/// An endpoint may refuse under any status, so its reason is looked for first.
fn body_of(what: &str, answer: Response) -> Result<Vec<u8>, ToolError> {
    if let Ok(Refusal::Error { reason }) = serde_json::from_slice(&answer.body) {
        return Err(fault(format!("The {what} refused: {:.300}.", reason.trim_end_matches('.'))));
    }
    if !answer.status.is_success() {
        return Err(fault(format!("The {what} answered {}.", answer.status)));
    }
    Ok(answer.body)
}

fn read<T: DeserializeOwned>(what: &str, body: &[u8]) -> Result<T, ToolError> {
    serde_json::from_slice(body).map_err(|cause| {
        fault(format!("The {what}'s answer is not LNURL-pay's JSON: {:.200}.", cause.to_string()))
    })
}

fn checked_amount(terms: &PayRequest, given: Option<u64>) -> Result<u64, ToolError> {
    let PayRequest { min_sendable: least, max_sendable: most, .. } = *terms;
    if least > most {
        return Err(fault(format!(
            "The endpoint's minSendable, {least}, is above its maxSendable."
        )));
    }
    let takes = format!("The endpoint takes {least} to {most} msat");
    match given {
        Some(msat) if (least..=most).contains(&msat) => Ok(msat),
        Some(msat) => Err(ToolError::validation(format!("{takes}, not {msat}."))),
        None if least == most => Ok(least),
        None => Err(ToolError::validation(format!("{takes}, so give an amount."))),
    }
}

fn check_comment(terms: &PayRequest, comment: &str) -> Result<(), ToolError> {
    let length = comment.chars().count();
    match terms.comment_allowed.unwrap_or(0) {
        0 => Err(ToolError::validation("The endpoint takes no comment.")),
        most if length > most => Err(ToolError::validation(format!(
            "The endpoint takes a comment of {most} characters, not {length}."
        ))),
        _ => Ok(()),
    }
}

async fn check_invoice(
    network: &NetworkHandle,
    terms: &PayRequest,
    amount_msat: u64,
    invoice: &str,
) -> Result<(), ToolError> {
    let decoded = payments::decode(network, invoice)
        .await
        .map_err(|cause| fault(format!("The callback's pr cannot be read. {}", cause.message)))?;
    if decoded.amount_msat != Some(amount_msat) {
        let asked = decoded.amount_msat.map_or("any amount".into(), |msat| format!("{msat} msat"));
        return Err(fault(format!(
            "The callback's invoice is for {asked}, not the {amount_msat} msat asked for."
        )));
    }
    let expected = terms.description_hash();
    let found = match decoded.description_hash {
        Some(hash) if hash == expected => return Ok(()),
        Some(hash) => format!("the description hash {hash}"),
        None => "no description hash".to_owned(),
    };
    Err(fault(format!(
        "The callback's invoice has {found}, and the SHA-256 of the metadata is {expected}."
    )))
}

/// The error for an endpoint that refuses, or does not keep to LNURL-pay.
fn fault(message: String) -> ToolError {
    ToolError::invalid_state(message).hint("Nothing was paid.")
}
