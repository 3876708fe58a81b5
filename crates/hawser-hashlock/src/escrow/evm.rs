//! An escrow on an EVM chain: a contract that a factory makes from the leg's terms.

use alloy_primitives::{Address, B256, U256, keccak256};
use alloy_sol_types::SolCall;

use super::Differences;
use super::material::{EvmTransaction, EvmTransactions, Material, wrong_kind};

/// The functions of the factory, of an escrow and of a token.
#[allow(unreachable_pub, clippy::too_many_arguments)]
pub(crate) mod abi {
    alloy_sol_types::sol! {
        function createSwap(
            bytes32 salt, bytes32 hashlock, address recipient, address token,
            uint256 amount, uint256 timelock, address initiator, uint256 fee
        );
        function computeAddress(
            bytes32 salt, bytes32 hashlock, address recipient, address token,
            uint256 amount, uint256 timelock, address initiator, uint256 fee
        );
        function claim(bytes32 secret);
        function refund();
        function approve(address spender, uint256 amount);
        function balanceOf(address owner);
    }
}

/// The names of the arguments of each function that a wallet is asked to call.
const ARGUMENTS: [([u8; 4], &str, &[&str]); 4] = [
    (
        abi::createSwapCall::SELECTOR,
        "createSwap",
        &["salt", "hashlock", "recipient", "token", "amount", "timelock", "initiator", "fee"],
    ),
    (abi::approveCall::SELECTOR, "approve", &["spender", "amount"]),
    (abi::claimCall::SELECTOR, "claim", &["secret"]),
    (abi::refundCall::SELECTOR, "refund", &[]),
];

/// The terms of one leg on an EVM chain. They fix the escrow's address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct EvmEscrow {
    pub(crate) chain_id: u64,
    pub(crate) factory: Address,
    pub(crate) swap_id: String,
    pub(crate) hashlock: [u8; 32],
    /// Who is paid by a claim.
    pub(crate) recipient: Address,
    /// Zero for ETH.
    pub(crate) token: Address,
    /// In base units.
    pub(crate) amount: U256,
    /// In Unix seconds.
    pub(crate) timelock: u64,
    /// Who funds it, and is paid by a refund. The contract calls this the initiator.
    pub(crate) funder: Address,
    /// The venue's fee, paid on top of `amount`.
    pub(crate) fee: U256,
}

impl EvmEscrow {
    /// The calls that fund the escrow: for a token an exact `approve`, and then `createSwap`.
    pub(crate) fn fund(&self) -> Calls {
        let total = self.amount.saturating_add(self.fee);
        let create = |value| Call { to: self.factory, data: self.arguments().abi_encode(), value };
        let calls = if self.token.is_zero() {
            vec![create(total)]
        } else {
            let data = abi::approveCall { spender: self.factory, amount: total }.abi_encode();
            vec![Call { to: self.token, data, value: U256::ZERO }, create(U256::ZERO)]
        };
        Calls { chain_id: self.chain_id, from: Some(self.funder), calls }
    }

    /// Whether the signed transaction `raw` holds the call that makes this escrow.
    pub(crate) fn is_created_by(&self, raw: &[u8]) -> bool {
        let data = self.arguments().abi_encode();
        raw.windows(data.len()).any(|window| window == data)
    }

    /// The calldata that asks a factory for the address of an escrow with these terms.
    pub(crate) fn compute_address(&self) -> Vec<u8> {
        let mut data = abi::computeAddressCall::SELECTOR.to_vec();
        self.arguments().abi_encode_raw(&mut data);
        data
    }

