//! LND's hold invoices. LND is given only their hashes, so their preimages are kept in files in
//! the node's own folder, and go wherever a copy of the node does.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::{ToolError, environment};
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Lnd, invoices};
use crate::drivers::delivery::Preimage;
use crate::drivers::fields::hex_argument;
use crate::drivers::rest::Intent;
use crate::node::{Hold, Invoice, InvoiceState, SettledInvoice, unknown_invoice};

/// The folder, within the node's, that has a file for each preimage, named after its hash.
const PREIMAGES: &str = "hold-preimages";

pub(super) struct HoldInvoice {
    pub(super) state: InvoiceState,
    hash: Vec<u8>,
    arrived_msat: u64,
    kept_preimage: Option<Preimage>,
}

/// The hash of a new hold invoice. A preimage that is `chosen` or drawn for it is saved first.
pub(super) fn hash_for(lnd: &Lnd, hold: &Hold, chosen: Option<&str>) -> Result<Vec<u8>, ToolError> {
    match hold {
        Hold::ForHash(hash) => hex_argument("A payment hash", hash, 32),
        Hold::OwnPreimage => {
            let preimage = Preimage::chosen_or_random(chosen)?;
            save(lnd, &preimage).map(|()| preimage.hash().to_vec())
        }
    }
}

/// The hold invoice with this hash, whoever created it.
pub(super) async fn find(lnd: &Lnd, payment_hash: &str) -> Result<Option<HoldInvoice>, ToolError> {
    let hash = hex_argument("A payment hash", payment_hash, 32)?;
    let Some(record) = invoices::find(lnd, payment_hash).await? else { return Ok(None) };
    let kept_preimage = load(lnd, &hash)?;
    // Once settled, only its file tells a hold invoice from a plain one.
    let is_hold = kept_preimage.is_some() || record.awaits_preimage();
    let Invoice { state, received_msat: arrived_msat, .. } = record.into();
    Ok(is_hold.then_some(HoldInvoice { state, hash, arrived_msat, kept_preimage }))
}

pub(super) async fn settle(
    lnd: &Lnd,
    payment_hash: &str,
    preimage: Option<&str>,
) -> Result<SettledInvoice, ToolError> {
    let found = find(lnd, payment_hash).await?;
    let invoice = found.ok_or_else(|| unknown_invoice("hold invoice", payment_hash))?;
    let is_kept = invoice.kept_preimage.is_some();
    let given = preimage.map(Preimage::from_hex).transpose()?;
    let preimage = given.or(invoice.kept_preimage).ok_or_else(|| {
        ToolError::validation("The invoice was made for a given hash, so give its preimage.")
    })?;
    if preimage.hash()[..] != invoice.hash {
        return Err(ToolError::validation("That preimage does not have the invoice's hash."));
    }
    match invoice.state {
        InvoiceState::Held => {}
        InvoiceState::Open => return Err(refusal("has not been paid yet")),
        InvoiceState::Settled => return Err(refusal("is already settled")),
        InvoiceState::Cancelled => return Err(refusal("was cancelled")),
        InvoiceState::Expired => return Err(refusal("has expired")),
    }
    if !is_kept {
        save(lnd, &preimage)?;
    }
    let body = json!({"preimage": STANDARD.encode(&preimage.0)});
    lnd.rest.post::<IgnoredAny>(Intent::Write, "/v2/invoices/settle", &body).await?;
    Ok(SettledInvoice { amount_msat: invoice.arrived_msat, preimage: hex::encode(preimage.0) })
}

fn refusal(state: &str) -> ToolError {
    ToolError::invalid_state(format!("The invoice {state}."))
}

fn path_of(lnd: &Lnd, hash: &[u8]) -> PathBuf {
    lnd.folder.join(PREIMAGES).join(hex::encode(hash))
}

fn save(lnd: &Lnd, preimage: &Preimage) -> Result<(), ToolError> {
    let path = path_of(lnd, &preimage.hash());
    let write = || {
        environment::create_private_folder(&lnd.folder.join(PREIMAGES))?;
        let mut file = environment::private_file().create(true).truncate(true).open(&path)?;
        file.write_all(&preimage.0)?;
        file.sync_all()
    };
    write().map_err(|cause| ToolError::file(&path, cause))
}

/// The saved preimage of `hash`. A file that was cut short counts as none.
fn load(lnd: &Lnd, hash: &[u8]) -> Result<Option<Preimage>, ToolError> {
    let path = path_of(lnd, hash);
    match std::fs::read(&path) {
        Ok(bytes) => Ok(Some(Preimage(bytes)).filter(|preimage| preimage.hash() == hash)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(ToolError::file(&path, cause)),
    }
}
