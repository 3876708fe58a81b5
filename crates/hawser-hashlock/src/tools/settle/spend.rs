//! Checks the venue's claim or refund, and puts Hawser's own in the place of a wrong or missing one.

use alloy_primitives::Address;
use hawser_core::ToolError;
use serde_json::Value;

use super::checked::Checked;
use crate::Result;
use crate::escrow::bitcoin::{BitcoinEscrow, Branch, Coin};
use crate::escrow::evm::Calls;
use crate::escrow::material::Material;
use crate::escrow::pins::{BitcoinPins, EvmPins, Pins};
use crate::escrow::spend::Sweep;
use crate::escrow::{address, terms};
use crate::model::chain::Chain;
use crate::model::fields::Fields;
use crate::model::swap::{Leg, Swap};
use crate::session::{Reader, WriteSession, contract};

/// Satoshis for a virtual byte, where no reader can estimate them. It is high for most days, since
/// a late claim costs more than any fee.
const DEFAULT_FEE_RATE: u64 = 20;

/// A claim with its secret, or a refund.
#[derive(Clone, Copy)]
pub(super) enum Payout {
    Claim([u8; 32]),
    Refund,
}

impl Payout {
    pub(super) fn branch(self) -> Branch {
        match self {
            Self::Claim(_) => Branch::Claim,
            Self::Refund => Branch::Refund,
        }
    }

    fn secret(self) -> Option<[u8; 32]> {
        match self {
            Self::Claim(secret) => Some(secret),
            Self::Refund => None,
        }
    }

    fn calls(self, chain_id: u64, contract: Address) -> Calls {
        match self {
            Self::Claim(secret) => Calls::claim(chain_id, contract, secret),
            Self::Refund => Calls::refund(chain_id, contract),
        }
    }
}

/// The venue's answer to a request for material.
struct Answer {
    /// Null if the request failed.
    body: Value,
    /// The material, or why there is none to compare.
    material: Result<Material, Vec<String>>,
    failure: Option<ToolError>,
}

impl Answer {
    fn new(answer: Result<Value>) -> Self {
        match answer {
            Ok(body) => Self { material: Material::read(&body), body, failure: None },
            Err(error) => Self {
                body: Value::Null,
                material: Err(vec![error.message.trim_end_matches('.').to_owned()]),
                failure: Some(error),
            },
        }
    }

    /// The contract that its first transaction calls.
    fn contract(&self) -> Option<Address> {
        let Ok(Material::Evm(given)) = &self.material else { return None };
        given.txs.first()?.to.parse().ok()
    }

    /// The error for when its material has `problems`, and Hawser cannot build its own for `reason`.
    fn unusable(self, problems: &[String], reason: &str) -> ToolError {
        let own = format!("Hawser cannot build it itself: {reason}.");
        match self.failure {
            Some(error) => ToolError { message: format!("{error} {own}"), ..error },
            None => ToolError::invalid_state(format!(
                "The transaction that Hashlock built must not be signed: {}. {own}",
                problems.join("; ")
            ))
            .hint("Try again. With a reader in [hashlock.chains], Hawser finds the escrow itself.")
            .detail("problems", problems),
        }
    }
}

/// What the wallet must sign for `payout`, given the venue's `answer` to the same request.
pub(super) async fn prepare(
    session: &WriteSession,
    swap: &Swap,
    payout: Payout,
    answer: Result<Value>,
) -> Result<Checked> {
    let leg = swap.leg_for(payout.branch().step());
    let answer = Answer::new(answer);
    let checked = match session.pins(leg) {
        Some(Pins::Evm(pins)) => prepare_evm(&pins, contract(leg), payout, answer)?,
        Some(Pins::Bitcoin(pins)) => {
            match OwnSweep::of(session, swap, payout.branch(), &pins).await {
                Ok(sweep) => sweep.prepare(payout, answer)?,
                Err(reason) => {
                    return Err(answer.unusable(&["it cannot be checked".to_owned()], &reason));
                }
            }
        }
        None => undecoded(Some(leg), answer)?,
    };
    Ok(checked.on_chain_of(leg))
}

/// As [`prepare`], for a swap that can be neither read nor remembered. The material must have the
/// form of a claim or a refund, but nothing ties it to the swap.
pub(super) fn prepare_without_swap(
    session: &WriteSession,
    payout: Payout,
    answer: Value,
) -> Result<Checked> {
    let chain = answer.optional_text("chain");
    let chain = chain.and_then(|key| Chain::from_key(key, session.settings().network()));
    let answer = Answer::new(Ok(answer));
    let checked = match (chain.and_then(|chain| session.chain_pins(chain)), &answer.material) {
        (Some(Pins::Evm(pins)), _) => prepare_evm(&pins, None, payout, answer)?,
        (Some(Pins::Bitcoin(pins)), Ok(Material::Spend(given))) => {
            match BitcoinEscrow::spent_by(&given.psbt_base64, pins.network) {
                Some(escrow) => {
                    OwnSweep::unconfirmed(escrow, payout.branch()).prepare(payout, answer)?
                }
                None => return Err(answer.unusable(&["it spends no escrow".to_owned()], NO_SWAP)),
            }
        }
        (None, Err(_)) => undecoded(None, answer)?,
        _ => return Err(answer.unusable(&["it is no claim or refund".to_owned()], NO_SWAP)),
    };
    Ok(checked.unverified("The swap could not be read, so the escrow is the venue's word."))
}

