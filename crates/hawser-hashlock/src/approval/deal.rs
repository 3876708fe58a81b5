//! Describes a deal to the guard, and so to the person who approves it.

use hawser_core::guard::Deal;
use hawser_core::journal::{Asset, Exchange};
use serde_json::{Value, json};

use crate::model::chain::Network;
use crate::model::deal::{Funds, Terms};
use crate::session::WriteSession;

impl WriteSession {
    /// Whether approval or limits apply. They do unless the deal is proven to be on testnets, and
    /// on paper only where the configuration asks for them.
    pub(crate) fn is_real(&self, terms: &Terms) -> bool {
        let settings = self.settings();
        let is_on_testnets = terms.give.is_test() && terms.get.is_test();
        match settings.network() {
            Network::Main => !(self.is_graphql() && is_on_testnets),
            Network::Test => false,
            Network::Paper => {
                (settings.paper.approvals || settings.paper.limits) && !is_on_testnets
            }
        }
    }

    /// The deal for the guard, which no standing approval covers. `request` is the RFQ it belongs
    /// to, and `details` is whatever else an approval must be tied to.
    pub(crate) fn deal(
        &self,
        action: &str,
        terms: &Terms,
        request: Option<&str>,
        details: Value,
    ) -> Deal {
        self.deal_with_facts(action, terms, request, details, Vec::new())
    }

    /// As [`Self::deal`], with lines to show below what is given and got.
    pub(crate) fn deal_with_facts(
        &self,
        action: &str,
        terms: &Terms,
        request: Option<&str>,
        details: Value,
        facts: Vec<String>,
    ) -> Deal {
        let settings = self.settings();
        let is_real = self.is_real(terms);
        let is_rehearsal = settings.network() == Network::Paper;
        let side = |verb: &str, funds: &Funds| {
            let network = match &funds.chain {
                None => " (chain not known here, so taken for mainnet)",
                Some(_) if is_real && !is_rehearsal && !funds.is_test() => " (mainnet)",
                Some(_) => "",
            };
            let open =
                if funds.amount.is_none() { ", in an amount that a quote will set" } else { "" };
            format!("You {verb}: {funds}{network}{open}.")
        };
        let stake = match (is_real, is_rehearsal) {
            (true, false) => "MAINNET, real funds",
            (true, true) => "PAPER, no real funds",
            (false, _) => "No real funds",
        };
        let mut lines =
            vec![format!("{stake}. {action}"), side("give", &terms.give), side("get", &terms.get)];
        lines.extend(facts);
        lines.extend([terms.describe_fee(self.venue()), terms.describe_deadlines(self.venue())]);
        let given = Some(terms.give.token.to_uppercase()).filter(|_| !terms.give.is_test());
        if is_real && given.as_ref().is_some_and(|token| !settings.limits.contains_key(token)) {
            lines.push(format!(
                "No limit: you have set none for {}, which you give.",
                terms.give.token
            ));
        }
        Deal {
            summary: lines.join("\n"),
            terms: json!([terms, request, details]),
            is_real,
            is_rehearsal,
            is_preapproved: is_rehearsal && !settings.paper.approvals,
            hold: Some(terms.hold(request)),
            limits: settings.limits.clone(),
            token_to_limit: given.filter(|_| settings.policy.requires_limit),
            ..Deal::default()
        }
    }
}

impl Terms {
    /// The terms in the form that a standing approval is compared with. None covers a deal unless
    /// both chains are known mainnets: a token on a testnet is worth nothing at any price.
    pub(crate) fn exchange(&self) -> Option<Exchange> {
        let side = |funds: &Funds| {
            let chain = funds.known_chain().filter(|chain| !chain.is_test())?;
            let asset = Asset { token: funds.token.clone(), chain: Some(chain.name.to_owned()) };
            Some((asset, funds.amount.clone()))
        };
        Some(Exchange { give: side(&self.give)?, get: side(&self.get)? })
    }
}
