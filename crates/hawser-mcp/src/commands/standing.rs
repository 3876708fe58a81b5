//! `hawser standing`: approvals that a person gives in advance.

use hawser_core::journal::{Asset, Bounds, Side};
use hawser_core::{Amount, ErrorCode, ToolError};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde_json::{Value, json};

use super::Failure;
use super::approvals::{indent, require_terminal, show_standing};
use crate::config::Config;
use crate::{journal_json, terminal};

/// The longest that a standing approval lasts, so that a forgotten one ends.
const MAX_DAYS: i64 = 90;

#[derive(clap::Subcommand)]
pub(super) enum Standing {
    /// Show a standing approval, and give it if you say yes
    Give(Box<Give>),
    /// List the standing approvals in force, and how much of each is used
    List {
        /// Print JSON, with `standing_approvals`
        #[arg(long)]
        json: bool,
    },
    /// End a standing approval. Quotes already made under it still bind
    Withdraw {
        /// Its id, as `hawser standing list` gives it
        id: String,
    },
}

#[derive(clap::Args)]
pub(super) struct Give {
    /// Whether you buy or sell the base token
    #[arg(value_enum, ignore_case = true)]
    side: SideArgument,
    /// BASE/QUOTE, such as ETH/USDC. TOKEN@CHAIN names one chain, as in ETH@base/USDC@base
    #[arg(value_parser = pair)]
    pair: [Asset; 2],
    /// The most base tokens in one deal
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    size: Amount,
    /// The lowest price for one base token. Needed to sell
    #[arg(long, value_name = "PRICE", value_parser = amount)]
    min_price: Option<Amount>,
    /// The highest price for one base token. Needed to buy
    #[arg(long, value_name = "PRICE", value_parser = amount)]
    max_price: Option<Amount>,
    /// The most base tokens in all deals together
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    total: Amount,
    /// When it ends: after a time (8h, 7d), or at a time with its offset
    #[arg(long, value_name = "WHEN", value_parser = expiry)]
    expires: Timestamp,
    /// Whose calls it covers. On stdio and the command line the caller is `local`
    #[arg(long, default_value = "local")]
    caller: String,
    /// Cover deals on the paper market, and no real one
    #[arg(long)]
    paper: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SideArgument {
    Buy,
    Sell,
}

impl Standing {
    pub(super) async fn run(self, config: &Config) -> Result<String, Failure> {
        let journal = config.guard().journal();
        match self {
            Self::Give(give) => give.run(config).await,
            Self::List { json } => {
                let all = journal.standing_approvals().await?;
                Ok(if json {
                    let all: Value = all.iter().map(journal_json::standing).collect();
                    terminal::json(&json!({ "standing_approvals": all }))
                } else if all.is_empty() {
                    "No standing approval is in force.\n".to_owned()
                } else {
                    all.iter().map(show_standing).collect::<Vec<_>>().join("\n")
                })
            }
            // This needs no terminal, since it puts nothing at risk.
            Self::Withdraw { id } => Ok(format!(
                "{}\nWithdrawn.\n",
                show_standing(&journal.withdraw_standing(&id).await?)
            )),
        }
    }
}

impl Give {
    async fn run(self, config: &Config) -> Result<String, Failure> {
        let [base, quote] = self.pair;
        let bounds = Bounds {
            service: "hashlock".to_owned(),
            caller: self.caller,
            is_rehearsal: self.paper,
            side: match self.side {
                SideArgument::Buy => Side::Buy,
                SideArgument::Sell => Side::Sell,
            },
            base,
            quote,
            max_size: self.size,
            min_price: self.min_price,
            max_price: self.max_price,
            total: self.total,
            expires_at: self.expires,
        };
        let journal = config.guard().journal();
        bounds.check(journal.now()).map_err(Failure::usage)?;
        require_terminal("standing give")?;
        terminal::print_to_stderr(&format!("{}\n", indent(bounds.to_string().lines())));
        if terminal::ask_yes_or_no("Approve every such deal?")? != Some(true) {
            let refusal =
                ToolError::new(ErrorCode::ApprovalDenied, "Not given. Nothing has changed.");
            return Err(refusal.hint("Answer yes to give it.").into());
        }
        let id = journal.give_standing(bounds).await?.id;
        Ok(format!(
            "Given as {id}. Your limits still hold. `hawser standing withdraw {id}` ends it.\n"
        ))
    }
}

fn amount(text: &str) -> Result<Amount, String> {
    Amount::try_from(text.to_owned()).map_err(|problem| format!("it {problem}"))
}

fn pair(text: &str) -> Result<[Asset; 2], String> {
    match *text.split('/').collect::<Vec<_>>() {
        [base, quote] => Ok([asset(base)?, asset(quote)?]),
        _ => Err("write it as BASE/QUOTE, such as ETH/USDC".to_owned()),
    }
}

fn asset(text: &str) -> Result<Asset, String> {
    let (token, chain) = text.split_once('@').map_or((text, None), |(it, chain)| (it, Some(chain)));
    let token = token.trim();
    if token.is_empty() || token.contains(|c: char| !c.is_ascii_graphic()) {
        return Err("a token is a symbol such as ETH, or a contract's address".to_owned());
    }
    // Only an address is longer than a symbol can be, and its letter case may matter.
    let token = if token.len() < 20 { token.to_uppercase() } else { token.to_owned() };
    let chain = chain.map(hawser_hashlock::chain_name).transpose()?;
    Ok(Asset { token, chain: chain.map(str::to_owned) })
}

fn expiry(text: &str) -> Result<Timestamp, String> {
    let now = Timestamp::now();
    let after = || {
        let span = text.parse::<Span>().ok()?;
        now.checked_add(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?).ok()
    };
    match text.parse().ok().or_else(after) {
        None => Err("write it as 8h, 7d or 2027-03-04T17:00:00Z".to_owned()),
        Some(end) if end.duration_since(now) > SignedDuration::from_hours(24 * MAX_DAYS) => {
            Err(format!("it must be within {MAX_DAYS} days"))
        }
        Some(end) => Ok(end),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_and_an_expiry_are_read_whole_or_refused() {
        let shown = |text| pair(text).map(|pair| pair.map(|asset| asset.to_string()).join(", "));
        assert_eq!(shown("eth@Base / usdc").unwrap(), "ETH on base, USDC on any chain");
        assert!(shown("ETH@bsae/USDC").unwrap_err().contains("'base'"));
        for unclear in ["ETH", "ETH/", "ETH/USDC/BTC", "ETH@/USDC", "E TH/USDC"] {
            assert!(shown(unclear).is_err(), "{unclear}");
        }
        assert_eq!(expiry("90d").unwrap().duration_since(Timestamp::now()).as_hours(), 2159);
        for unclear in ["8", "91d", "2027-03-04T17:00", "tomorrow"] {
            assert!(expiry(unclear).is_err(), "{unclear}");
        }
    }
}
