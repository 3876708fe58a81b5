use super::*;
use crate::Change;

#[test]
fn a_restored_network_has_the_same_channels_and_pays_on() {
    let (mut network, mut records) = (line(), Records::new());
    let invoice = network.create_invoice("carol", InvoiceRequest::new(9)).unwrap();
    for round in 0..30 {
        pay(&mut network, "alice", "carol", 1_000).unwrap();
        network.mine(MINER, round % 3).unwrap();
        save(&mut network, &mut records);
    }
    let before = (all_channels(&network), on_chain(&mut network, "bob"), network.chain_info());
    reopen(&mut network, &mut records);
    assert_eq!(
        (all_channels(&network), on_chain(&mut network, "bob"), network.chain_info()),
        before
    );
    network.pay("alice", &invoice).unwrap();
    pay(&mut network, "carol", "alice", 5_000).unwrap();
}

#[test]
fn what_a_payment_saves_does_not_grow_with_those_before_it() {
    let mut network = line();
    let mut bytes_for_50 = || -> usize {
        let changes = (0..50).flat_map(|_| {
            pay(&mut network, "alice", "bob", 10).unwrap();
            network.take_changes()
        });
        changes.map(|change| if let Change::Put(_, value) = change { value.len() } else { 0 }).sum()
    };
    let [_, early, _, _, late] = [(); 5].map(|()| bytes_for_50());
    assert!(late < early * 5 / 4, "{early} bytes grew to {late}");
}

#[test]
fn a_removed_node_leaves_no_records_for_the_next_in_its_place() {
    let (mut network, mut records) = (line(), Records::new());
    save(&mut network, &mut records);
    network.remove("carol").unwrap();
    network.add_node("dave").unwrap();
    network.rename("bob", "rob").unwrap();
    reopen(&mut network, &mut records);
    assert_eq!(network.node_names().collect::<Vec<_>>(), ["alice", "rob", "dave"]);
    assert_eq!(network.channels("dave"), Ok(vec![]));
}

#[test]
fn damaged_records_are_named_and_newer_ones_refused() {
    let mut records = Records::new();
    let mut network = line();
    pay(&mut network, "alice", "carol", 10).unwrap();
    save(&mut network, &mut records);
    for key in
        records.keys().filter(|key| !records[*key].is_empty() && !key.starts_with("block/00000000"))
    {
        let mut damaged = records.clone();
        damaged.get_mut(key).unwrap().truncate(records[key].len() / 2);
        let error = Network::restore(&damaged).err();
        assert!(
            matches!(&error, Some(Error::Damaged { key: named, .. }) if named == key),
            "{key}: {error:?}"
        );
    }
    records.insert("format".into(), b"3".into());
    assert_eq!(Network::restore(&records).err(), Some(Error::NewerFormat(3)));
}

#[test]
fn nodes_that_are_read_and_shown_blocks_in_parallel_go_on_paying() {
    let names: Vec<_> = (0..17).map(|number| format!("node{number}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let mut network = network(&names);
    let spokes =
        names[1..].iter().map(|name| (*name, names[0], ChannelRequest::new(50_000).push(20_000)));
    network.link_all(MINER, &spokes.collect::<Vec<_>>()).unwrap();
    reopen(&mut network, &mut Records::new());
    assert_eq!(
        (network.node_names().collect::<Vec<_>>(), network.graph().len()),
        (names.clone(), 16)
    );
    assert_eq!(pay(&mut network, "node3", "node16", 1_000).unwrap().fee_msat, 1_000);
}
