//! The methods about addresses.

use serde_json::{Value, json};

use super::{Call, Methods};
use crate::json_rpc::RpcError;
use crate::script::script_of;

pub(super) fn register(methods: &mut Methods) {
    methods.add("validateaddress", &["address"], validate_address);
}

fn validate_address(call: Call<'_>) -> Result<Value, RpcError> {
    let address = call.arguments.required("address")?;
    let Some(script) = script_of(address) else { return Ok(json!({"isvalid": false})) };
    Ok(json!({
        "isvalid": true,
        "address": address,
        "scriptPubKey": script.to_hex_string(),
        "isscript": script.is_p2sh() || script.is_p2wsh() || script.is_p2tr(),
        "iswitness": script.is_witness_program(),
    }))
}
