//! The network's clock, and the timers that follow it.

use super::*;
use crate::{Change, EventKind, PaymentFailure, PolicyChange};

const DAY: u64 = 24 * 60 * 60;

fn line_on(clock: &ManualClock) -> Network {
    line_with(NetworkOptions::default().clock(clock.clone()))
}

/// Whether bob offers to forward to carol.
fn is_enabled(network: &Network) -> bool {
    network.graph()[1].policies[0].is_enabled
}

/// Opens, announces, changes a policy, and pays in each way.
fn check_everything_works(network: &mut Network) {
    let channels = network.graph().len();
    network.add_node("dave").unwrap();
    open(network, "carol", "dave", 100_000);
    assert_eq!(network.graph()[channels].policies.len(), 2);
    for base_fee_msat in [3_000, 2_000] {
        let change = PolicyChange { base_fee_msat: Some(base_fee_msat), ..PolicyChange::default() };
        network.set_policy("bob", None, change).unwrap();
        assert_eq!(network.graph()[1].policies[0].base_fee_msat, base_fee_msat);
    }
    assert_eq!(pay(network, "alice", "dave", 10).unwrap().fee_msat, 3_000);
    let offer = network.create_offer("dave", InvoiceRequest::new(10)).unwrap();
    assert_eq!(network.pay("alice", &offer).unwrap().status, PaymentStatus::Succeeded);
    // More than gossip lets one channel carry, so this is planned on true balances.
    pay(network, "alice", "carol", 91_000).unwrap();
}

#[test]
fn everything_is_dated_by_the_clock_that_was_handed_in() {
    let clock = ManualClock::new(1_600_000_000);
    let mut network = line_on(&clock);
    clock.advance(1_000);
    network.advance_time(500).unwrap();
    let now = 1_600_001_500;
    network.mine(MINER, 1).unwrap();
    let invoice =
        network.create_invoice("carol", InvoiceRequest::new(5).expiry_seconds(9)).unwrap();
    let sent_at = network.pay("alice", &invoice).unwrap().sent_at;
    let received = network.events("carol").unwrap().pop().unwrap();
    assert_eq!(received.kind(), EventKind::PaymentReceived);
    assert_eq!([network.now(), network.chain_info().time.into(), sent_at, received.time], [now; 4]);
    assert_eq!(network.decode(&invoice).unwrap().expires_at, Some(now + 9));
    check_everything_works(&mut network);
}

#[test]
fn invoices_and_offers_expire_by_the_network_s_time() {
    let mut network = line_on(&stopped_clock());
    let request = InvoiceRequest::new(5).expiry_seconds(600);
    let [early, late] = [(); 2].map(|()| network.create_invoice("carol", request.clone()).unwrap());
    let offer = network.create_offer("carol", request).unwrap();
    network.advance_time(599).unwrap();
    network.pay("alice", &early).unwrap();
    network.pay("alice", &offer).unwrap();
    network.advance_time(11).unwrap();
    for expired in [late, offer] {
        assert_eq!(network.pay("alice", &expired), Err(PaymentFailure::expired(10).into()));
    }
}

#[test]
fn everything_works_years_later_and_after_a_restore() {
    let mut network = line();
    let before = network.now();
    network.advance_time(3_650 * DAY).unwrap();
    network.mine(MINER, 1).unwrap();
    network
        .set_policy("bob", None, PolicyChange { fee_rate_ppm: Some(1), ..Default::default() })
        .unwrap();
    reopen(&mut network, &mut Records::new());
    assert!(network.now() >= before + 3_650 * DAY);
    assert_eq!(network.time_offset_seconds(), 3_650 * DAY);
    check_everything_works(&mut network);
}

#[test]
fn time_stops_short_of_what_a_block_header_holds() {
    let mut network = line_on(&stopped_clock());
    let room = crate::clock::LATEST_TIME - network.now();
    for seconds in [room + 1, u64::MAX] {
        let refusal = network.advance_time(seconds).unwrap_err().to_string();
        assert!(refusal.contains(&format!("at most {room} seconds")), "{refusal}");
    }
    network.advance_time(room).unwrap();
    check_everything_works(&mut network);
}

#[test]
fn gossip_shows_a_channel_down_after_eleven_minutes_and_up_again_at_once() {
    let clock = stopped_clock();
    let mut network = line_on(&clock);
    network.stop_node("carol").unwrap();
    for _ in 0..12 {
        pay(&mut network, "alice", "bob", 5_000).unwrap();
        pay(&mut network, "bob", "alice", 1_000).unwrap();
        network.run_timers();
    }
    // Ten and a half minutes, in steps that are not whole ones.
    (0..7).for_each(|_| network.advance_time(90).unwrap());
    assert!(is_enabled(&network));
    clock.advance(30);
    network.run_timers();
    assert!(!is_enabled(&network));
    network.start_node("carol").unwrap();
    assert!(is_enabled(&network));
    pay(&mut network, "alice", "carol", 10).unwrap();
}

#[test]
fn timers_save_no_idle_node() {
    let clock = stopped_clock();
    let mut network = line_on(&clock);
    pay(&mut network, "alice", "carol", 10).unwrap();
    network.take_changes();
    for seconds in [59, 1, 60, DAY, DAY] {
        clock.advance(seconds);
        network.run_timers();
        assert_eq!(network.take_changes(), Vec::<Change>::new());
    }
}

#[test]
fn timers_go_on_after_the_clock_is_set_back() {
    let clock = stopped_clock();
    let mut network = line_on(&clock);
    network.stop_node("carol").unwrap();
    clock.set(network.now() - DAY);
    network.run_timers();
    assert!(is_enabled(&network));
    network.advance_time(11 * 60).unwrap();
    assert!(!is_enabled(&network));
}

#[test]
fn a_split_payment_whose_part_fails_comes_back_whole_without_a_timer() {
    let mut network = network(&["alice", "bob", "carol", "dave"]);
    for middle in ["bob", "carol"] {
        open(&mut network, "alice", middle, 100_000);
        open(&mut network, middle, "dave", 100_000);
    }
    // So far behind that it finds any time lock too long.
    network.set_chain_access("carol", false).unwrap();
    network.mine(MINER, 2_100).unwrap();
    let before = all_channels(&network);
    let cause = pay(&mut network, "alice", "dave", 150_000).unwrap_err().to_string();
    assert!(cause.contains("carol answered CLTVExpiryTooFar, and carol is behind"), "{cause}");
    assert_eq!((last_status(&network), all_channels(&network)), (PaymentStatus::Failed, before));
}