const NO_SWAP: &str = "the swap could not be read";

fn undecoded(leg: Option<&Leg>, answer: Answer) -> Result<Checked> {
    if let Some(error) = answer.failure {
        return Err(error);
    }
    Checked::undecoded(leg.and_then(Leg::family), &answer.body).map_err(|problems| {
        answer.unusable(&problems, "it does not know this chain's transactions")
    })
}

/// `contract` is the escrow's address, if it is on record.
fn prepare_evm(
    pins: &EvmPins,
    contract: Option<Address>,
    payout: Payout,
    answer: Answer,
) -> Result<Checked> {
    let calls = contract.or(answer.contract()).map(|to| payout.calls(pins.chain_id, to));
    let problems = match (&answer.material, &calls) {
        (Ok(given), Some(calls)) => calls.check(given).err().unwrap_or_default(),
        (Ok(_), None) => vec!["it calls no contract".to_owned()],
        (Err(problems), _) => problems.clone(),
    };
    match (calls, contract) {
        (Some(calls), Some(_)) => {
            Ok(Checked::own(&calls.material(), &answer.body).replacing(problems))
        }
        (Some(calls), None) if problems.is_empty() => {
            let reason = "The swap names no escrow, so its address is the venue's word.";
            Ok(Checked::own(&calls.material(), &answer.body).unverified(reason))
        }
        _ => Err(answer.unusable(&problems, "the escrow's address is not known")),
    }
}

/// The spend that Hawser expects of a Bitcoin escrow, and what it needs to build one.
pub(super) struct OwnSweep {
    pub(super) sweep: Sweep,
    /// Empty if they are not known.
    pub(super) coins: Vec<Coin>,
    /// A reader's estimate, in satoshis for a virtual byte.
    estimate: Option<u64>,
    /// Whether the key that signs, and so the address that is paid, is known to be the user's.
    is_users: bool,
}

impl OwnSweep {
    pub(super) async fn of(
        session: &WriteSession,
        swap: &Swap,
        branch: Branch,
        pins: &BitcoinPins,
    ) -> Result<Self, String> {
        let leg = swap.leg_for(branch.step());
        let mut sweep = Sweep::new(BitcoinEscrow::of(swap, leg, pins)?, branch);
        let key = sweep.escrow.key(branch).to_string();
        if let Some(named) = leg.claim_address.as_ref().filter(|_| branch == Branch::Claim)
            && let Ok(address) = address::bitcoin(named, pins.network)
            && session.is_users_address(swap, leg, named).await
        {
            sweep.to = address;
        }
        let outputs = match branch {
            Branch::Refund if leg.outputs.is_empty() => &swap.local.sent_outputs,
            _ => &leg.outputs,
        };
        let estimate = session.in_time(async {
            match session.reader(swap, leg).await? {
                Some(Reader::Bitcoin(esplora, _)) => esplora.fee_rate().await,
                _ => Ok(None),
            }
        });
        Ok(Self {
            sweep,
            coins: terms::coins(outputs),
            estimate: estimate.await.ok().flatten(),
            is_users: session.is_users_address(swap, leg, &key).await,
        })
    }

    fn unconfirmed(escrow: BitcoinEscrow, branch: Branch) -> Self {
        Self {
            sweep: Sweep::new(escrow, branch),
            coins: Vec::new(),
            estimate: None,
            is_users: false,
        }
    }

    /// The rate at which Hawser builds its own spend.
    pub(super) fn fee_rate(&self) -> u64 {
        self.estimate.unwrap_or(DEFAULT_FEE_RATE)
    }

    /// Why a spend that passes its checks is still not verified, if it is not.
    pub(super) fn doubt(&self) -> Option<String> {
        (!self.is_users).then(|| {
            format!(
                "The key in the escrow was not set, listed or funded through Hawser. Sign only if \
                 {} is the user's.",
                self.sweep.to
            )
        })
    }

    fn prepare(&self, payout: Payout, answer: Answer) -> Result<Checked> {
        let secret = payout.secret();
        let least_rate = self.estimate.map_or(1, |rate| rate.div_ceil(2));
        let given = answer.material.clone();
        let checked = given
            .and_then(|given| self.sweep.check_material(&given, secret, &self.coins, least_rate));
        let (spend, problems) = match checked {
            Ok(spend) => (spend, Vec::new()),
            Err(problems) if self.coins.is_empty() => {
                return Err(answer.unusable(&problems, "the escrow's coins are not known"));
            }
            Err(problems) => match self.sweep.build(&self.coins, self.fee_rate()) {
                Ok(own) => (own, problems),
                Err(reason) => return Err(answer.unusable(&problems, &reason)),
            },
        };
        let checked = Checked::own(&spend.material(secret), &answer.body).replacing(problems);
        Ok(match self.doubt() {
            Some(doubt) => checked.unverified(doubt),
            None => checked,
        })
    }
}
