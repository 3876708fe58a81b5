//! Feature bits, as LND lists them for nodes, peers and invoices.

use std::collections::BTreeMap;

use crate::lnd::schema::messages;

messages! {
    struct Feature {
        2 name: String,
        3 is_required: bool,
        4 is_known: bool,
    }
}

/// The features that are set in `flags`, which are little-endian as LDK's `le_flags` gives them.
pub(crate) fn features_of(flags: &[u8]) -> BTreeMap<u32, Feature> {
    let bytes = (0..).step_by(8).zip(flags);
    let bits = bytes.flat_map(|(first, byte): (u32, _)| {
        (0..8).filter(move |bit| byte & (1 << bit) != 0).map(move |bit| first + bit)
    });
    bits.map(|bit| (bit, feature(bit))).collect()
}

/// The feature with this bit. An even bit requires it, and the odd one after it offers it.
pub(crate) fn feature(bit: u32) -> Feature {
    let name = name_of(bit & !1);
    Feature {
        name: name.unwrap_or("unknown").to_owned(),
        is_required: bit.is_multiple_of(2),
        is_known: name.is_some(),
    }
}

/// LND 0.20's name for a feature.
fn name_of(even_bit: u32) -> Option<&'static str> {
    Some(match even_bit {
        0 => "data-loss-protect",
        4 => "upfront-shutdown-script",
        6 => "gossip-queries",
        8 => "tlv-onion",
        12 => "static-remote-key",
        14 => "payment-addr",
        16 => "multi-path-payments",
        18 => "wumbo-channels",
        20 => "anchor-commitments",
        22 => "anchors-zero-fee-htlc-tx",
        24 => "route-blinding",
        26 => "shutdown-any-segwit",
        30 => "amp",
        34 => "quiescence",
        44 => "explicit-commitment-type",
        46 => "scid-alias",
        48 => "payment-metadata",
        50 => "zero-conf",
        54 => "keysend",
        60 => "rbf-coop-close",
        80 => "simple-taproot-chans",
        160 => "rbf-coop-close-x",
        180 => "simple-taproot-chans-x",
        260 => "endorsement-x",
        262 => "bolt-11-blinded-paths",
        2022 => "script-enforced-lease",
        2026 => "taproot-overlay-chans",
        _ => return None,
    })
}
