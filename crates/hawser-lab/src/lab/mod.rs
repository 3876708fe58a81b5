//! The networks of one home, each in a numbered folder under `networks/`.

mod auto_mine;
mod events;
mod network;
mod sequel;
mod snapshots;
mod state;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::join_all;
use hawser_core::{Call, ErrorCode, ToolError, environment, suggest};
use hawser_regtest::{Change, Records};
use tempfile::TempDir;

pub(crate) use self::events::Changes;
use self::network::LoadState;
pub(crate) use self::network::{NetworkTxn, SavedNetwork, restore};
pub(crate) use self::state::{CONFIRMATIONS, ProgressTracker, State, cancelled, only_for_ldk};
use crate::daemons::{self, Programs};
use crate::store::{Store, Unreadable, puts};
use hawser_nodes::spec::{NetworkSpec, NodeSpec};

/// Marks a folder on its way in or out. One that a crash left behind is removed.
const SCRATCH_PREFIX: &str = ".scratch-";

/// A file in the folder of a scenario's network, for as long as its steps run.
const TEMPORARY_MARK: &str = "temporary";

type Networks = BTreeMap<u32, Arc<SavedNetwork>>;

/// The networks of one home. Only one `Lab` may have a home open.
pub struct Lab {
    folder: PathBuf,
    networks: Mutex<Networks>,
    pub(crate) programs: Programs,
}

impl Lab {
    /// Finds the networks in `home` and resumes their auto-mining, ports and daemons, on the current runtime.
    /// One whose file cannot be read is kept, and reports that.
    pub fn open(home: &Path) -> Result<Arc<Self>, ToolError> {
        Self::with_programs(home, Programs::default())
    }

