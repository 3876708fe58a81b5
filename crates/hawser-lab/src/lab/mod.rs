//! The networks of one home, each in a numbered folder under `networks/`.

mod app_node;
mod auto_mine;
mod changes;
mod drivers;
mod forks;
mod ids;
mod periodic;
mod steady_traffic;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use hawser_core::{Call, ErrorCode, ToolError, environment, suggest};
use hawser_nodes::launcher::Programs;
use hawser_nodes::spec::{NetworkSpec, NodeSpec, SteadyTraffic};
use hawser_regtest::Change;
use parking_lot::{Mutex, MutexGuard};
use tempfile::TempDir;

use self::auto_mine::AutoMine;
pub(crate) use self::changes::Changes;
pub use self::drivers::Drivers;
use self::ids::RetiredIds;
use crate::blocking::blocking;
use crate::errors::file_error;
use crate::network::{
    LoadState, SCRATCH_PREFIX, SavedNetwork, State, TEMPORARY_MARK, drafts, spec_record,
};
use crate::operations::supervisor;
use crate::picture::PositionCache;
use crate::store::{Store, Unreadable};

type Networks = BTreeMap<u32, Arc<SavedNetwork>>;

/// The networks of one home. Only one `Lab` may have a home open.
pub struct Lab {
    folder: PathBuf,
    networks: Mutex<Networks>,
    retired_ids: RetiredIds,
    /// Where each network's nodes were last drawn, by its id.
    positions: Mutex<HashMap<u32, Arc<PositionCache>>>,
    pub(crate) programs: Programs,
}

impl Lab {
    /// Finds the networks in `home` and resumes their auto-mining, ports and daemons, on the
    /// current runtime. One whose file cannot be read is kept, and reports that.
    pub fn open(home: &Path) -> Result<Arc<Self>, ToolError> {
        Self::with_programs(home, Programs::default())
    }

