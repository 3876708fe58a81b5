//! The pins and the readers of the chains that a session's swaps are on.

use alloy_primitives::Address;

use super::TradingSession;
use crate::Result;
use crate::escrow::bitcoin::BitcoinEscrow;
use crate::escrow::evm::EvmEscrow;
use crate::escrow::pins::{BitcoinPins, EvmPins, Pins};
use crate::escrow::signed::Signed;
use crate::model::VenueKind;
use crate::model::chain::{Chain, Family};
use crate::model::swap::{Leg, LockState, Swap};
use crate::reader::{Endpoint, Esplora, EvmRpc, Observed};
use crate::settings::ChainSettings;

/// A chain's reader, with the pins of that chain.
pub(crate) enum Reader {
    Evm(EvmRpc, EvmPins),
    Bitcoin(Esplora, BitcoinPins),
}

impl TradingSession {
    fn chain_settings(&self, chain: Chain) -> Option<&ChainSettings> {
        self.settings().chains.get(chain.name)
    }

    /// `None` for a chain whose transactions Hawser cannot check.
    pub(crate) fn chain_pins(&self, chain: Chain) -> Option<Pins> {
        let own = self.chain_settings(chain).map(|settings| settings.pins.clone());
        own.or_else(|| Pins::of(chain, self.settings().network()))
    }

    /// The pins of the chain that `leg` is on.
    pub(crate) fn pins(&self, leg: &Leg) -> Option<Pins> {
        self.chain_pins(leg.funds.known_chain()?)
    }

    /// The reader of the chain that `leg` of `swap` is on, if there is one. On paper that is the
    /// lab's, for a leg that runs on a lab network.
    pub(crate) async fn reader(&self, swap: &Swap, leg: &Leg) -> Result<Option<Reader>> {
        let Some(chain) = leg.funds.known_chain() else { return Ok(None) };
        if self.venue() != VenueKind::Paper || chain.family != Family::Bitcoin {
            return self.connect(chain, self.endpoint(chain)).await;
        }
        let url = self.paper().esplora_for(&swap.id).await?;
        self.connect(chain, url.map(|url| Endpoint { chain: chain.name, url })).await
    }

    fn endpoint(&self, chain: Chain) -> Option<Endpoint> {
        self.chain_settings(chain)?.endpoint.clone()
    }

    /// It is an error if `endpoint` is on another network than `chain`.
    async fn connect(&self, chain: Chain, endpoint: Option<Endpoint>) -> Result<Option<Reader>> {
        let Some(endpoint) = endpoint else { return Ok(None) };
        let Some(pins) = self.chain_pins(chain) else { return Ok(None) };
        let http = self.http().clone();
        Ok(Some(match pins {
            Pins::Evm(pins) => {
                Reader::Evm(EvmRpc::connect(http, endpoint, pins.chain_id).await?, pins)
            }
            Pins::Bitcoin(pins) => {
                Reader::Bitcoin(Esplora::connect(http, endpoint, pins.network).await?, pins)
            }
        }))
    }

    /// Reads the escrow of `leg` on its chain. `None` if that has no reader.
    pub(super) async fn observe(&self, swap: &Swap, leg: &Leg) -> Result<Option<Observed>> {
        let chain = leg.funds.known_chain();
        let Some(reader) = self.reader(swap, leg).await? else { return Ok(None) };
        let chosen = match self.venue() {
            // Unless it is told to wait, paper counts a funding after the one block that it mines.
            VenueKind::Paper => (!self.settings().paper.confirmations).then_some(1),
            _ => chain.and_then(|chain| self.chain_settings(chain)?.confirmations),
        };
        let observed = match &reader {
            Reader::Evm(rpc, pins) => match EvmEscrow::of(swap, leg, pins) {
                Ok(escrow) => {
                    // The venue has waited for its own confirmations before it says so.
                    let is_confirmed = leg.lock == LockState::Funded && !swap.local.is_offline;
                    let depth = chosen.unwrap_or(if is_confirmed { 1 } else { pins.final_after });
                    rpc.observe(&escrow, pins, contract(leg), depth).await?
                }
                Err(problem) => Observed::impossible(problem),
            },
            Reader::Bitcoin(esplora, pins) => match BitcoinEscrow::of(swap, leg, pins) {
                Ok(escrow) if leg.funds.amount.is_some() => {
                    esplora.observe(&escrow, chosen.unwrap_or(pins.final_after)).await?
                }
                Ok(_) => Observed::impossible("its amounts cannot be read".to_owned()),
                Err(problem) => Observed::impossible(problem),
            },
        };
        Ok(Some(observed))
    }

    /// Sends `transaction` through the reader of its chain, and tells whether there is one.
    pub(crate) async fn send_through_reader(&self, transaction: &Signed) -> Result<bool> {
        let is_its_chain = |chain: &Chain| match (self.chain_pins(*chain), transaction) {
            (Some(Pins::Evm(pins)), Signed::Evm { chain_id, .. }) => pins.chain_id == *chain_id,
            (Some(Pins::Bitcoin(_)), Signed::Bitcoin(_)) => true,
            _ => false,
        };
        let mut chains = Chain::all().filter(|chain| chain.is_on(self.settings().network()));
        let Some(chain) = chains.find(is_its_chain) else { return Ok(false) };
        match (self.connect(chain, self.endpoint(chain)).await?, transaction) {
            (Some(Reader::Evm(rpc, _)), Signed::Evm { raw, .. }) => rpc.broadcast(raw).await?,
            (Some(Reader::Bitcoin(esplora, _)), Signed::Bitcoin(transaction)) => {
                esplora.broadcast(transaction).await?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// The address of an EVM leg's escrow, if it is known.
pub(crate) fn contract(leg: &Leg) -> Option<Address> {
    leg.contract.as_deref()?.parse().ok()
}