    /// Opens a lab that can also run daemons.
    pub fn with_programs(home: &Path, programs: Programs) -> Result<Arc<Self>, ToolError> {
        let folder = home.join("networks");
        let failed = |cause| ToolError::file(&folder, cause);
        environment::create_private_folder(&folder).map_err(failed)?;
        let entries = fs::read_dir(&folder).map_err(failed)?.flatten();
        let is_left_over = |entry: &fs::DirEntry| {
            entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX)
                || entry.path().join(TEMPORARY_MARK).exists()
        };
        for entry in entries.filter(is_left_over) {
            fs::remove_dir_all(entry.path()).ok();
        }
        let lab = Self { folder, networks: Mutex::default(), programs };
        drop(lab.rescanned());
        Ok(Arc::new(lab))
    }

    /// In order of their ids.
    pub(crate) fn all(&self) -> Vec<Arc<SavedNetwork>> {
        self.rescanned().values().cloned().collect()
    }

    /// Whether `path` is among the files that the lab keeps.
    pub(crate) fn owns(&self, path: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().ok();
        let (parent, own) = (path.parent().and_then(real), real(&self.folder));
        parent.zip(own).is_some_and(|(parent, own)| parent.starts_with(own))
    }

    pub(crate) fn network(&self, id: u32) -> Result<Arc<SavedNetwork>, ToolError> {
        if let Some(network) = self.networks().get(&id) {
            return Ok(network.clone());
        }
        let networks = self.rescanned();
        networks.get(&id).cloned().ok_or_else(|| {
            let label = |network: &Arc<SavedNetwork>| {
                let name = network.peek(|spec| suggest::excerpt(&spec.name));
                format!("{} ({})", network.id, name.as_deref().unwrap_or("unreadable"))
            };
            let known = suggest::list(&networks.values().map(label).collect::<Vec<_>>());
            ToolError::new(ErrorCode::NotFound, format!("Unknown network {id}. Known: {known}."))
                .hint("Use an id from list_networks, or make a network with create_network.")
        })
    }

    /// Whether a network does something that would end with the lab.
    pub(crate) fn has_work_between_calls(&self) -> bool {
        self.networks().values().any(|network| {
            network.peek(NetworkSpec::auto_mine_period).flatten().is_some()
                || network.peek(|spec| spec.daemons().any(NodeSpec::is_up)) == Some(true)
                || network.servers.are_in_use()
        })
    }

    /// Saves a new network under the next id. It appears whole or not at all. This blocks.
    pub(crate) fn add(
        &self,
        spec: NetworkSpec,
        records: Vec<Change>,
    ) -> Result<Arc<SavedNetwork>, ToolError> {
        self.add_with_files(spec, records, |_| Ok(()))
    }

    /// As [`add`](Self::add), once `furnish` has put files in its folder.
    pub(crate) fn add_with_files(
        &self,
        spec: NetworkSpec,
        mut records: Vec<Change>,
        furnish: impl FnOnce(&Path) -> Result<(), ToolError>,
    ) -> Result<Arc<SavedNetwork>, ToolError> {
        records.push(state::spec_record(&spec));
        let scratch = self.scratch()?;
        let draft = scratch.path().join("network");
        environment::create_private_folder(&draft)
            .map_err(|cause| ToolError::file(&draft, cause))?;
        furnish(&draft)?;
        Store::create(&draft, records)?;
        let mut networks = self.rescanned();
        let id = networks.last_key_value().map_or(1, |(id, _)| id.saturating_add(1));
        let folder = self.folder.join(id.to_string());
        fs::rename(&draft, &folder).map_err(|cause| ToolError::file(&folder, cause))?;
        Ok(admit(&mut networks, SavedNetwork::new(id, folder, Ok(spec), self.programs.clone())))
    }

    /// Saves a network that was built in memory, and keeps it there. This blocks.
    pub(crate) fn add_running(&self, mut state: State) -> Result<Arc<SavedNetwork>, ToolError> {
        let network = self.add(state.spec.clone(), state.take_changes())?;
        network.adopt(state);
        Ok(network)
    }

    /// Saves `records` as a new network, once `adjust` has had its spec. This blocks.
    pub(crate) fn add_copy(
        &self,
        records: Records,
        adjust: impl FnOnce(&mut NetworkSpec),
    ) -> Result<Arc<SavedNetwork>, ToolError> {
        let mut spec = state::read_spec(&records).map_err(state::unusable_copy)?;
        spec.take_ports_from(None);
        adjust(&mut spec);
        spec.check_labels()?;
        self.add(spec, puts(records).collect())
    }

    /// Removes a network with all its files, even damaged ones, but not those of a newer Hawser.
    pub(crate) async fn delete(
        self: Arc<Self>,
        network: Arc<SavedNetwork>,
        call: &Call,
    ) -> Result<(), ToolError> {
        let halted = daemons::halt(&network, call).await?;
        // With its daemons stopped, it is too late to say that nothing changed.
        let call = if halted.is_some() { &Call::default() } else { call };
        let mut load_state = network.lock(call).await?;
        blocking(move || {
            if matches!(std::mem::replace(&mut *load_state, LoadState::OnDisk), LoadState::OnDisk)
                && let Err(newer @ Unreadable::Newer(_)) = Store::open(&network.folder)
            {
                return Err(newer.report(&network.folder));
            }
            let scratch = self.scratch()?;
            let mut networks = self.networks();
            match fs::rename(&network.folder, scratch.path().join("network")) {
                Err(cause) if network.folder.exists() => {
                    Err(ToolError::file(&network.folder, cause))
                }
                _ => {
                    *load_state = LoadState::Gone;
                    network.servers.close();
                    networks.remove(&network.id);
                    Ok(())
                }
            }
        })
        .await
    }

    /// Ends the starts under way, whose calls would otherwise hold up [`close`](Self::close).
    pub(crate) fn give_up_starts(&self) {
        self.networks().values().for_each(|network| network.daemons.give_up_starts());
    }

    /// Stops the daemons, waits for the calls under way, and closes every file.
    pub async fn close(&self) {
        let networks: Vec<_> = self.networks().values().cloned().collect();
        join_all(networks.iter().map(daemons::suspend)).await;
        for network in &networks {
            if let Ok(mut load_state) = network.lock(&Call::default()).await {
                *load_state = LoadState::Gone;
                network.servers.close();
            }
        }
    }

    fn scratch(&self) -> Result<TempDir, ToolError> {
        TempDir::with_prefix_in(SCRATCH_PREFIX, &self.folder)
            .map_err(|cause| ToolError::file(&self.folder, cause))
    }

    /// The networks, with any whose folder has appeared since the last look.
    fn rescanned(&self) -> MutexGuard<'_, Networks> {
        let mut networks = self.networks();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let id = name.parse().ok().filter(|id: &u32| id.to_string() == name);
            if let Some(id) = id.filter(|id| !networks.contains_key(id)) {
                admit(
                    &mut networks,
                    SavedNetwork::discover(id, entry.path(), self.programs.clone()),
                );
            }
        }
        networks
    }

    fn networks(&self) -> MutexGuard<'_, Networks> {
        self.networks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn admit(networks: &mut Networks, network: SavedNetwork) -> Arc<SavedNetwork> {
    let network = Arc::new(network);
    auto_mine::follow(&network);
    network.peek(|spec| network.servers.follow(&network, spec, Vec::new()));
    daemons::resume(&network);
    networks.insert(network.id, network.clone());
    network
}

/// Runs `work` on a thread where it may take its time.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|failure| {
        Err(match failure.try_into_panic() {
            Ok(payload) => ToolError::from_panic(&*payload),
            Err(_) => state::cancelled(),
        })
    })
}
