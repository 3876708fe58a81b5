//! Standing approvals: a person's yes, given in advance, to every deal within stated bounds.

use std::fmt;

use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::total::TotalKey;
use super::{Durability, Journal, Record, Scope, Transaction, missing, notes, usage};
use crate::{Amount, Output, ToolError, random};

const NOTE: &str = "standing-approvals";

/// Which way the user trades the base token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The user gets it.
    Buy,
    /// The user gives it.
    Sell,
}

/// A token, on one chain or on any.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asset {
    /// Its symbol, or its address if it has no verified symbol.
    pub token: String,
    /// In a standing approval, `None` is any chain. In a deal it is a chain that is not known.
    pub chain: Option<String>,
}

impl Asset {
    fn includes(&self, other: &Self) -> bool {
        self.token.eq_ignore_ascii_case(&other.token)
            && (self.chain.is_none() || self.chain == other.chain)
    }
}

impl fmt::Display for Asset {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} on {}", self.token, self.chain.as_deref().unwrap_or("any chain"))
    }
}

/// What a deal exchanges. A request for quotes has one side without an amount.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// What the user gives.
    pub give: (Asset, Option<Amount>),
    /// What the user gets.
    pub get: (Asset, Option<Amount>),
}

/// The deals that a standing approval covers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds {
    /// The service's name.
    pub service: String,
    /// Whose calls.
    pub caller: String,
    /// Whether it is for simulated deals, and for no real one.
    pub is_rehearsal: bool,
    /// The user's side.
    pub side: Side,
    /// The token that is bought or sold.
    pub base: Asset,
    /// The token that it is priced in.
    pub quote: Asset,
    /// The most base tokens in one deal.
    pub max_size: Amount,
    /// The lowest price for one base token. A sale needs one.
    pub min_price: Option<Amount>,
    /// The highest price for one base token. A purchase needs one.
    pub max_price: Option<Amount>,
    /// The most base tokens in all deals together.
    pub total: Amount,
    /// When it ends.
    pub expires_at: Timestamp,
}

impl Bounds {
    /// Refuses bounds that are open on the side that loses money, or that cover nothing.
    pub fn check(&self, now: Timestamp) -> Result<(), ToolError> {
        let problem = match (self.side, &self.min_price, &self.max_price) {
            (Side::Sell, None, _) => "A standing approval to sell needs a lowest price.",
            (Side::Buy, _, None) => "A standing approval to buy needs a highest price.",
            (_, Some(min), Some(max)) if min.value() > max.value() => {
                "The lowest price is above the highest."
            }
            _ if self.max_size.value() > self.total.value() => {
                "The size of one deal is above the total."
            }
            _ if self.expires_at <= now => "The expiry has passed.",
            _ => return Ok(()),
        };
        Err(ToolError::validation(problem))
    }

    /// The size of `exchange` in base tokens, if its pair, side, size and price are within bounds.
    /// A request that names no price binds nobody, so any band admits it.
    fn size_of<'a>(&self, exchange: &'a Exchange) -> Option<&'a Amount> {
        let ((base, size), (quote, cost)) = match self.side {
            Side::Sell => (&exchange.give, &exchange.get),
            Side::Buy => (&exchange.get, &exchange.give),
        };
        let size = size.as_ref().filter(|size| size.value() <= self.max_size.value())?;
        let cost_at = |price: &Amount| price.value().saturating_mul(size.value());
        let is_in_band = cost.as_ref().map(Amount::value).is_none_or(|cost| {
            self.min_price.as_ref().is_none_or(|min| cost >= cost_at(min))
                && self.max_price.as_ref().is_none_or(|max| cost <= cost_at(max))
        });
        (self.base.includes(base) && self.quote.includes(quote) && is_in_band).then_some(size)
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { caller, base, quote, max_size, total, expires_at, .. } = self;
        let stake = if self.is_rehearsal { "PAPER, no real funds" } else { "MAINNET, real funds" };
        let verb = if self.side == Side::Sell { "sell" } else { "buy" };
        let band = match (&self.min_price, &self.max_price) {
            (Some(min), Some(max)) => format!("from {min} to {max}"),
            (Some(min), None) => format!("at least {min}"),
            (None, Some(max)) => format!("at most {max}"),
            (None, None) => "any number of".to_owned(),
        };
        let token = &base.token;
        writeln!(formatter, "{stake}. {caller} may {verb} {base} for {quote} without asking.")?;
        writeln!(
            formatter,
            "Size: at most {max_size} {token} a deal, and {total} {token} in all."
        )?;
        writeln!(formatter, "Price: {band} {} per {token}.", quote.token)?;
        write!(formatter, "Until: {expires_at:.0}. A quote made by then binds until its own end.")
    }
}

