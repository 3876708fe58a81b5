//! The suite, through the real drivers, on the fakes that keep state.

use hawser_nodes::spec::{Implementation, Protocol};
use hawser_testkit::nodes::{FakeBitcoinds, FakeDeployment, FakeNetwork, suite};

async fn check(implementation: Implementation) {
    let names = ["alice", "bob", "carol"];
    let network = FakeNetwork::start(implementation, &names);
    suite::check_node(&*network.chain(), names.map(|name| network.member(name))).await;
}

#[tokio::test]
async fn lnd_passes_on_its_fake() {
    check(Implementation::Lnd).await;
}

#[tokio::test]
async fn core_lightning_passes_on_its_fake() {
    check(Implementation::CoreLightning).await;
}

#[tokio::test]
async fn eclair_passes_on_its_fake() {
    check(Implementation::Eclair).await;
}

#[tokio::test]
async fn bitcoind_passes_on_its_fake() {
    let fakes = FakeBitcoinds::default();
    let server = fakes.serve("backend1", 0);
    fakes.state().nodes.get_mut("backend1").unwrap().loaded.insert(String::new());
    let mut deployment = FakeDeployment::new(Implementation::Lnd, &[]);
    deployment.set_port("backend1", Protocol::Rpc, server.port());
    suite::check_chain(&deployment.bitcoind()).await;
}
