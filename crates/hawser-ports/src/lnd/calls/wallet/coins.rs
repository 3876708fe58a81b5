//! The wallet's balance, addresses and coins.

use bitcoin::{Address, Script};
use hawser_regtest::detail::Unspent;

use crate::LightningNode;
use crate::lnd::messages::wallet::{
    AddressType, ListUnspentRequest, ListUnspentResponse, NewAddressRequest, NewAddressResponse,
    Utxo, WalletAccountBalance, WalletBalanceRequest, WalletBalanceResponse,
    WalletKitListUnspentRequest,
};
use crate::lnd::methods::Methods;
use crate::lnd::methods::Route::{Get, Post};
use crate::lnd::permissions::{ADDRESS_WRITE, ONCHAIN_READ};
use crate::lnd::status::{Status, refuse_if};

/// The name of the only account.
const ACCOUNT: &str = "default";

pub(super) fn register(methods: &mut Methods) {
    methods.unary(
        "lnrpc.Lightning/WalletBalance",
        &[Get("/v1/balance/blockchain")],
        &[ONCHAIN_READ],
        wallet_balance,
    );
    methods.unary(
        "lnrpc.Lightning/NewAddress",
        &[Get("/v1/newaddress")],
        &[ADDRESS_WRITE],
        new_address,
    );
    methods.unary(
        "lnrpc.Lightning/ListUnspent",
        &[Get("/v1/utxos")],
        &[ONCHAIN_READ],
        list_unspent,
    );
    methods.unary(
        "walletrpc.WalletKit/ListUnspent",
        &[Post("/v2/wallet/utxos")],
        &[ONCHAIN_READ],
        wallet_kit_list_unspent,
    );
}

pub(super) fn check_account(account: &str) -> Result<(), Status> {
    refuse_if(!["", ACCOUNT].contains(&account), "accounts other than the default")
}

/// The address of a script, or nothing if it has none.
pub(super) fn address_of(script: &Script) -> Option<String> {
    Address::from_script(script, bitcoin::Network::Regtest).ok().map(|it| it.to_string())
}

async fn unspent(node: &LightningNode, account: &str) -> Result<Vec<Unspent>, Status> {
    check_account(account)?;
    Ok(node.run(|engine, name| engine.unspent(name)).await??)
}

async fn wallet_balance(
    node: LightningNode,
    request: WalletBalanceRequest,
) -> Result<WalletBalanceResponse, Status> {
    let coins = unspent(&node, &request.account).await?;
    let sum_from = |confirmations: u32| {
        let counted = coins.iter().filter(|coin| coin.confirmations >= confirmations);
        counted.map(|coin| coin.output.value.to_sat() as i64).sum::<i64>()
    };
    let total_balance = sum_from(0);
    let confirmed_balance = sum_from(request.min_confs.max(1).unsigned_abs());
    let unconfirmed_balance = total_balance - confirmed_balance;
    let account = WalletAccountBalance { confirmed_balance, unconfirmed_balance };
    Ok(WalletBalanceResponse {
        total_balance,
        confirmed_balance,
        unconfirmed_balance,
        account_balance: [(ACCOUNT.to_owned(), account)].into(),
        ..WalletBalanceResponse::default()
    })
}

async fn new_address(
    node: LightningNode,
    request: NewAddressRequest,
) -> Result<NewAddressResponse, Status> {
    check_account(&request.account)?;
    let address = match request.r#type {
        AddressType::WitnessPubkeyHash => node.driver()?.new_address().await?,
        AddressType::UnusedWitnessPubkeyHash => {
            node.run(|engine, name| engine.unused_address(name)).await??.to_string()
        }
        _ => return Err(Status::unsupported("addresses other than P2WPKH")),
    };
    Ok(NewAddressResponse { address })
}

async fn list_unspent(
    node: LightningNode,
    ListUnspentRequest { min_confs, max_confs, account }: ListUnspentRequest,
) -> Result<ListUnspentResponse, Status> {
    if min_confs < 0 {
        return Err(Status::unknown("min confirmations must be >= 0"));
    }
    if min_confs > max_confs {
        return Err(Status::unknown("max confirmations must be >= min confirmations"));
    }
    let wanted = min_confs.unsigned_abs()..=max_confs.unsigned_abs();
    let coins = unspent(&node, &account).await?.into_iter();
    let utxos = coins.filter(|coin| wanted.contains(&coin.confirmations)).map(|coin| Utxo {
        address_type: AddressType::WitnessPubkeyHash,
        address: address_of(&coin.output.script_pubkey).unwrap_or_default(),
        amount_sat: coin.output.value.to_sat() as i64,
        pk_script: coin.output.script_pubkey.to_hex_string(),
        outpoint: coin.point.into(),
        confirmations: coin.confirmations.into(),
    });
    Ok(ListUnspentResponse { utxos: utxos.collect() })
}

async fn wallet_kit_list_unspent(
    node: LightningNode,
    request: WalletKitListUnspentRequest,
) -> Result<ListUnspentResponse, Status> {
    let WalletKitListUnspentRequest { min_confs, max_confs, account, unconfirmed_only } = request;
    if unconfirmed_only && (min_confs, max_confs) != (0, 0) {
        let message = "min_confs and max_confs must be zero if unconfirmed_only is true";
        return Err(Status::unknown(message));
    }
    let max_confs = if max_confs == 0 && !unconfirmed_only { i32::MAX } else { max_confs };
    list_unspent(node, ListUnspentRequest { min_confs, max_confs, account }).await
}
