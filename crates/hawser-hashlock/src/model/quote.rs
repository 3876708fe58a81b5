//! A quote of the user's that stands now.

use std::fmt;

use hawser_core::Amount;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::market::Rfq;
use super::money;
use super::text::format_time;
use super::thread::Thread;

/// A quote of the user's that stands now.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LiveQuote {
    /// The request's id.
    rfq_id: String,
    /// The id of the user's thread on it.
    thread_id: String,
    /// What the user would give, such as "7000 USDC on ethereum".
    give: String,
    /// What the user would get.
    get: String,
    /// Quote tokens for one base token, rounded.
    price: Option<Amount>,
    /// Whether the taker can make it a swap without asking again.
    binds: bool,
    /// When it ends. It cannot be withdrawn before. RFC 3339.
    #[schemars(with = "Option<String>")]
    until: Option<Timestamp>,
    /// What to do next.
    next: &'static str,
}

impl LiveQuote {
    /// The offer that the user, as the maker, has on `thread`, if that is open.
    pub(crate) fn new(rfq: &Rfq, thread: &Thread) -> Option<Self> {
        let total = thread.maker_total()?;
        let terms = rfq.terms(&rfq.size, total, false);
        Some(Self {
            rfq_id: rfq.id.clone(),
            thread_id: thread.id.clone(),
            give: terms.give.to_string(),
            get: terms.get.to_string(),
            price: money::unit_price(total, &rfq.size),
            binds: thread.binds_maker(terms.user_initiates()),
            until: thread.expires_at.into_iter().chain(rfq.expires_at).min(),
            next: thread.advice(),
        })
    }
}

impl fmt::Display for LiveQuote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rfq_id, give, get, next, .. } = self;
        let state =
            if self.binds { "It binds you" } else { "It does not bind you yet, and stands" };
        let until = self.until.map_or("the request closes".to_owned(), format_time);
        write!(formatter, "{rfq_id}: give {give}, get {get}. {state} until {until}. {next}")
    }
}
