//! The one client of a stdio server. Messages reach it through the SDK's peer.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{ElicitRequest, InitializeRequestParams, ProgressNotificationParam};
use rmcp::{Peer, RoleServer};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::mcp::approval;
use crate::mcp::client::{Client, Context};

pub(super) struct StdioClient {
    /// Cancelled when the input ends or the server stops, since no answer is read after that.
    pub(super) cancel_elicitation: CancellationToken,
}

impl Client for StdioClient {
    fn report<'a>(
        &'a self,
        peer: &'a Peer<RoleServer>,
        progress: ProgressNotificationParam,
    ) -> BoxFuture<'a, ()> {
        peer.notify_progress(progress).map(drop).boxed()
    }

    fn can_ask(&self, context: &Context) -> bool {
        approval::supports_forms(context.client_capabilities())
    }

    fn ask<'a>(
        &'a self,
        peer: &'a Peer<RoleServer>,
        form: ElicitRequest,
    ) -> BoxFuture<'a, Option<Value>> {
        Box::pin(async move {
            let asked = peer.send_request(form.into());
            let result = self.cancel_elicitation.run_until_cancelled(asked).await?;
            serde_json::to_value(result.ok()?).ok()
        })
    }

    fn on_initialize(&self, peer: &Peer<RoleServer>, agreed: InitializeRequestParams) {
        peer.set_peer_info(agreed);
    }
}
