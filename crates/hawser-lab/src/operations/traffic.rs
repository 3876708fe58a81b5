//! Random payments.

use std::ops::Range;

use hawser_core::ToolError;
use hawser_nodes::START_IT;
use hawser_nodes::node::{Capability, PaymentOptions, PaymentTarget};
use hawser_nodes::spec::{Kind, RandomPayments, SteadyTraffic};
use hawser_regtest::detail::{Knowledge, Transfer};

use super::survey::Survey;
use super::{members, payments};
use crate::errors::engine_error;
use crate::executor::NetworkHandle;
use crate::network::tally::Tally;
use crate::seeded::Seeded;

/// How many payments the engine is given at once. Few enough that a cancellation is soon noticed.
const PAYMENTS_PER_STEP: usize = 100;
/// A payment takes a number for its payer, its payee and its amount.
const DRAWS_PER_PAYMENT: u64 = 3;

/// Sends the keysends that have these `numbers` in a series, between random pairs of running nodes.
pub(crate) async fn simulate(
    network: &NetworkHandle,
    series: &RandomPayments,
    numbers: Range<u64>,
) -> Result<Tally, ToolError> {
    let is_inside = check(network, series).await?;
    let transfers = draw(series, numbers, &participants(network).await?)?;
    let mut tally = Tally::default();
    network.progress().add_steps(transfers.len() as u64);
    for some in transfers.chunks(if is_inside { PAYMENTS_PER_STEP } else { 1 }) {
        let counted = match is_inside {
            true => send_inside(network, some.to_vec(), series.by_gossip, &mut tally).await,
            false => send_in_turn(network, some, &mut tally).await,
        };
        let advance = |()| network.progress().advance(some.len() as u64, "Paying");
        if let Err(error) = counted.and_then(advance) {
            let done =
                format!("{} of the first {} payments succeeded", tally.succeeded, tally.tried());
            return Err(network.unfinished(done, error));
        }
    }
    Ok(tally)
}

/// Sets or ends the payments that the network sends between calls. Gives what has come of those
/// that it was sending, whose count goes on only if they stay the same.
pub(crate) async fn set_steady(
    network: &NetworkHandle,
    traffic: Option<SteadyTraffic>,
) -> Result<Tally, ToolError> {
    if let Some(traffic) = &traffic {
        traffic.check()?;
        check(network, &traffic.payments).await?;
        participants(network).await?;
    }
    let (before, after) = (network.spec().traffic.clone(), traffic.clone());
    network.edit_spec(move |spec| spec.traffic = traffic).await?;
    let mut tally = network.saved().steady_traffic.lock();
    if before.is_some() && before == after {
        return Ok(tally.clone());
    }
    let ended = std::mem::take(&mut *tally);
    // What is left of traffic that stop_network ended says nothing of traffic that starts now.
    Ok(if before.is_none() && after.is_some() { Tally::default() } else { ended })
}

/// Refuses a series that this network cannot send. Says whether all its nodes and their peers are
/// built in, so that no payment leaves the engine.
async fn check(network: &NetworkHandle, series: &RandomPayments) -> Result<bool, ToolError> {
    series.check()?;
    payments::to_msat(series.max_sats)?;
    let is_inside = !network.spec().needs_drivers()
        && network.step(|txn| Ok(txn.state.links.is_empty())).await?;
    if series.by_gossip && !is_inside {
        return Err(ToolError::invalid_state(
            "Routing by gossip needs a network without daemons and outside peers.",
        )
        .hint("Leave routing out. A daemon always routes by what it knows itself."));
    }
    Ok(is_inside)
}

fn draw(
    series: &RandomPayments,
    numbers: Range<u64>,
    nodes: &[String],
) -> Result<Vec<Transfer>, ToolError> {
    let mut random = Seeded(series.seed).skipping(numbers.start * DRAWS_PER_PAYMENT);
    let transfers = numbers.map(|_| {
        let from = random.index(nodes.len());
        let to = (from + 1 + random.index(nodes.len() - 1)) % nodes.len();
        let spread = (series.max_sats - series.min_sats).saturating_add(1);
        let amount_msat = payments::to_msat(series.min_sats + random.below(spread))?;
        Ok(Transfer { payer: nodes[from].clone(), payee: nodes[to].clone(), amount_msat })
    });
    transfers.collect()
}

/// Has the engine send them, as many at a time as cannot affect each other.
async fn send_inside(
    network: &NetworkHandle,
    transfers: Vec<Transfer>,
    by_gossip: bool,
    tally: &mut Tally,
) -> Result<(), ToolError> {
    let knowledge = if by_gossip { Knowledge::Gossip } else { Knowledge::Balances };
    for sent in network.engine(move |engine| Ok(engine.transfer_all(&transfers, knowledge))).await?
    {
        tally.attempts += if by_gossip { sent.attempts.into() } else { 0 };
        tally.add(sent.outcome.map_err(engine_error))?;
    }
    Ok(())
}

/// Has each payer's driver send its payment, and waits for that to end.
async fn send_in_turn(
    network: &NetworkHandle,
    transfers: &[Transfer],
    tally: &mut Tally,
) -> Result<(), ToolError> {
    for Transfer { payer, payee, amount_msat } in transfers {
        let target =
            PaymentTarget::Keysend(payments::keysend_to(network, payee, *amount_msat).await?);
        tally.add(payments::pay(network, payer, &target, &PaymentOptions::default()).await)?;
    }
    Ok(())
}

/// The running nodes that can send a keysend. A daemon with no channel is left out, so that
/// adding one to a network does not change which payments a seed tries.
async fn participants(network: &NetworkHandle) -> Result<Vec<String>, ToolError> {
    let survey = Survey::take(network).await?;
    let has_no_channel = |name: &str| {
        let mut daemons = survey.daemons.iter();
        daemons.any(|(it, channels)| it.name == name && channels.as_ref().is_none_or(Vec::is_empty))
    };
    let spec = network.spec();
    let mut names = Vec::new();
    for node in members::running(&spec).filter(|node| !has_no_channel(&node.name)) {
        if network.driver(node)?.supports(Capability::Keysend) {
            names.push(node.name.clone());
        }
    }
    if names.len() < 2 {
        let hint = match spec.of_kind(Kind::Lightning).find(|node| !node.is_running()) {
            Some(stopped) => format!("{} is not running. {START_IT}", stopped.name),
            None if spec.of_kind(Kind::Lightning).count() < 2 => {
                "Add one with add_node.".to_owned()
            }
            None => "A daemon takes part once it has a channel.".to_owned(),
        };
        let message = "Traffic needs two running nodes that can send a keysend.";
        return Err(ToolError::invalid_state(message).hint(hint));
    }
    Ok(names)
}
