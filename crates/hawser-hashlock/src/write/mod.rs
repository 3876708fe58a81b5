//! The one path by which anything is changed at a venue: plan, record, send, make a result.

mod plan;
mod recorded;
mod stored;

use hawser_core::guard::{Attempt, Write};
use hawser_core::{ErrorCode, Format, Json, ToolError};
pub(crate) use plan::{Plan, Planned};
pub(crate) use recorded::Recorded;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use stored::StoredWrite;

use crate::Result;
use crate::api::errors::outcome_unknown;
use crate::session::WriteSession;
use crate::venue::{self, Reply};

/// The arguments that are kept out of the journal. A limit price would tell a reader how far the
/// user would go.
const SECRET_ARGUMENTS: &[&str] = &[
    "preimage",
    "secret",
    "signed",
    "signature",
    "authorization",
    "buyerSignature",
    "limit_price",
];

/// How the guard treats a write.
pub(crate) enum WriteKind {
    /// Calls with equal arguments are the same call.
    Ordinary,
    /// Calls with this normalized form of their arguments are the same call, however they are
    /// spelled. The journal stores its hash, so its form must not change.
    Normalized(Value),
    /// It gets funds back, so no failed lookup may stop it.
    FundsRecovery,
}

/// A write that happened.
pub(crate) struct Sent {
    pub(crate) reply: Reply,
    pub(crate) attempt: Attempt,
    context: Value,
}

impl Sent {
    /// What was given to [`Plan::context`], in this call or in the earlier one that it repeats.
    pub(crate) fn context<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.context).map_err(|cause| {
            ToolError::internal(format!("The journal's record of the write is damaged: {cause}."))
        })
    }
}

impl WriteSession {
    /// Plans a write, sends it through the guard and makes a result of the reply. A repeat is
    /// answered without planning, since the first call may have changed what the checks see.
    pub(crate) async fn write<T, Finished>(
        &self,
        kind: WriteKind,
        plan: impl Future<Output = Result<impl Into<Planned<T>>>>,
        finish: impl FnOnce(Sent) -> Finished,
    ) -> Result<Recorded<T>>
    where
        T: Serialize + JsonSchema,
        Finished: Future<Output = Result<T>>,
    {
        if matches!(kind, WriteKind::FundsRecovery) {
            self.use_reserved_requests();
        }
        let scope = match (self.scope().await, &kind) {
            (Err(_), WriteKind::FundsRecovery) => self.scope_without_lookup(),
            (scope, _) => scope,
        };
        let mut write = Write::from(scope?).hiding(SECRET_ARGUMENTS);
        if let WriteKind::Normalized(arguments) = kind {
            write = write.meaning(arguments);
        }
        let output = self.guard.write(&self.call, write, |attempt| async move {
            let earlier = attempt.earlier().map(|memo| StoredWrite::read(&memo));
            let stored = if let Some(Some(stored)) = earlier {
                stored
            } else {
                let plan = match plan.await?.into() {
                    Planned::Send(plan) => *plan,
                    Planned::Answer(result) => return Json::output(result),
                };
                match earlier {
                    // A secret write is not stored, but the same arguments give it again.
                    Some(_) => plan.stored,
                    None => self.record(&attempt, plan).await?,
                }
            };
            let reply = venue::send(self, &attempt, &stored.write).await?;
            // From here on the write has happened, and no error may say otherwise.
            let result = finish(Sent { reply, attempt, context: stored.context }).await;
            result
                .and_then(Json::output)
                .map_err(|error| outcome_unknown(format!("Hashlock took the call, but: {error}")))
        });
        output.await.map(Recorded::new)
    }

    /// Records a planned write in the journal, once it is approved.
    async fn record(&self, attempt: &Attempt, plan: Plan) -> Result<StoredWrite> {
        let memo = if plan.stored.write.is_secret() { Value::Null } else { json!(plan.stored) };
        let recorded = match plan.deal {
            Some(mut deal) => {
                if let Some(expiry) = plan.expires_at {
                    let time_left = expiry.duration_since(self.now().await?);
                    deal.expires_at = Some(self.real_time_in(time_left));
                }
                self.commit(attempt, deal, memo).await
            }
            None => attempt.sending(memo).await,
        };
        // The approval ends with the offer, and asking anew would then be of no use.
        let is_expiry_the_cause =
            recorded.as_ref().err().is_none_or(|error| error.code == ErrorCode::ApprovalRequired);
        if let Some(expiry) = plan.expires_at.filter(|_| is_expiry_the_cause)
            && self.now().await? >= expiry
        {
            return Err(ToolError::new(
                ErrorCode::RfqExpired,
                "The offer expired before the deal was approved. Nothing was sent.",
            ));
        }
        recorded?;
        if let Some(approved) = plan.approved {
            self.note_approved(attempt, approved).await?;
        }
        Ok(plan.stored)
    }
}
