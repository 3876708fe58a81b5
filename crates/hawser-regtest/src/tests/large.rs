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
        blocks
            .iter()
            .map(|block| node.watchlist().relevant_transactions(block, &network.chain).len())
            .sum()
    };
    assert_eq!(["alice", "bob", "carol", "dave"].map(shown), [2, 2, 1, 1]);
}

#[test]
fn a_hub_s_new_channel_or_policy_wakes_none_of_its_other_peers() {
    let spokes: Vec<_> = (0..6).map(|number| format!("spoke{number}")).collect();
    let mut network = network(&["hub", "new"]);
    spokes.iter().for_each(|name| network.add_node(name).unwrap());
    let links: Vec<_> = spokes.iter().map(|name| (&**name, "hub", 50_000.into())).collect();
    network.link_all(MINER, &links).unwrap();
    let address = network.new_address("hub").unwrap();
    network.send(MINER, &address, 100_000).unwrap();
    network.take_changes();

    network.open_channel("hub", "new", 50_000.into()).unwrap();
    let change = crate::PolicyChange { base_fee_msat: Some(7), ..Default::default() };
    network.set_policy("hub", None, change).unwrap();
    let mut saved = Records::new();
    save(&mut network, &mut saved);
    let managers: Vec<_> = saved.keys().filter(|key| key.ends_with("/manager")).collect();
    assert_eq!(managers, ["node/0/manager", "node/1/manager"]);
    assert_eq!(pay(&mut network, "spoke0", "hub", 9_000).unwrap().fee_msat, 0);
    assert_eq!(pay(&mut network, "spoke1", "spoke0", 1_000).unwrap().fee_msat, 7);
}
