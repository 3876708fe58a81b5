//! `hawser lab fixtures`: the server behind the pytest plugin and the npm package's test helper.
//!
//! It serves the lab's tools on stdio, in a temporary home, with one more that makes a test's
//! network. When its input ends, as it does however the test process dies, it stops that home's
//! lab and removes the home.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use hawser_core::{
    About, Access, Call, Catalogue, Context, Effect, FilePath, Handler, Json, Naming, NoArguments,
    Output, Reach, Registry, Request, Selection, ToolError,
};
use hawser_lab::Backend;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Mutex;

use super::catalogue;
use crate::commands::Failure;
use crate::config::Config;
use crate::connection::record::Network;
use crate::connection::variables::{self, Settings};
use crate::connection::{call, call_for};
use crate::listing::ToolListing;
use crate::{mcp, platform, services};

/// The network of a test that names no scenario.
const DEFAULT_SCENARIO: &str = "version: 1\nshape: {kind: line, nodes: 3}";
/// The snapshot of a scenario's network after its last step.
const SNAPSHOT: &str = "start-of-test";

pub(super) async fn serve() -> Result<String, Failure> {
    let stop = platform::stop_signal()?;
    let folder = tempfile::TempDir::with_prefix("hawser-test-")?;
    let config = Config { home: std::path::absolute(folder.path())?, ..Config::default() };
    let client = Arc::new(services::lab::client(&config));
    let backend = Backend::Process(client.clone());
    let lab = catalogue(backend.clone())?;
    let fixtures = Fixtures { lab, home: config.home, templates: Mutex::default() };
    let mut registry = Registry::<_, Json>::new(Arc::new(fixtures));
    registry.add(FRESH_NETWORK, fresh_network);
    let mut service = hawser_lab::service(backend);
    service.tools.extend(registry.into_tools());
    let descriptors = [&services::lab::DESCRIPTOR];
    let listing =
        ToolListing::new(&descriptors, vec![service], Naming::Bare, &Selection::default(), None)?;

    let served = mcp::serve_stdio(listing, platform::standard_streams(), stop).await;
    client.stop().await?;
    folder.close()?;
    Ok(served.map(|()| String::new())?)
}

struct Fixtures {
    lab: Catalogue,
    home: PathBuf,
    /// By the scenario's file. A failure is kept too, so that a slow one is met only once.
    templates: Mutex<BTreeMap<Option<PathBuf>, Result<Template, ToolError>>>,
}

/// A scenario's network, stopped, with the snapshot that each test gets a fork of.
#[derive(Clone)]
struct Template {
    id: u32,
    /// The built-in nodes whose ports each fork opens.
    nodes_to_open: Vec<String>,
}

/// The context of `fresh_network`.
struct Shared(Arc<Fixtures>);

impl Context for Shared {
    type Service = Fixtures;
    type Arguments = NoArguments;
    const ACCESS: Access = Access::Write;

    async fn serve(
        fixtures: Arc<Fixtures>,
        _: Request<NoArguments>,
        handler: Handler<Self>,
    ) -> Result<Output, ToolError> {
        handler.run(Self(fixtures)).await
    }
}

const FRESH_NETWORK: About = About {
    name: "fresh_network",
    toolset: "fixtures",
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Forks a scenario's network for one test, and opens its ports. The scenario is \
        built at the first call.",
};

#[derive(Deserialize, JsonSchema)]
struct FreshNetwork {
    /// The scenario's file. Default: alice, bob and carol in a line.
    scenario: Option<FilePath>,
}

#[derive(Serialize, JsonSchema)]
struct TestNetwork {
    id: u32,
    /// The variables that `hawser lab env` gives.
    env: BTreeMap<String, String>,
    /// The same, by node.
    nodes: BTreeMap<String, Settings>,
}

/// A result that holds a network.
#[derive(Deserialize)]
struct WithNetwork {
    network: WithId,
}

#[derive(Deserialize)]
struct WithId {
    id: u32,
}

/// The result of `run_scenario`.
#[derive(Deserialize)]
struct Built {
    passed: bool,
    message: String,
    network: WithId,
}

async fn fresh_network(
    Shared(fixtures): Shared,
    input: FreshNetwork,
) -> Result<TestNetwork, ToolError> {
    let template = fixtures.template(input.scenario.map(|path| path.to_path_buf())).await?;
    let arguments = json!({"networkId": template.id, "snapshot": SNAPSHOT});
    let forked: WithNetwork = call_for(&fixtures.lab, "fork_network", arguments).await?;
    let id = forked.network.id;
    let network = Network::open_ports(&fixtures.lab, id, &template.nodes_to_open).await?;
    let nodes = network.nodes.iter().map(|node| (node.name.clone(), variables::settings(node)));
    let nodes = nodes.collect();
    Ok(TestNetwork { id, env: variables::of_settings(id, &nodes, &fixtures.home), nodes })
}

impl Fixtures {
    async fn template(&self, scenario: Option<PathBuf>) -> Result<Template, ToolError> {
        let mut templates = self.templates.lock().await;
        if let Some(known) = templates.get(&scenario) {
            return known.clone();
        }
        let built = self.build(&scenario).await.map_err(|error| match &scenario {
            Some(path) => ToolError { message: format!("{}: {error}", path.display()), ..error },
            None => error,
        });
        templates.insert(scenario, built.clone());
        built
    }

    async fn build(&self, scenario: &Option<PathBuf>) -> Result<Template, ToolError> {
        let arguments = match scenario {
            Some(path) => json!({"path": path.to_string_lossy(), "keep": true}),
            None => json!({"yaml": DEFAULT_SCENARIO, "keep": true}),
        };
        let Built { passed, message, network: WithId { id } } =
            call_for(&self.lab, "run_scenario", arguments).await?;
        let on_network = |tool| call(&self.lab, tool, json!({"networkId": id}), Call::default());
        if !passed {
            on_network("delete_network").await?;
            return Err(ToolError::invalid_state(message).hint("Correct the scenario."));
        }
        let network = Network::read(&self.lab, id).await?;
        let mut nodes_to_open = network.built_in_names(|node| node.has_api_port());
        if nodes_to_open.is_empty() {
            nodes_to_open = network.built_in_names(|_| true);
        } else {
            on_network("close_ports").await?;
        }
        // A fork of a running network would restart that network's daemons for every test.
        let snapshot = json!({"networkId": id, "snapshot": SNAPSHOT});
        call(&self.lab, "save_snapshot", snapshot, Call::default()).await?;
        on_network("stop_network").await?;
        Ok(Template { id, nodes_to_open })
    }
}