    /// Opens a lab that can also run daemons.
    pub fn with_programs(home: &Path, programs: Programs) -> Result<Arc<Self>, ToolError> {
        let folder = home.join("networks");
        let failed = |cause| file_error(&folder, cause);
        environment::create_private_folder(&folder).map_err(failed)?;
        let entries = fs::read_dir(&folder).map_err(failed)?.flatten();
        let is_left_over = |entry: &fs::DirEntry| {
            entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX)
                || entry.path().join(TEMPORARY_MARK).exists()
        };
        let retired_ids = RetiredIds::new(home);
        for entry in entries {
            if !is_left_over(&entry) {
                drafts::remove_drafts(&entry.path());
                continue;
            }
            let id = id_of(&entry.file_name().to_string_lossy());
            if id.is_none_or(|id| retired_ids.retire(id).is_ok()) {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
        let networks = Mutex::default();
        let lab = Self { folder, networks, retired_ids, positions: Mutex::default(), programs };
        drop(lab.rescanned());
        Ok(Arc::new(lab))
    }

    /// Every network, in order of their ids.
    pub(crate) fn all(&self) -> Vec<Arc<SavedNetwork>> {
        self.rescanned().values().cloned().collect()
    }

    /// Whether `path` is among the files that the lab keeps.
    pub(crate) fn owns(&self, path: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().ok();
        let (parent, own) = (path.parent().and_then(real), real(&self.folder));
        parent.zip(own).is_some_and(|(parent, own)| parent.starts_with(own))
    }

    /// Where the network's nodes were last drawn.
    pub(crate) fn positions(&self, network: &SavedNetwork) -> Arc<PositionCache> {
        self.positions.lock().entry(network.id).or_default().clone()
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
                || network.peek(|spec| spec.steady_traffic().is_some()) == Some(true)
                || network.servers.are_in_use()
        })
    }

    /// Saves a new network under an id that none has had. It appears whole or not at all. This blocks.
    pub(crate) fn add(
        &self,
        spec: Arc<NetworkSpec>,
        records: impl IntoIterator<Item = Change>,
    ) -> Result<Arc<SavedNetwork>, ToolError> {
        self.add_with_files(spec, records, |_| Ok(()))
    }

    /// As [`add`](Self::add), once `add_files` has put files in its folder.
    pub(crate) fn add_with_files(
        &self,
        spec: Arc<NetworkSpec>,
        records: impl IntoIterator<Item = Change>,
        add_files: impl FnOnce(&Path) -> Result<(), ToolError>,
    ) -> Result<Arc<SavedNetwork>, ToolError> {
        let scratch = self.scratch()?;
        let draft = scratch.path().join("network");
        environment::create_private_folder(&draft).map_err(|cause| file_error(&draft, cause))?;
        add_files(&draft)?;
        Store::create(&draft, records.into_iter().chain([spec_record(&spec)]))?;
        let mut networks = self.rescanned();
        let highest = networks.last_key_value().map_or(0, |(id, _)| *id);
        let id = highest.max(self.retired_ids.highest()?).checked_add(1).ok_or_else(|| {
            ToolError::invalid_state("This home has given out every network id.")
                .hint("Use another home.")
        })?;
        let folder = self.folder.join(id.to_string());
        fs::rename(&draft, &folder).map_err(|cause| file_error(&folder, cause))?;
        let network = SavedNetwork::new(id, folder, Ok(spec), self.programs.clone(), app_node::of);
        Ok(activate(&mut networks, network))
    }

    /// Saves a network that was built in memory, and keeps it there. This blocks.
    pub(crate) fn add_running(&self, mut state: State) -> Result<Arc<SavedNetwork>, ToolError> {
        let network = self.add(state.spec.clone(), state.drain_first_records())?;
        network.keep_loaded(state);
        Ok(network)
    }

    /// Removes a network with all its files, even damaged ones, but not those of a newer Hawser.
    pub(crate) async fn delete(
        self: Arc<Self>,
        network: Arc<SavedNetwork>,
        call: &Call,
    ) -> Result<(), ToolError> {
        let halted = supervisor::halt(&network, call).await?;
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
            self.retired_ids.retire(network.id)?;
            match fs::rename(&network.folder, scratch.path().join("network")) {
                Err(cause) if network.folder.exists() => Err(file_error(&network.folder, cause)),
                _ => {
                    *load_state = LoadState::Gone;
                    network.servers.close();
                    networks.remove(&network.id);
                    self.positions.lock().remove(&network.id);
                    Ok(())
                }
            }
        })
        .await
    }

    /// Ends the starts under way, whose calls would otherwise hold up [`close`](Self::close).
    pub(crate) fn forbid_starts(&self) {
        self.networks().values().for_each(|network| network.lifecycle.forbid_starts());
    }

    /// Stops the daemons, waits for the calls under way, and closes every file.
    pub async fn close(&self) {
        let networks: Vec<_> = self.networks().values().cloned().collect();
        join_all(networks.iter().map(supervisor::suspend)).await;
        for network in &networks {
            if let Ok(mut load_state) = network.lock(&Call::default()).await {
                *load_state = LoadState::Gone;
                network.servers.close();
            }
        }
    }

    fn scratch(&self) -> Result<TempDir, ToolError> {
        TempDir::with_prefix_in(SCRATCH_PREFIX, &self.folder)
            .map_err(|cause| file_error(&self.folder, cause))
    }

    /// The networks, with any whose folder has appeared since the last look.
    fn rescanned(&self) -> MutexGuard<'_, Networks> {
        let mut networks = self.networks();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let id = id_of(&entry.file_name().to_string_lossy());
            if let Some(id) = id.filter(|id| !networks.contains_key(id)) {
                activate(
                    &mut networks,
                    SavedNetwork::discover(id, entry.path(), self.programs.clone(), app_node::of),
                );
            }
        }
        networks
    }

    fn networks(&self) -> MutexGuard<'_, Networks> {
        self.networks.lock()
    }
}

/// Adds `network` to `networks`, and starts what it does between calls.
fn activate(networks: &mut Networks, network: SavedNetwork) -> Arc<SavedNetwork> {
    let network = Arc::new(network);
    periodic::follow::<AutoMine>(&network);
    periodic::follow::<SteadyTraffic>(&network);
    network.peek(|spec| network.servers.follow(&network, spec, Vec::new()));
    supervisor::resume(&network);
    networks.insert(network.id, network.clone());
    network
}

/// The id of the network in a folder of this name.
fn id_of(folder_name: &str) -> Option<u32> {
    folder_name.parse().ok().filter(|id: &u32| id.to_string() == folder_name)
}
