//! The payloads of a payment's onion, as BOLT 4 lays them out. Core Lightning wraps them, and has
//! no other way to send a keysend along a chosen route.

use crate::drivers::delivery::PayeeRecords;
use crate::node::CustomRecords;

const AMOUNT: u64 = 2;
const CLTV: u64 = 4;
const CHANNEL: u64 = 6;
const PAYMENT_DATA: u64 = 8;
const METADATA: u64 = 16;

/// What a node on the way is to send on, until which block, and through which channel. In hex.
pub(super) fn forward(amount_msat: u64, cltv: u32, short_id: u64) -> String {
    payload(amount_msat, cltv, &[(CHANNEL, short_id.to_be_bytes().to_vec())])
}

/// What the payee is to receive. In hex. A keysend's preimage is among the `custom` records.
pub(super) fn deliver(
    amount_msat: u64,
    cltv: u32,
    payee: &PayeeRecords,
    custom: CustomRecords,
) -> String {
    let mut records = Vec::new();
    if let PayeeRecords::Invoice { secret, metadata } = payee {
        records.push((PAYMENT_DATA, [&secret[..], &truncated(amount_msat)].concat()));
        records.extend(metadata.clone().map(|bytes| (METADATA, bytes)));
    }
    records.extend(custom);
    payload(amount_msat, cltv, &records)
}

/// A stream of records, each a type, a length and a value, after its own length.
fn payload(amount_msat: u64, cltv: u32, others: &[(u64, Vec<u8>)]) -> String {
    let first = [(AMOUNT, truncated(amount_msat)), (CLTV, truncated(cltv.into()))];
    let mut stream = Vec::new();
    for (kind, value) in first.iter().chain(others) {
        stream.extend(big_size(*kind));
        stream.extend(big_size(value.len() as u64));
        stream.extend(value);
    }
    hex::encode([big_size(stream.len() as u64), stream].concat())
}

/// A number without its leading zero bytes.
fn truncated(number: u64) -> Vec<u8> {
    number.to_be_bytes().into_iter().skip_while(|byte| *byte == 0).collect()
}

/// A number in BOLT 1's encoding of variable length.
fn big_size(number: u64) -> Vec<u8> {
    let bytes = number.to_be_bytes();
    match number {
        ..0xfd => bytes[7..].to_vec(),
        0xfd..=0xffff => [&[0xfd], &bytes[6..]].concat(),
        0x1_0000..=0xffff_ffff => [&[0xfe], &bytes[4..]].concat(),
        _ => [&[0xff], &bytes[..]].concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::drivers::delivery::Preimage;
    use crate::node::KEYSEND_RECORD;

    #[test]
    fn a_big_size_takes_the_fewest_bytes() {
        let numbers = [252, 253, 65_535, 65_536, 1 << 32].map(|it| hex::encode(big_size(it)));
        assert_eq!(numbers, ["fc", "fd00fd", "fdffff", "fe00010000", "ff0000000100000000"]);
    }

    #[test]
    fn a_payload_has_its_records_in_the_order_of_their_types() {
        assert_eq!(forward(15_000, 1_500, 1), "1202023a98040205dc06080000000000000001");
        let keysend = PayeeRecords::Keysend { preimage: Preimage(vec![7; 32]) };
        let expected =
            format!("37020101040102fe000100010109ff0000000146c6616c20{}", "07".repeat(32));
        let custom = CustomRecords::from([(KEYSEND_RECORD, vec![7; 32]), (65_537, vec![9])]);
        assert_eq!(deliver(1, 2, &keysend, custom), expected);
        let invoice = PayeeRecords::Invoice { secret: [7; 32], metadata: Some(vec![9]) };
        assert_eq!(
            deliver(1, 2, &invoice, CustomRecords::new()),
            format!("2c0201010401020821{}01100109", "07".repeat(32))
        );
    }
}
