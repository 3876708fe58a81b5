//! The Esplora routes that stand on the same transactions.

use super::*;

#[tokio::test]
async fn a_package_is_posted_and_an_address_is_found_by_its_start() {
    let mut pair = Pair::new().await;
    let [coin] = pair.coins().await;
    let node = pair.bench.listed().await[0]["nodes"]["bitcoin"][0].take();
    let parent = with_version(3, spend(&[coin], &[COIN]));
    let child = with_version(3, spend(&[output(&parent, 0)], &[COIN - 1_000]));
    let package = json!(hexes(&[&parent, &child])).to_string();
    let post = async |query: &str, body: &str| {
        http(&node["ports"]["esplora"], &format!("POST /txs/package{query}"), "", body).await
    };
    assert_eq!(post("", "{}").await.0, 400);
    assert_eq!(post("?feerate=1", &package).await.0, 400);
    assert!(post("?maxfeerate=0.00001", &package).await.1.contains("max feerate exceeded"));
    assert_eq!(post("", &package).await.1.parse::<Value>().unwrap()["package_msg"], "success");
    assert_eq!(
        get(&node, "/mempool/txids").await.1,
        json!([parent.compute_txid(), child.compute_txid()]).to_string()
    );

    assert_eq!(get(&node, "/address-prefix/bcrt1qw508d").await.1, json!([ADDRESS]).to_string());
    assert_eq!(get(&node, "/address-prefix/tb1").await.1, "[]");
}
