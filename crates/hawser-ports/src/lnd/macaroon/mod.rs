//! Making and checking macaroons as LND does, with the errors that its clients know.

mod caveats;
mod format;

use std::net::IpAddr;
use std::sync::LazyLock;

use bitcoin::hashes::cmp;
use prost_reflect::DynamicMessage;
use prost_reflect::prost::Message as _;

use self::format::Macaroon;
use super::methods::LazyDescriptor;
use super::permissions::Permission;
use super::schema::{Message, messages};
use super::status::{Status, hex_error};
use crate::hmac::hmac;

/// The first byte of an identifier: the version of the bakery library whose format it has.
const IDENTIFIER_VERSION: u8 = 3;

messages! {
    /// The rest of an identifier. It says what the macaroon allows.
    struct MacaroonId {
        1 nonce: Vec<u8>,
        2 storage_id: Vec<u8>,
        3 ops: Vec<Op>,
    }

    struct Op {
        1 entity: String,
        2 actions: Vec<String>,
    }
}

static MACAROON_ID: LazyLock<LazyDescriptor> = LazyLock::new(LazyDescriptor::of::<MacaroonId>);

/// The macaroon that allows `permissions`, which are sorted. The same key gives the same bytes.
pub(super) fn bake(root_key: &[u8; 32], permissions: &[Permission]) -> Result<Vec<u8>, Status> {
    let ops = permissions.chunk_by(|one, other| one.entity == other.entity).filter_map(|group| {
        let actions = group.iter().map(|permission| permission.action.to_owned()).collect();
        Some(Op { entity: group.first()?.entity.to_owned(), actions })
    });
    let id = MacaroonId {
        nonce: hmac(root_key, b"nonce").into_iter().take(16).collect(),
        // The id of LND's default root key.
        storage_id: b"0".into(),
        ops: ops.collect(),
    };
    let mut identifier = vec![IDENTIFIER_VERSION];
    identifier.extend(id.into_dynamic(MACAROON_ID.get()?).encode_to_vec());
    let signature = sign(root_key, &identifier, &[]);
    Ok(format::encode(&identifier, &signature))
}

/// Checks that a macaroon was made with `root_key`, that its caveats hold for a caller at `peer`,
/// and that it allows all that is `needed`.
pub(super) fn check(
    in_hex: &[u8],
    root_key: &[u8; 32],
    needed: &[Permission],
    peer: IpAddr,
) -> Result<(), Status> {
    let bytes = hex::decode(in_hex).map_err(|_| hex_error(in_hex))?;
    let Macaroon { identifier, caveats, signature } =
        format::decode(&bytes).map_err(Status::unknown)?;
    let Some((&IDENTIFIER_VERSION, encoded_id)) = identifier.split_first() else {
        return Err(Status::unknown("invalid ID"));
    };
    if !cmp::fixed_time_eq(&sign(root_key, identifier, &caveats), &signature) {
        let message = "verification failed: signature mismatch after caveat verification";
        return Err(Status::unknown(message));
    }
    let id = DynamicMessage::decode(MACAROON_ID.get()?, encoded_id)
        .map_err(|_| Status::unknown("invalid ID"))?;
    let MacaroonId { ops, .. } = MacaroonId::from_dynamic(id)?;
    let is_allowed = |wanted: &Permission| {
        let on_entity = ops.iter().filter(|op| op.entity == wanted.entity);
        on_entity.flat_map(|op| &op.actions).any(|action| action == wanted.action)
    };
    caveats.iter().try_for_each(|caveat| caveats::check(caveat, peer))?;
    if needed.iter().all(is_allowed) { Ok(()) } else { Err(Status::unknown("permission denied")) }
}

/// The signature of a macaroon: a chain of HMACs, in which anyone can add a caveat and nobody can
/// remove one.
fn sign(root_key: &[u8; 32], identifier: &[u8], caveats: &[&[u8]]) -> [u8; 32] {
    let key = hmac(b"macaroons-key-generator", root_key);
    caveats.iter().fold(hmac(&key, identifier), |signature, caveat| hmac(&signature, caveat))
}