/// A standing approval that a person has given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StandingApproval {
    /// What withdraws it, and what the writes made under it have as their `approval_id`.
    pub id: String,
    /// The deals that it covers.
    pub bounds: Bounds,
    /// How much of its total is used. It is counted whenever the approval is read.
    #[serde(skip)]
    pub used: Decimal,
}

impl Journal {
    /// Records a person's standing approval. No tool may call this.
    pub async fn give_standing(&self, bounds: Bounds) -> Result<StandingApproval, ToolError> {
        let now = self.now();
        bounds.check(now)?;
        let id = format!("s-{}", random::hex::<6>()?);
        let given = StandingApproval { id, bounds, used: Decimal::ZERO };
        self.transact(Durability::PowerCut, move |tx| {
            let mut all = in_force(tx, now)?;
            all.push(given.clone());
            notes::save(tx, NOTE, &all)?;
            log(tx, &given, "Given", now)?;
            Ok(given)
        })
        .await
    }

    /// Ends a standing approval. The deals already made under it stand.
    pub async fn withdraw_standing(&self, id: &str) -> Result<StandingApproval, ToolError> {
        let id = id.trim().to_owned();
        let now = self.now();
        self.transact(Durability::PowerCut, move |tx| {
            let mut all = in_force(tx, now)?;
            let Some(index) = all.iter().position(|standing| standing.id == id) else {
                return Err(missing("No standing approval in force has the id", &id));
            };
            let withdrawn = all.remove(index);
            notes::save(tx, NOTE, &all)?;
            log(tx, &withdrawn, "Withdrawn", now)?;
            Ok(withdrawn)
        })
        .await
    }

    /// The standing approvals that are neither withdrawn nor expired, oldest first.
    pub async fn standing_approvals(&self) -> Result<Vec<StandingApproval>, ToolError> {
        let now = self.now();
        self.transact(Durability::Crash, move |tx| in_force(tx, now)).await
    }
}

pub(crate) fn in_force(
    tx: &mut dyn Transaction,
    now: Timestamp,
) -> Result<Vec<StandingApproval>, ToolError> {
    let mut all: Vec<StandingApproval> = notes::read(tx, NOTE)?.unwrap_or_default();
    all.retain(|standing| now < standing.bounds.expires_at);
    if !all.is_empty() {
        usage::age(tx, now)?;
    }
    for standing in &mut all {
        standing.used = TotalKey::standing(&standing.id).read(tx)?.to_decimal();
    }
    Ok(all)
}

/// Leaves a row that says what a person did with a standing approval.
fn log(
    tx: &mut dyn Transaction,
    standing: &StandingApproval,
    event: &str,
    now: Timestamp,
) -> Result<(), ToolError> {
    let Bounds { service, caller, is_rehearsal, .. } = &standing.bounds;
    let scope = Scope::new(service, [if *is_rehearsal { "paper" } else { "any account" }]);
    tx.save_record(&Record {
        arguments: [("id".to_owned(), standing.id.clone().into())].into_iter().collect(),
        summary: Some(standing.bounds.to_string()),
        result: Some(Output::Markdown(format!("{event}."))),
        ..Record::new(caller, scope, "standing_approval", now)?
    })
}

/// Whether a standing approval lets a deal through.
pub(crate) enum Coverage {
    /// The one with this id does, and the deal takes `size` of its total.
    Covered { id: String, size: Amount },
    /// One would, if its total had room.
    Full,
    /// The deal is outside the bounds of all.
    Outside,
}

/// Looks for a standing approval that covers `exchange`, which `record` would make.
pub(crate) fn coverage(
    tx: &mut dyn Transaction,
    record: &Record,
    exchange: &Exchange,
    now: Timestamp,
) -> Result<Coverage, ToolError> {
    let mut coverage = Coverage::Outside;
    // A deal that holds nothing would never use the total up.
    let Some(deal) = record.deal_key() else { return Ok(coverage) };
    for StandingApproval { id, bounds, .. } in in_force(tx, now)? {
        let is_theirs = bounds.service == record.scope.service
            && bounds.caller == record.caller
            && bounds.is_rehearsal == record.is_rehearsal;
        let Some(size) = bounds.size_of(exchange).filter(|_| is_theirs) else { continue };
        let key = TotalKey::standing(&id);
        let used = usage::total_with(tx, &key, &record.scope, deal, size.value())?;
        if !used.exceeds(bounds.total.value()) {
            return Ok(Coverage::Covered { id, size: size.clone() });
        }
        coverage = Coverage::Full;
    }
    Ok(coverage)
}
