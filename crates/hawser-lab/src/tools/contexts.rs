//! What a lab tool can ask for as its first parameter.
//!
//! | Context | Gives | For tools that |
//! |---|---|---|
//! | [`NetworkHandle`], [`NetworkReader`] | One network, under the executor | Change or read it. Nearly all do |
//! | [`Urgent`], [`UrgentReader`] | One network, without waiting for it | Must answer while daemons start |
//! | [`LabHandle`], [`LabReader`] | Every network | Add, remove or list networks |
//! | [`NoLab`] | Nothing | Need no lab, and so start none |
//! | [`ProgramsIfAsked`] | The lab's programs, for `checkInstalled` | Otherwise need no lab |

use std::ops::Deref;
use std::sync::Arc;

use hawser_core::{
    Access, Call, Context, Handler, JsonObject, NoArguments, Output, Request, ToolError,
};
use hawser_nodes::launcher::Programs;
use hawser_nodes::spec::NetworkSpec;
use schemars::JsonSchema;
use serde::Deserialize;

use super::node_keys;
use crate::executor::{NetworkHandle, execute};
use crate::lab::Lab;
use crate::network::SavedNetwork;
use crate::operations::supervisor;
use crate::process::LabClient;

/// Where the tools do their work.
#[derive(Clone)]
pub enum Backend {
    /// In the lab process that all clients of a home share.
    Process(Arc<LabClient>),
    /// In this process.
    Here(Arc<Lab>),
}

impl Backend {
    /// Replaces nodes' keys with their names. A call to the lab process gets that done there.
    async fn name_nodes(&self, arguments: &mut JsonObject, call: &Call) -> Result<(), ToolError> {
        match self {
            Self::Process(_) => Ok(()),
            Self::Here(lab) => node_keys::replace_with_names(lab, arguments, call).await,
        }
    }

    /// Passes `request` to the lab process, or has `here` answer it if the lab is in this one.
    async fn serve<A, Answering>(
        &self,
        request: Request<A>,
        here: impl FnOnce(Arc<Lab>, A, Call) -> Answering,
    ) -> Result<Output, ToolError>
    where
        Answering: Future<Output = Result<Output, ToolError>>,
    {
        let Request { about, shared, arguments, call } = request;
        match self {
            Self::Process(client) => client.call(about, arguments, call).await,
            Self::Here(lab) => here(lab.clone(), shared, call).await,
        }
    }
}

/// A context of the lab's.
pub(super) trait LabContext: Context<Service = Backend> {
    /// Whether its tools can touch only the network that `networkId` names.
    const IS_ONE_NETWORK: bool;
}

/// The argument that names a network.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InNetwork {
    // Not described: the name says it all, and nearly every tool would repeat it.
    pub(super) network_id: u32,
}

/// Runs `work` on a network, once none of its daemons is starting or stopping.
pub(super) async fn execute_when_steady<T, Work>(
    network: Arc<SavedNetwork>,
    call: Call,
    work: impl FnOnce(NetworkHandle) -> Work + Send + 'static,
) -> Result<T, ToolError>
where
    T: Send + 'static,
    Work: Future<Output = Result<T, ToolError>> + Send + 'static,
{
    execute(network, call, |network| async move {
        if NetworkSpec::needs_drivers(&network.spec()) {
            drop(supervisor::lock_lifecycle(&network).await?);
        }
        work(network).await
    })
    .await
}

/// A network for a tool that only reads it.
pub(super) struct NetworkReader(NetworkHandle);

impl Deref for NetworkReader {
    type Target = NetworkHandle;

    fn deref(&self) -> &NetworkHandle {
        &self.0
    }
}

/// A network that may be busy starting its daemons. The tool decides whether to wait.
pub(super) struct Urgent {
    pub(super) network: Arc<SavedNetwork>,
    pub(super) call: Call,
}

/// As [`Urgent`], for a tool that only reads.
pub(super) struct UrgentReader {
    pub(super) lab: Arc<Lab>,
    pub(super) network: Arc<SavedNetwork>,
    pub(super) call: Call,
}

