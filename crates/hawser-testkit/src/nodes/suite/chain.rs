//! The chain and a bitcoin node's wallet.

use hawser_core::ErrorCode;
use hawser_nodes::chain::Chain;

/// Checks a young chain, on which no other node mines meanwhile.
pub async fn check_chain(chain: &dyn Chain) {
    let start = chain.tip().await.unwrap().height;
    let before = chain.info().await.unwrap();
    assert_eq!((before.chain.as_str(), before.blocks), ("regtest", start));
    chain.mine(3).await.unwrap();
    let after = chain.info().await.unwrap();
    assert_eq!([after.blocks, after.headers, chain.tip().await.unwrap().height], [start + 3; 3]);
    assert_ne!(after.bestblockhash, before.bestblockhash);
    let wallet = chain.wallet_info().await.unwrap();
    assert!(wallet.immature_balance.as_f64() >= Some(75.0), "{wallet:?}");

    // Regtest's rewards come to under 15,000 BTC in all.
    let too_much = chain.check_can_send(20_000 * 100_000_000).await.unwrap_err();
    assert_eq!(too_much.code, ErrorCode::InvalidState, "{too_much:?}");
    chain.check_can_send(100_000).await.unwrap();
    assert_eq!(chain.tip().await.unwrap().height, start + 3, "asking must mine nothing");

    let address = chain.new_address().await.unwrap();
    assert!(address.starts_with("bcrt1"), "{address}");
    let txid = chain.send(&address, 100_000).await.unwrap();
    assert!(chain.has_transaction(&txid).await.unwrap());
    let unknown = format!("{:064}", 99);
    assert!(!chain.has_transaction(&unknown).await.unwrap());
    assert!(!chain.is_spent(&format!("{unknown}:0")).await.unwrap());
    chain.mine(1).await.unwrap();
    assert!(!chain.is_left_out(&txid).await.unwrap());
}