    fn arguments(&self) -> abi::createSwapCall {
        abi::createSwapCall {
            salt: keccak256(&self.swap_id),
            hashlock: self.hashlock.into(),
            recipient: self.recipient,
            token: self.token,
            amount: self.amount,
            timelock: U256::from(self.timelock),
            initiator: self.funder,
            fee: self.fee,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Call {
    pub(crate) to: Address,
    pub(crate) data: Vec<u8>,
    /// In wei.
    pub(crate) value: U256,
}

/// The calls of one step, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Calls {
    pub(crate) chain_id: u64,
    /// `None` where anyone may send them.
    pub(crate) from: Option<Address>,
    pub(crate) calls: Vec<Call>,
}

impl Calls {
    /// The claim of the escrow at `contract`.
    pub(crate) fn claim(chain_id: u64, contract: Address, secret: [u8; 32]) -> Self {
        Self::by_anyone(chain_id, contract, abi::claimCall { secret: secret.into() }.abi_encode())
    }

    /// The refund of the escrow at `contract`.
    pub(crate) fn refund(chain_id: u64, contract: Address) -> Self {
        Self::by_anyone(chain_id, contract, abi::refundCall {}.abi_encode())
    }

    fn by_anyone(chain_id: u64, to: Address, data: Vec<u8>) -> Self {
        Self { chain_id, from: None, calls: vec![Call { to, data, value: U256::ZERO }] }
    }

    pub(crate) fn material(&self) -> Material {
        let transaction = |call: &Call| EvmTransaction {
            to: call.to.to_string(),
            data: format!("0x{}", hex::encode(&call.data)),
            value: format!("{:#x}", call.value),
        };
        Material::Evm(EvmTransactions {
            chain_id: self.chain_id,
            from: self.from.map(|from| from.to_string()),
            txs: self.calls.iter().map(transaction).collect(),
        })
    }

    /// Checks that `given` is these calls, byte for byte, and nothing more.
    pub(crate) fn check(&self, given: &Material) -> Result<(), Vec<String>> {
        let Material::Evm(given) = given else { return Err(wrong_kind("evm-tx")) };
        let mut differences = Differences::default();
        differences.compare("its chain id", given.chain_id, self.chain_id);
        if let Some(from) = self.from {
            let sender = given.from.as_deref().and_then(|from| from.parse().ok());
            differences.compare_read("its sender", sender, from);
        }
        differences.compare("its number of transactions", given.txs.len(), self.calls.len());
        for (call, given) in self.calls.iter().zip(&given.txs) {
            call.compare(given, &mut differences);
        }
        differences.into_result()
    }
}

impl Call {
    fn compare(&self, given: &EvmTransaction, differences: &mut Differences) {
        let known = ARGUMENTS.iter().find(|(selector, ..)| self.data.starts_with(selector));
        let (function, names) = known.map_or(("the call", &[][..]), |known| (known.1, known.2));
        let contract = given.to.parse().ok();
        differences.compare_read(&format!("the contract for {function}"), contract, self.to);
        let digits = given.value.strip_prefix("0x").unwrap_or(&given.value);
        let radix = if digits == given.value { 10 } else { 16 };
        let value = U256::from_str_radix(digits, radix).ok();
        differences.compare_read(&format!("the value in wei for {function}"), value, self.value);
        let data = given.data.strip_prefix("0x").and_then(|digits| hex::decode(digits).ok());
        let data = data.unwrap_or_default();
        if data.len() != self.data.len() || data.get(..4) != self.data.get(..4) {
            return differences
                .require(false, format_args!("its data is not a call of {function}"));
        }
        let words = |data: &[u8]| -> Vec<B256> {
            data.get(4..).unwrap_or_default().chunks_exact(32).map(B256::from_slice).collect()
        };
        for ((name, found), expected) in names.iter().zip(words(&data)).zip(words(&self.data)) {
            let subject = format!("the {name} in {function}");
            match *name {
                // No message may hold the secret.
                "secret" => differences.require(found == expected, subject + " is another"),
                _ => differences.compare(&subject, show(name, found), show(name, expected)),
            }
        }
    }
}

/// An argument as a person reads it. Different words give different text.
fn show(name: &str, word: B256) -> String {
    let address = Address::from_word(word);
    match name {
        "amount" | "timelock" | "fee" => U256::from_be_bytes(word.0).to_string(),
        "salt" | "hashlock" => word.to_string(),
        _ if address.into_word() == word => address.to_string(),
        _ => word.to_string(),
    }
}
