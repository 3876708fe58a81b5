//! Describes a deal to the guard, and counts it against the limits.

use std::collections::BTreeSet;

use hawser_core::ErrorCode;
use hawser_core::guard::{Attempt, Deal};
use serde_json::{Value, json};

use crate::model::chain::Network;
use crate::model::deal::{Funds, Terms};
use crate::session::WriteSession;
use crate::{Result, venue};

impl WriteSession {
    /// Whether real funds are at stake. They are, unless the deal is proven to be on testnets.
    pub(crate) fn is_real(&self, terms: &Terms) -> bool {
        let is_proven_test = self.is_graphql() && terms.give.is_test() && terms.get.is_test();
        self.settings().network() == Network::Main && !is_proven_test
    }

    /// The deal for the guard. `request` is the RFQ it belongs to, and `details` is whatever else
    /// an approval must be tied to.
    pub(crate) fn deal(
        &self,
        action: &str,
        terms: &Terms,
        request: Option<&str>,
        details: Value,
    ) -> Deal {
        let is_real = self.is_real(terms);
        let side = |verb: &str, funds: &Funds| {
            let network = match &funds.chain {
                None => " (chain not known here, so taken for mainnet)",
                Some(_) if is_real && !funds.is_test() => " (mainnet)",
                Some(_) => "",
            };
            let open =
                if funds.amount.is_none() { ", in an amount that a quote will set" } else { "" };
            format!("You {verb}: {funds}{network}{open}.")
        };
        let stake = if is_real { "MAINNET, real funds" } else { "No real funds" };
        let lines = [
            format!("{stake}. {action}"),
            side("give", &terms.give),
            side("get", &terms.get),
            terms.describe_fee(self.venue()),
            terms.describe_deadlines(self.venue()),
        ];
        Deal {
            summary: lines.join("\n"),
            terms: json!([terms, request, details]),
            is_real,
            hold: Some(terms.hold(request)),
            limits: self.settings().limits.clone(),
            ..Deal::default()
        }
    }

    /// Has the guard approve and record a deal. If the day's limit refuses it, releases the deals
    /// that have lapsed and tries once more.
    pub(crate) async fn commit(&self, attempt: &Attempt, deal: Deal, memo: Value) -> Result<()> {
        match attempt.committing(deal.clone(), memo.clone()).await {
            Err(error)
                if error.code == ErrorCode::LimitExceeded
                    && error.details.contains_key("per_day") => {}
            outcome => return outcome,
        }
        let held = self.guard.held(&self.call, &self.scope().await?).await?;
        let requests: BTreeSet<_> =
            held.into_iter().filter_map(|record| record.hold?.deal).collect();
        for request in requests {
            self.release_if_lapsed(&request).await?;
        }
        attempt.committing(deal, memo).await
    }

    /// Stops counting the deal on `request` against the limits, if it can no longer cost anything.
    pub(crate) async fn release_if_lapsed(&self, request: &str) -> Result<()> {
        let has_limits = !self.settings().limits.is_empty();
        if has_limits && venue::has_lapsed(self, request).await.unwrap_or(false) {
            self.guard.release(&self.scope().await?, vec![request.to_owned()]).await?;
        }
        Ok(())
    }
}
