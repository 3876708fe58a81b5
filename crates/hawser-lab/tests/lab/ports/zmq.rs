//! The ZMQ ports.

use super::*;

const ADDRESS: &str = "bcrt1qw508d6qejxtdg4y5r3zarvary0c5xw7kygt080";

struct Subscriber(TcpStream);

impl Subscriber {
    async fn new(port: &Value, prefix: &str) -> Self {
        let mut hello = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\x00NULL".to_vec();
        hello.resize(64, 0);
        hello.extend(b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03SUB");
        hello.extend([0, prefix.len() as u8 + 1, 1].into_iter().chain(prefix.bytes()));
        let mut subscriber = Self(connect(port).await.unwrap());
        subscriber.0.write_all(&hello).await.unwrap();
        subscriber.0.read_exact(&mut [0; 64]).await.unwrap();
        assert_eq!(subscriber.frame(4).await, b"\x05READY\x0bSocket-Type\0\0\0\x03PUB");
        subscriber
    }

    async fn frame(&mut self, flags: u8) -> Vec<u8> {
        let given = self.0.read_u8().await.unwrap();
        assert_eq!(given & !2, flags);
        let size = match given & 2 {
            0 => self.0.read_u8().await.unwrap().into(),
            _ => self.0.read_u64().await.unwrap(),
        };
        let mut body = vec![0; size as usize];
        self.0.read_exact(&mut body).await.unwrap();
        body
    }

    /// The next message's topic, its body in hex, and its number.
    async fn next(&mut self) -> Value {
        let topic = String::from_utf8(self.frame(1).await).unwrap();
        let body: String = self.frame(1).await.iter().map(|byte| format!("{byte:02x}")).collect();
        json!([topic, body, u32::from_le_bytes(self.frame(0).await.try_into().unwrap())])
    }
}

#[tokio::test]
async fn blocks_and_transactions_are_published_in_order_and_numbered() {
    let (bench, node) = backend().await;
    bench.ok("mine_blocks", json!({"blocks": 101})).await;
    let mut blocks = Subscriber::new(&node["ports"]["zmqBlock"], "").await;
    let mut txs = Subscriber::new(&node["ports"]["zmqTx"], "rawtx").await;

    let txid = result(&node, "sendtoaddress", json!([ADDRESS, 1])).await;
    let sent = result(&node, "getrawtransaction", json!([txid])).await;
    assert_eq!(txs.next().await, json!(["rawtx", sent, 0]));

    let hashes = result(&node, "generatetoaddress", json!([2, ADDRESS])).await;
    for number in 0..2 {
        let raw = result(&node, "getblock", json!([hashes[number], 0])).await;
        assert_eq!(blocks.next().await, json!(["hashblock", hashes[number], number]));
        assert_eq!(blocks.next().await, json!(["rawblock", raw, number]));
    }
    let block = result(&node, "getblock", json!([hashes[0], 2])).await;
    assert_eq!(txs.next().await, json!(["rawtx", block["tx"][0]["hex"], 1]));
    assert_eq!(txs.next().await, json!(["rawtx", sent, 2]));
}

#[tokio::test]
async fn a_reorg_publishes_the_replaced_transactions_and_the_new_blocks() {
    let (bench, node) = backend().await;
    let old = result(&node, "generatetoaddress", json!([2, ADDRESS])).await;
    let replaced = result(&node, "getblock", json!([old[1]])).await;
    let mut blocks = Subscriber::new(&node["ports"]["zmqBlock"], "hash").await;
    let mut txs = Subscriber::new(&node["ports"]["zmqTx"], "hashtx").await;

    bench.ok("reorg_chain", json!({"depth": 1})).await;
    assert_eq!(txs.next().await, json!(["hashtx", replaced["tx"][0], 0]));
    for number in 0..2 {
        let height = replaced["height"].as_u64().unwrap() + number;
        let hash = result(&node, "getblockhash", json!([height])).await;
        assert_eq!(blocks.next().await, json!(["hashblock", hash, number]));
    }
}

#[tokio::test]
async fn the_ports_are_listed_and_hang_up_on_other_protocols() {
    let (bench, node) = backend().await;
    let _bench = bench.reopened(drop).await;
    let listed = result(&node, "getzmqnotifications", json!([])).await;
    for (index, topic, key) in [(1, "pubrawblock", "zmqBlock"), (3, "pubrawtx", "zmqTx")] {
        let address = format!("tcp://127.0.0.1:{}", node["ports"][key]);
        assert_eq!(listed[index], json!({"type": topic, "address": address, "hwm": 0}));
    }

    let mut stream = connect(&node["ports"]["zmqTx"]).await.unwrap();
    stream.write_all(&[b'x'; 64]).await.unwrap();
    assert_eq!(stream.read_to_end(&mut Vec::new()).await.unwrap(), 64);
    let mut greedy = Subscriber::new(&node["ports"]["zmqTx"], "").await;
    greedy.0.write_all(b"\x02\xff\xff\xff\xff\xff\xff\xff\xff").await.unwrap();
    assert_eq!(greedy.0.read_to_end(&mut Vec::new()).await.unwrap(), 0);
}
