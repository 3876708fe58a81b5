use super::*;

#[test]
fn more_channels_than_ldk_lets_wait_open_in_a_few_blocks() {
    let spokes: Vec<_> = (0..52).map(|number| format!("spoke{number}")).collect();
    let mut network =
        Network::with_nodes(spokes.iter().map(|name| &**name).chain(["hub"])).unwrap();
    // Too many peers for the hub at once, and then too many channels from one of them.
    let openers = spokes.iter().chain([&spokes[51]; 4]);
    let links: Vec<_> = openers.map(|name| (&**name, "hub", 50_000.into())).collect();
    let height = network.chain_info().height;
    network.link_all(MINER, &links).unwrap();

    assert_eq!(network.chain_info().height - height, 2 + 6);
    assert_eq!(network.graph().len(), 56);
    assert!(network.channels("hub").unwrap().iter().all(|channel| channel.is_active));
    assert!((99_000..100_000).contains(&on_chain(&mut network, "spoke0")));
}

#[test]
fn a_node_is_shown_only_its_own_transactions() {
    let mut network = network(&["alice", "bob", "carol", "dave"]);
    let links = [("alice", "bob", 50_000.into()), ("carol", "dave", 50_000.into())];
    let points = network.link_all(MINER, &links).unwrap();
    network.close_channel("alice", &points[0]).unwrap();
    network.mine(MINER, 1).unwrap();

    let shown = |name| -> usize {
        let (node, blocks) = (network.node(name).unwrap().1, network.chain.blocks_after(0));
        blocks.iter().map(|block| node.watchlist().relevant_transactions(block).len()).sum()
    };
    assert_eq!(["alice", "bob", "carol", "dave"].map(shown), [2, 2, 1, 1]);
}
