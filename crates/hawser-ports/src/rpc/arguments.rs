//! Reading a call's parameters, with Bitcoin Core's error for each kind of mistake.

use std::str::FromStr;

use bitcoin::{Amount, Denomination};
use serde::Deserialize;
use serde_json::Value;

use super::codes::{INVALID_PARAMETER, MISCELLANEOUS, WRONG_TYPE};
use crate::json_rpc::{Params, RpcError};

/// The parameters of one call.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(pub(super) Params<'a>);

/// Bitcoin Core's names for the parameters of the methods here that have any.
fn parameter_names(method: &str) -> &'static str {
    match method {
        "createwallet" => {
            "wallet_name disable_private_keys blank passphrase avoid_reuse descriptors \
             load_on_startup external_signer"
        }
        "decoderawtransaction" => "hexstring iswitness",
        "estimatesmartfee" => "conf_target estimate_mode",
        "generatetoaddress" => "nblocks address maxtries",
        "getbalance" => "dummy minconf include_watchonly avoid_reuse",
        "getblock" | "getblockheader" => "blockhash verbosity verbose",
        "getblockhash" => "height",
        "getdeploymentinfo" => "blockhash",
        "getindexinfo" => "index_name",
        "getmempoolentry" => "txid",
        "getnewaddress" => "label address_type",
        "getnodeaddresses" => "count network",
        "getrawmempool" => "verbose mempool_sequence",
        "getrawtransaction" => "txid verbosity verbose blockhash",
        "gettxout" => "txid n include_mempool",
        "gettxspendingprevout" => "outputs",
        "listunspent" => "minconf maxconf addresses include_unsafe query_options",
        "loadwallet" => "filename load_on_startup",
        "sendrawtransaction" => "hexstring maxfeerate maxburnamount",
        "sendtoaddress" => {
            "address amount comment comment_to subtractfeefromamount replaceable conf_target \
             estimate_mode avoid_reuse fee_rate verbose"
        }
        "submitpackage" => "package maxfeerate maxburnamount",
        "testmempoolaccept" => "rawtxs maxfeerate",
        "validateaddress" => "address",
        _ => "",
    }
}

impl<'a> Arguments<'a> {
    /// Refuses a name that `method` does not have. If a misspelt name were ignored, the call would
    /// do something other than was meant.
    pub(super) fn check_names(self, method: &str) -> Result<(), RpcError> {
        let known = parameter_names(method).split_whitespace();
        match self.0.names().find(|name| !known.clone().any(|it| it == *name)) {
            Some(name) if known.clone().next().is_some() => {
                Err(RpcError::new(INVALID_PARAMETER, format!("Unknown named parameter {name:.64}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn optional<T: Deserialize<'a>>(
        self,
        index: usize,
        name: &str,
    ) -> Result<Option<T>, RpcError> {
        let value = self.0.get(index, name).map(T::deserialize).transpose();
        value.map_err(|_| RpcError::new(WRONG_TYPE, format!("Wrong type passed for {name}")))
    }

    pub(super) fn required<T: Deserialize<'a>>(
        self,
        index: usize,
        name: &str,
    ) -> Result<T, RpcError> {
        self.optional(index, name)?
            .ok_or_else(|| RpcError::new(MISCELLANEOUS, format!("{name} is required")))
    }

    pub(super) fn hash<T: FromStr>(self, index: usize, name: &str) -> Result<T, RpcError> {
        let text: &str = self.required(index, name)?;
        text.parse().map_err(|_| {
            RpcError::new(INVALID_PARAMETER, format!("{name} must be 64 hexadecimal digits"))
        })
    }

    /// The parameter `verbosity` or `verbose`, which may be a number or a boolean.
    pub(super) fn verbosity(self, index: usize, default: i64) -> Result<i64, RpcError> {
        match self.0.get(index, "verbosity").or_else(|| self.0.get(index, "verbose")) {
            None => Ok(default),
            Some(value) => (value.as_i64().or(value.as_bool().map(i64::from)))
                .ok_or_else(|| RpcError::new(WRONG_TYPE, "Wrong type passed for verbosity")),
        }
    }

    /// An amount in BTC. A number is read through its shortest decimal text, so nothing is rounded.
    pub(super) fn amount(self, index: usize, name: &str) -> Result<Amount, RpcError> {
        let text = match self.required(index, name)? {
            Value::String(text) => Some(text),
            other => other.as_f64().map(|number| number.to_string()),
        };
        (text.and_then(|text| Amount::from_str_in(&text, Denomination::Bitcoin).ok()))
            .filter(|amount| *amount <= Amount::MAX_MONEY)
            .ok_or_else(|| RpcError::new(WRONG_TYPE, "Invalid amount"))
    }
}
