//! The two messages that name an output of a transaction.

use bitcoin::Txid;
use bitcoin::hashes::Hash;

use crate::lnd::schema::messages;
use crate::lnd::status::Status;

messages! {
    struct ChannelPoint {
        3 output_index: u32,
        oneof funding_txid: FundingTxid {
            1 funding_txid_bytes: Bytes(Vec<u8>),
            2 funding_txid_str: Text(String),
        }
    }

    struct OutPoint {
        1 txid_bytes: Vec<u8>,
        2 txid_str: String,
        3 output_index: u32,
    }
}

/// A txid in the order of the wire, which is the reverse of its text.
pub(crate) fn txid_bytes(txid: Txid) -> Vec<u8> {
    txid.to_byte_array().into()
}

fn txid_from_bytes(bytes: &[u8]) -> Result<Txid, Status> {
    Txid::from_slice(bytes)
        .map_err(|_| Status::unknown(format!("invalid hash length of {}, want 32", bytes.len())))
}

fn txid_from_text(text: &str) -> Result<Txid, Status> {
    text.parse().map_err(|cause| Status::unknown(format!("invalid txid: {cause}")))
}

impl From<bitcoin::OutPoint> for ChannelPoint {
    fn from(point: bitcoin::OutPoint) -> Self {
        let funding_txid = Some(FundingTxid::Bytes(txid_bytes(point.txid)));
        Self { funding_txid, output_index: point.vout }
    }
}

impl ChannelPoint {
    pub(crate) fn parse(&self) -> Result<bitcoin::OutPoint, Status> {
        let txid = match &self.funding_txid {
            Some(FundingTxid::Text(text)) => txid_from_text(text),
            Some(FundingTxid::Bytes(bytes)) => txid_from_bytes(bytes),
            None => txid_from_bytes(&[]),
        };
        Ok(bitcoin::OutPoint::new(txid?, self.output_index))
    }
}

impl From<bitcoin::OutPoint> for OutPoint {
    fn from(bitcoin::OutPoint { txid, vout }: bitcoin::OutPoint) -> Self {
        Self { txid_bytes: txid_bytes(txid), txid_str: txid.to_string(), output_index: vout }
    }
}

impl OutPoint {
    pub(crate) fn parse(&self) -> Result<bitcoin::OutPoint, Status> {
        let txid = match self.txid_str.as_str() {
            "" => txid_from_bytes(&self.txid_bytes),
            text => txid_from_text(text),
        };
        Ok(bitcoin::OutPoint::new(txid?, self.output_index))
    }
}
