//! The built-in node and chain, under the suite that every driver passes.

use hawser_testkit::nodes::suite::{self, Member};

use crate::Bench;

#[tokio::test]
async fn the_built_in_node_passes_the_suite() {
    let bench = Bench::started(3, 1).await;
    let drivers = bench.lab.drivers(1).unwrap();
    let member = |name| Member { node: drivers.node(name).unwrap(), address: String::new() };
    suite::check_node(&*drivers.chain().unwrap(), ["alice", "bob", "carol"].map(member)).await;
}

#[tokio::test]
async fn the_built_in_chain_passes_the_suite() {
    let bench = Bench::started(1, 1).await;
    suite::check_chain(&*bench.lab.drivers(1).unwrap().chain().unwrap()).await;
}
