//! The messages of the on-chain wallet, and of blocks.

// LND spells one field `AddrToAmount`.
#![allow(non_snake_case)]

use std::collections::BTreeMap;

use super::outpoints::OutPoint;
use crate::lnd::schema::messages;

messages! {
    struct WalletBalanceRequest {
        1 account: String,
        2 min_confs: i32,
    }

    struct WalletBalanceResponse {
        1 total_balance: i64,
        2 confirmed_balance: i64,
        3 unconfirmed_balance: i64,
        5 locked_balance: i64,
        6 reserved_balance_anchor_chan: i64,
        4 account_balance: BTreeMap<String, WalletAccountBalance>,
    }

    struct WalletAccountBalance {
        1 confirmed_balance: i64,
        2 unconfirmed_balance: i64,
    }

    struct NewAddressRequest {
        1 r#type: AddressType,
        2 account: String,
    }

    enum AddressType {
        WitnessPubkeyHash = 0,
        NestedPubkeyHash = 1,
        UnusedWitnessPubkeyHash = 2,
        UnusedNestedPubkeyHash = 3,
        TaprootPubkey = 4,
        UnusedTaprootPubkey = 5,
    }

    struct NewAddressResponse {
        1 address: String,
    }

    struct ListUnspentRequest {
        1 min_confs: i32,
        2 max_confs: i32,
        3 account: String,
    }

    struct WalletKitListUnspentRequest {
        1 min_confs: i32,
        2 max_confs: i32,
        3 account: String,
        4 unconfirmed_only: bool,
    }

    struct ListUnspentResponse {
        1 utxos: Vec<Utxo>,
    }

    struct Utxo {
        1 address_type: AddressType,
        2 address: String,
        3 amount_sat: i64,
        4 pk_script: String,
        5 outpoint: OutPoint,
        6 confirmations: i64,
    }

    /// The wallet always takes its largest coins first.
    enum CoinSelectionStrategy {
        StrategyUseGlobalConfig = 0,
        StrategyLargest = 1,
    }

    struct SendCoinsRequest {
        1 addr: String,
        2 amount: i64,
        3 target_conf: i32,
        4 sat_per_vbyte: u64,
        5 sat_per_byte: i64,
        6 send_all: bool,
        7 label: String,
        8 min_confs: i32,
        9 spend_unconfirmed: bool,
        10 coin_selection_strategy: CoinSelectionStrategy,
        11 outpoints: Vec<OutPoint>,
    }

    struct SendManyRequest {
        1 AddrToAmount: BTreeMap<String, i64>,
        3 target_conf: i32,
        4 sat_per_vbyte: u64,
        5 sat_per_byte: i64,
        6 label: String,
        7 min_confs: i32,
        8 spend_unconfirmed: bool,
        9 coin_selection_strategy: CoinSelectionStrategy,
    }

    /// The response of both `SendCoins` and `SendMany`.
    struct SendCoinsResponse {
        1 txid: String,
    }

    struct EstimateFeeRequest {
        1 AddrToAmount: BTreeMap<String, i64>,
        2 target_conf: i32,
        3 min_confs: i32,
        4 spend_unconfirmed: bool,
        5 coin_selection_strategy: CoinSelectionStrategy,
    }

    struct EstimateFeeResponse {
        1 fee_sat: i64,
        2 feerate_sat_per_byte: i64,
        3 sat_per_vbyte: u64,
    }

    struct FeerateRequest {
        1 conf_target: i32,
    }

    struct FeerateResponse {
        1 sat_per_kw: i64,
        2 min_relay_fee_sat_per_kw: i64,
    }

    struct GetTransactionsRequest {
        1 start_height: i32,
        2 end_height: i32,
        3 account: String,
        4 index_offset: u32,
        5 max_transactions: u32,
    }

    struct TransactionDetails {
        1 transactions: Vec<Transaction>,
        2 last_index: u64,
        3 first_index: u64,
    }

    struct Transaction {
        1 tx_hash: String,
        2 amount: i64,
        3 num_confirmations: i32,
        4 block_hash: String,
        5 block_height: i32,
        6 time_stamp: i64,
        7 total_fees: i64,
        8 dest_addresses: Vec<String>,
        11 output_details: Vec<OutputDetail>,
        9 raw_tx_hex: String,
        10 label: String,
        12 previous_outpoints: Vec<PreviousOutPoint>,
    }

    struct OutputDetail {
        1 output_type: OutputScriptType,
        2 address: String,
        3 pk_script: String,
        4 output_index: i64,
        5 amount: i64,
        6 is_our_address: bool,
    }

    enum OutputScriptType {
        ScriptTypePubkeyHash = 0,
        ScriptTypeScriptHash = 1,
        ScriptTypeWitnessV0PubkeyHash = 2,
        ScriptTypeWitnessV0ScriptHash = 3,
        ScriptTypeNulldata = 6,
        ScriptTypeNonStandard = 7,
        ScriptTypeWitnessUnknown = 8,
        ScriptTypeWitnessV1Taproot = 9,
    }

    struct PreviousOutPoint {
        1 outpoint: String,
        2 is_our_output: bool,
    }

    struct BlockEpoch {
        1 hash: Vec<u8>,
        2 height: u32,
    }

    struct GetBestBlockResponse {
        1 block_hash: Vec<u8>,
        2 block_height: i32,
    }
}
