//! The methods that mine.

use bitcoin::BlockHash;
use hawser_regtest::view;

use super::codes::{INVALID_PARAMETER, MISCELLANEOUS};
use super::{Call, Methods};
use crate::json_rpc::RpcError;

const MAX_BLOCKS: u32 = 10_000;

pub(super) fn register(methods: &mut Methods) {
    methods.add("generatetoaddress", &["nblocks", "address", "maxtries"], generate_to_address);
}

fn generate_to_address(call: Call<'_>) -> Result<Vec<BlockHash>, RpcError> {
    let count = call.arguments.required("nblocks")?;
    if count > MAX_BLOCKS {
        return Err(RpcError::new(INVALID_PARAMETER, "nblocks must be at most 10000"));
    }
    let first = call.chain().height() + 1;
    view::mine_to(call.network, &call.arguments.address("address")?, count)
        .map_err(|error| RpcError::new(MISCELLANEOUS, error))?;
    Ok((first..).map_while(|height| call.chain().block(height)).map(|it| it.hash).collect())
}
