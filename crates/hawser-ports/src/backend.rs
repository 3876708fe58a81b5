//! What a port needs from the node that it belongs to.

use hawser_regtest::Network;
use tokio::sync::watch;

/// A bitcoin node of some network, as its ports see it.
pub trait Backend: Clone + Send + Sync + 'static {
    /// Runs `work` with the network's engine and the name of this node's wallet.
    /// What `work` changes is saved before this returns, so no client hears of a lost change.
    fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Network, &str) -> T + Send + 'static,
    ) -> impl Future<Output = Result<T, Unavailable>> + Send;

    /// The login that JSON-RPC asks for. Without one, every request is refused.
    fn login(&self) -> Option<Login>;

    /// A receiver that is marked whenever the network changes, or `None` if the network is gone.
    fn changes(&self) -> Option<watch::Receiver<()>>;
}

/// A user name and password for HTTP's Basic scheme.
pub struct Login {
    /// The user name.
    pub user: &'static str,
    /// The password.
    pub password: String,
}

/// Why a node did no work, such as that it is stopped. The client is shown the text.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);
