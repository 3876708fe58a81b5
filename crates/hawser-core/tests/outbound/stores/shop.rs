//! A service with one tool, which makes the deal that the test describes.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};

use hawser_core::guard::{ApprovalMode, Deal, Guard, Limit};
use hawser_core::journal::{Asset, Exchange, Filter, Hold, Journal, Scope};
use hawser_core::{
    About, Amount, Call, CallError, Catalogue, Effect, ErrorCode, Naming, Output, Reach, Selection,
    Service, ToolError,
};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::Place;

pub(super) const HOUR: i64 = 3600;

pub(super) fn amount(value: impl ToString) -> Amount {
    value.to_string().try_into().unwrap()
}

pub(super) fn asset(token: &str) -> Asset {
    Asset { token: token.into(), chain: Some("ethereum".into()) }
}

pub(super) fn scope() -> Scope {
    Scope::new("shop", ["here"])
}

/// A sale of `size` ETH at `price` USD each, under a daily limit of 5 ETH.
pub(super) fn sale(name: &str, size: u32, price: u32) -> Deal {
    Deal {
        summary: format!("Sell {size} ETH."),
        is_real: true,
        hold: Some(Hold {
            deal: Some(name.into()),
            amounts: [("ETH".into(), Some(amount(size)))].into(),
            is_released: false,
        }),
        exchange: Some(Exchange {
            give: (asset("ETH"), Some(amount(size))),
            get: (asset("USD"), Some(amount(size * price))),
        }),
        limits: [("ETH".into(), Limit { per_trade: None, per_day: Some(5.into()) })].into(),
        ..Deal::default()
    }
}

/// One call of the shop's tool.
#[derive(Default)]
pub(super) struct Order {
    pub(super) deal: Deal,
    pub(super) request_id: Option<&'static str>,
    /// How the backend fails once the deal is sent.
    pub(super) failure: Option<ErrorCode>,
    pub(super) call: Call,
}

impl From<Deal> for Order {
    fn from(deal: Deal) -> Self {
        Self { deal, ..Self::default() }
    }
}

pub(super) struct Shop {
    pub(super) journal: Journal,
    pub(super) guard: Guard,
    elapsed: Arc<AtomicI64>,
    sent: Arc<AtomicUsize>,
}

impl Shop {
    pub(super) fn new(place: &Place, approval: ApprovalMode) -> Self {
        let start = Timestamp::now();
        let elapsed = Arc::<AtomicI64>::default();
        let seconds = elapsed.clone();
        let clock = move || start + SignedDuration::from_secs(seconds.load(Ordering::SeqCst));
        let journal = place.server().with_clock(clock);
        let guard = Guard::new(place.home.path(), approval).with_journal(journal.clone());
        Self { journal, guard, elapsed, sent: Arc::default() }
    }

    pub(super) fn advance(&self, seconds: i64) {
        self.elapsed.fetch_add(seconds, Ordering::SeqCst);
    }

    pub(super) fn after(&self, seconds: i64) -> Timestamp {
        self.journal.now() + SignedDuration::from_secs(seconds)
    }

    pub(super) fn sent(&self) -> usize {
        self.sent.load(Ordering::SeqCst)
    }

    pub(super) async fn place(&self, order: impl Into<Order>) -> Result<(), ToolError> {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[expect(dead_code)]
        struct Input {
            what: String,
            client_request_id: Option<String>,
        }
        let Order { deal, request_id, failure, call } = order.into();
        let arguments = json!({"what": deal.summary, "client_request_id": request_id});
        let about = About {
            name: "sell",
            toolset: "all",
            effect: Effect::CommitsFunds,
            reach: Reach::NONE,
            idempotent: false,
            description: "",
        };
        let (guard, sent) = (self.guard.clone(), self.sent.clone());
        let tool = hawser_testkit::tool(about, move |_: Input, call| {
            let (guard, sent, deal) = (guard.clone(), sent.clone(), deal.clone());
            async move {
                let write = guard.write(&call, scope(), async |attempt| {
                    attempt.committing(deal, json!(null)).await?;
                    sent.fetch_add(1, Ordering::SeqCst);
                    match failure {
                        Some(code) => Err(ToolError::new(code, "The backend failed.")),
                        None => Ok(Output::Markdown("Sold.".into())),
                    }
                });
                write.await
            }
        });
        let service = Service { name: "shop", instructions: "", tools: vec![tool] };
        let catalogue = Catalogue::new(vec![service], Naming::Bare, &Selection::default()).unwrap();
        match catalogue.call("sell", arguments, call).await {
            Ok(_) => Ok(()),
            Err(CallError::Failed(error)) => Err(error),
            Err(other) => panic!("{other}"),
        }
    }

    pub(super) async fn refused(&self, order: impl Into<Order>, code: ErrorCode) -> ToolError {
        let error = self.place(order).await.unwrap_err();
        assert_eq!(error.code, code, "{error}");
        error
    }

    /// The id of the approval that the order waits for.
    pub(super) async fn waits(&self, order: impl Into<Order>) -> String {
        let error = self.refused(order, ErrorCode::ApprovalRequired).await;
        error.details["approval_id"].as_str().unwrap().to_owned()
    }

    pub(super) async fn approve(&self, order: impl Into<Order>) {
        self.journal.decide(&self.waits(order).await, true).await.unwrap();
    }

    /// The outcomes in the log, oldest first.
    pub(super) async fn outcomes(&self) -> Vec<&'static str> {
        let log = self.journal.log(Filter::default()).await.unwrap();
        log.iter().rev().map(|record| record.outcome.name()).collect()
    }
}