/// The lab, for a tool that adds or removes networks.
pub(super) struct LabHandle {
    pub(super) lab: Arc<Lab>,
    pub(super) call: Call,
}

/// The lab, for a tool that lists networks.
pub(super) struct LabReader(pub(super) Arc<Lab>);

/// For a tool that answers in the caller's own process.
pub(super) struct NoLab;

/// The programs that the lab finds, if the caller has asked about those. Any other call is answered
/// in the caller's own process, whose `PATH` may differ from the lab's.
pub(super) struct ProgramsIfAsked(pub(super) Option<Programs>);

/// The argument that asks about the lab's programs.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CheckInstalled {
    /// Also say what this machine can run.
    #[serde(default)]
    check_installed: bool,
}

/// Implements [`Context`] for a context that needs the lab. `$here` serves a call in the lab's
/// own process.
macro_rules! lab_context {
    ($context:ty, $arguments:ty, $access:ident, one_network: $is_one:literal, $here:expr) => {
        impl Context for $context {
            type Service = Backend;
            type Arguments = $arguments;
            const ACCESS: Access = Access::$access;

            fn normalize(
                backend: &Backend,
                arguments: &mut JsonObject,
                call: &Call,
            ) -> impl Future<Output = Result<(), ToolError>> + Send {
                backend.name_nodes(arguments, call)
            }

            async fn serve(
                backend: Arc<Backend>,
                request: Request<$arguments>,
                handler: Handler<Self>,
            ) -> Result<Output, ToolError> {
                let here: fn(Arc<Lab>, $arguments, Call, Handler<Self>) -> _ = $here;
                backend.serve(request, |lab, shared, call| here(lab, shared, call, handler)).await
            }
        }

        impl LabContext for $context {
            const IS_ONE_NETWORK: bool = $is_one;
        }
    };
}

lab_context!(NetworkHandle, InNetwork, Write, one_network: true, |lab, at, call, handler| async move {
    execute_when_steady(lab.network(at.network_id)?, call, |network| handler.run(network)).await
});

lab_context!(NetworkReader, InNetwork, Read, one_network: true, |lab, at, call, handler| async move {
    let read = |network| handler.run(NetworkReader(network));
    execute_when_steady(lab.network(at.network_id)?, call, read).await
});

lab_context!(Urgent, InNetwork, Write, one_network: true, |lab, at, call, handler| async move {
    handler.run(Urgent { network: lab.network(at.network_id)?, call }).await
});

lab_context!(UrgentReader, InNetwork, Read, one_network: true, |lab, at, call, handler| async move {
    handler.run(UrgentReader { network: lab.network(at.network_id)?, lab, call }).await
});

lab_context!(LabHandle, NoArguments, Write, one_network: false, |lab, _, call, handler| {
    handler.run(LabHandle { lab, call })
});

lab_context!(LabReader, NoArguments, Read, one_network: false, |lab, _, _, handler| {
    handler.run(LabReader(lab))
});

impl Context for NoLab {
    type Service = Backend;
    type Arguments = NoArguments;
    const ACCESS: Access = Access::Read;

    async fn serve(
        _: Arc<Backend>,
        _: Request<NoArguments>,
        handler: Handler<Self>,
    ) -> Result<Output, ToolError> {
        handler.run(Self).await
    }
}

impl LabContext for NoLab {
    const IS_ONE_NETWORK: bool = false;
}

impl Context for ProgramsIfAsked {
    type Service = Backend;
    type Arguments = CheckInstalled;
    const ACCESS: Access = Access::Read;

    async fn serve(
        backend: Arc<Backend>,
        request: Request<CheckInstalled>,
        handler: Handler<Self>,
    ) -> Result<Output, ToolError> {
        if !request.shared.check_installed {
            return handler.run(Self(None)).await;
        }
        backend.serve(request, |lab, _, _| handler.run(Self(Some(lab.programs.clone())))).await
    }
}

impl LabContext for ProgramsIfAsked {
    const IS_ONE_NETWORK: bool = false;
}
