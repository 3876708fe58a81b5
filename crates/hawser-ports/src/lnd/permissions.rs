//! What a macaroon can allow, and what each of LND's three default macaroons does.

/// An action on an entity, in LND's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Permission {
    pub(crate) entity: &'static str,
    pub(crate) action: &'static str,
}

const fn allow(entity: &'static str, action: &'static str) -> Permission {
    Permission { entity, action }
}

pub(crate) const ADDRESS_READ: Permission = allow("address", "read");
pub(crate) const ADDRESS_WRITE: Permission = allow("address", "write");
pub(crate) const INFO_READ: Permission = allow("info", "read");
pub(crate) const INFO_WRITE: Permission = allow("info", "write");
pub(crate) const INVOICES_READ: Permission = allow("invoices", "read");
pub(crate) const INVOICES_WRITE: Permission = allow("invoices", "write");
pub(crate) const MACAROON_GENERATE: Permission = allow("macaroon", "generate");
pub(crate) const MACAROON_READ: Permission = allow("macaroon", "read");
pub(crate) const MACAROON_WRITE: Permission = allow("macaroon", "write");
pub(crate) const MESSAGE_READ: Permission = allow("message", "read");
pub(crate) const MESSAGE_WRITE: Permission = allow("message", "write");
pub(crate) const OFFCHAIN_READ: Permission = allow("offchain", "read");
pub(crate) const OFFCHAIN_WRITE: Permission = allow("offchain", "write");
pub(crate) const ONCHAIN_READ: Permission = allow("onchain", "read");
pub(crate) const ONCHAIN_WRITE: Permission = allow("onchain", "write");
pub(crate) const PEERS_READ: Permission = allow("peers", "read");
pub(crate) const PEERS_WRITE: Permission = allow("peers", "write");
pub(crate) const SIGNER_GENERATE: Permission = allow("signer", "generate");
pub(crate) const SIGNER_READ: Permission = allow("signer", "read");

/// What `admin.macaroon` allows. `readonly.macaroon` allows the reads among these.
pub(crate) const ADMIN: [Permission; 19] = [
    ADDRESS_READ,
    ADDRESS_WRITE,
    INFO_READ,
    INFO_WRITE,
    INVOICES_READ,
    INVOICES_WRITE,
    MACAROON_GENERATE,
    MACAROON_READ,
    MACAROON_WRITE,
    MESSAGE_READ,
    MESSAGE_WRITE,
    OFFCHAIN_READ,
    OFFCHAIN_WRITE,
    ONCHAIN_READ,
    ONCHAIN_WRITE,
    PEERS_READ,
    PEERS_WRITE,
    SIGNER_GENERATE,
    SIGNER_READ,
];

/// What `invoice.macaroon` allows.
pub(crate) const INVOICE: [Permission; 5] =
    [ADDRESS_READ, ADDRESS_WRITE, INVOICES_READ, INVOICES_WRITE, ONCHAIN_READ];
