//! The first parameters of the handlers. A tool's context decides whether it can write.

use std::sync::Arc;

use hawser_core::{Access, Context, Handler, NoArguments, Output, Request};

use crate::session::{Account, TradingSession, WriteSession};
use crate::{Result, VenueKind};

/// A [`WriteSession`] for a tool that takes `client_request_id`.
pub(crate) struct Repeatable(pub(super) WriteSession);

impl Context for TradingSession {
    type Service = Account;
    type Arguments = NoArguments;
    const ACCESS: Access = Access::Read;

    async fn serve(
        account: Arc<Account>,
        request: Request<NoArguments>,
        handler: Handler<Self>,
    ) -> Result<Output> {
        mark_paper_error(&account, handler.run(account.read_session(request.call)).await)
    }
}

impl Context for WriteSession {
    type Service = Account;
    type Arguments = NoArguments;
    const ACCESS: Access = Access::Write;

    async fn serve(
        account: Arc<Account>,
        request: Request<NoArguments>,
        handler: Handler<Self>,
    ) -> Result<Output> {
        let session = account.write_session(request.about.name, request.call);
        mark_paper_error(&account, handler.run(session).await)
    }
}

impl Context for Repeatable {
    type Service = Account;
    type Arguments = NoArguments;
    const ACCESS: Access = Access::Repeatable {
        description: Some(
            "Your name for this write. A repeat with it gets the first result and sends nothing.",
        ),
    };

    async fn serve(
        account: Arc<Account>,
        request: Request<NoArguments>,
        handler: Handler<Self>,
    ) -> Result<Output> {
        let session = account.write_session(request.about.name, request.call);
        mark_paper_error(&account, handler.run(Self(session)).await)
    }
}

/// Makes an error of the paper market say so in its details, as its results do.
fn mark_paper_error(account: &Account, outcome: Result<Output>) -> Result<Output> {
    match account.venue() {
        VenueKind::Paper => outcome.map_err(|error| error.detail("venue", "paper")),
        _ => outcome,
    }
}
