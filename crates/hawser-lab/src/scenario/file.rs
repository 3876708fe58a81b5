//! The scenario format, and every check that can be made before anything is built.

use std::collections::{BTreeSet, HashSet};
use std::num::NonZeroU16;

use hawser_core::{
    Catalogue, ErrorCode, Grant, JsonObject, Reach, Rejection, Runs, Schema, suggest,
};
use hawser_regtest::detail::DirectionTerms;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::shape::Shape;
use super::yaml::{self, Fault, Lines};
use super::{MOST_FAULTS, expectation, variables};
use hawser_nodes::limits;
use hawser_nodes::node::PolicyChange;
use hawser_nodes::spec::{Implementation, Kind, LauncherKind, Protocol, check_name};

const VERSION: u64 = 1;
/// The bitcoin node of a scenario that lists none.
pub(super) const USUAL_BACKEND: &str = "backend1";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Scenario {
    /// The version of this format.
    #[schemars(range(min = 1, max = VERSION))]
    #[expect(dead_code, reason = "it is read before the rest")]
    version: u32,
    /// The name of the network and of the test suite.
    pub(super) name: Option<String>,
    /// The same seed gives built-in nodes the same keys and addresses.
    pub(super) seed: Option<u64>,
    /// False connects a daemon only to its channels' peers.
    pub(super) connect_daemons: Option<bool>,
    /// Generated nodes, named alice, bob and so on, and channels between them.
    pub(super) shape: Option<Shape>,
    /// What runs the daemons. Default: process if they are installed.
    pub(super) launcher: Option<LauncherKind>,
    /// Nodes, after any that the shape makes. A bare name is an ldk node.
    #[serde(default)]
    pub(super) nodes: Vec<Member>,
    /// Channels, open before the first step.
    #[serde(default)]
    pub(super) channels: Vec<Channel>,
    /// Tool calls, in order. The first to fail ends the run.
    #[serde(default)]
    pub(super) steps: Vec<Step>,
    /// The pairs of nodes that start apart. Only a graph file has any.
    #[serde(skip)]
    pub(super) cut_links: Vec<[String; 2]>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Member {
    /// Letters, digits, _ and -.
    pub(super) name: String,
    /// Default: ldk.
    pub(super) implementation: Option<Implementation>,
    /// Default: the one installed, or else the latest. A bitcoind is real only if it has one,
    /// such as `installed`.
    pub(super) version: Option<String>,
    /// For a daemon: flags to add to its default command.
    #[serde(default)]
    pub(super) flags: Runs<Vec<String>>,
    /// `true` opens a built-in node's ports. A mapping also fixes numbers, on any node.
    pub(super) ports: Option<FixedPorts>,
    /// The fixed fee that it charges on the scenario's channels.
    pub(super) base_fee_msat: Option<u32>,
    /// The proportional fee that it charges on them, in millionths.
    pub(super) fee_rate_ppm: Option<u32>,
    /// Its bitcoin node, where a graph file says.
    #[serde(skip)]
    pub(super) backend: Option<String>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct FixedPorts {
    /// Its gRPC API.
    grpc: Option<NonZeroU16>,
    /// Its REST API.
    rest: Option<NonZeroU16>,
    /// Its peer port.
    p2p: Option<NonZeroU16>,
    /// litd's own HTTPS port.
    web: Option<NonZeroU16>,
    /// bitcoind's JSON-RPC.
    rpc: Option<NonZeroU16>,
    /// bitcoind's feed of blocks.
    zmq_block: Option<NonZeroU16>,
    /// bitcoind's feed of transactions.
    zmq_tx: Option<NonZeroU16>,
    /// An ldk node's Nostr Wallet Connect.
    nwc: Option<NonZeroU16>,
    /// The built-in chain's Esplora API.
    esplora: Option<NonZeroU16>,
    /// The built-in chain's Electrum server.
    electrum: Option<NonZeroU16>,
}

impl FixedPorts {
    pub(super) fn numbers(&self) -> impl Iterator<Item = (Protocol, NonZeroU16)> + use<> {
        let all = [
            (Protocol::Grpc, self.grpc),
            (Protocol::Rest, self.rest),
            (Protocol::P2p, self.p2p),
            (Protocol::Web, self.web),
            (Protocol::Rpc, self.rpc),
            (Protocol::ZmqBlock, self.zmq_block),
            (Protocol::ZmqTx, self.zmq_tx),
            (Protocol::Nwc, self.nwc),
            (Protocol::Esplora, self.esplora),
            (Protocol::Electrum, self.electrum),
        ];
        all.into_iter().filter_map(|(protocol, number)| Some((protocol, number?)))
    }
}

/// The change of policy that sets these fees, if either is given.
fn fees(base_fee_msat: Option<u32>, fee_rate_ppm: Option<u32>) -> Option<PolicyChange> {
    let change = PolicyChange { base_fee_msat, fee_rate_ppm, cltv_delta: None };
    (change != PolicyChange::default()).then_some(change)
}

impl Member {
    pub(super) fn implementation(&self) -> Implementation {
        self.implementation.unwrap_or(Implementation::Ldk)
    }

    pub(super) fn fees(&self) -> Option<PolicyChange> {
        fees(self.base_fee_msat, self.fee_rate_ppm)
    }
}

impl Channel {
    pub(super) fn fees(&self) -> Option<PolicyChange> {
        fees(self.base_fee_msat, self.fee_rate_ppm)
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Channel {
    /// The node that funds it.
    pub(super) from: String,
    /// The node at its other end.
    pub(super) to: String,
    /// In satoshis.
    #[schemars(range(min = 5_000))]
    pub(super) capacity: u64,
    /// How much of that `to` starts with.
    pub(super) push: Option<u64>,
    /// Keep it out of gossip.
    pub(super) private: Option<bool>,
    /// The fixed fee that both ends charge.
    pub(super) base_fee_msat: Option<u32>,
    /// The proportional fee that both ends charge, in millionths.
    pub(super) fee_rate_ppm: Option<u32>,
    /// A variable for its channel point.
    #[serde(rename = "as")]
    pub(super) variable: Option<String>,
    /// The fees and limits from `from` and from `to`, where a graph file says.
    #[serde(skip)]
    pub(super) directions: [DirectionTerms; 2],
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Step {
    /// A label for reports. Default: the tool's name.
    pub(super) name: Option<String>,
    /// A lab tool that takes networkId, which is filled in.
    pub(super) call: String,
    /// Its other arguments. `${variable.field}` stands for part of an earlier result.
    #[serde(default)]
    #[schemars(schema_with = "any_object")]
    pub(super) with: JsonObject,
    /// A variable for its result.
    #[serde(rename = "as")]
    pub(super) variable: Option<String>,
    /// By path in the result: the value, or any of min, max, contains and length.
    #[serde(default)]
    #[schemars(schema_with = "any_object")]
    pub(super) expect: JsonObject,
    /// The error code that it must fail with. The error is then its result.
    pub(super) error: Option<String>,
}

/// The schema of a mapping of anything. It has no `type`, so that the argument check passes the contents through.
fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "additionalProperties": true })
}

/// The JSON Schema of a scenario file, for editors.
pub fn json_schema() -> Value {
    fn close(node: &mut Value) {
        if node.get("properties").is_some() {
            node["additionalProperties"] = false.into();
        }
        if let Value::Object(fields) = node {
            fields.values_mut().for_each(close);
        }
    }
    let mut schema = json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Hawser scenario"});
    for (key, value) in Schema::of::<Scenario>().listed().iter() {
        schema[key] = value.clone();
    }
    close(&mut schema);
    let member = &mut schema["properties"]["nodes"]["items"];
    member["type"] = json!(["string", "object"]);
    member["properties"]["version"]["type"] = json!(["string", "number"]);
    member["properties"]["ports"]["type"] = json!(["boolean", "object"]);
    schema
}

/// Reads and checks a scenario that a caller with `grant` wants run. `tools` are those that its
/// steps may call.
pub(super) fn parse(
    text: &str,
    tools: &Catalogue,
    grant: &Grant,
) -> Result<(Scenario, Lines), Vec<Fault>> {
    let (value, lines) = yaml::read(text).map_err(|fault| vec![fault])?;
    let scenario = check(value, &lines, tools, grant).map_err(|faults| {
        yaml::misplaced_no_break_space(text).into_iter().chain(faults).collect::<Vec<_>>()
    })?;
    Ok((scenario, lines))
}

fn check(
    mut value: Value,
    lines: &Lines,
    tools: &Catalogue,
    grant: &Grant,
) -> Result<Scenario, Vec<Fault>> {
    if value.is_null() {
        return Err(vec![(1, "it is empty".into())]);
    }
    value.get_mut("nodes").and_then(Value::as_array_mut).into_iter().flatten().for_each(spell_out);
    let version = value["version"].as_u64().or_else(|| value["version"].as_str()?.parse().ok());
    if let Some(version) = version.filter(|version| *version > VERSION) {
        let cause =
            format!("version {version} is from a newer Hawser, and this one reads {VERSION}");
        return Err(vec![(lines.of("version"), cause)]);
    }
    let steps = value["steps"].as_array().into_iter().flatten().enumerate();
    let maps =
        steps.flat_map(|(index, step)| ["with", "expect"].map(|key| (index, key, &step[key])));
    let mut faults: Vec<_> = maps
        .filter(|(.., map)| !map.is_object() && !map.is_null())
        .map(|(index, key, _)| {
            (lines.of(&format!("steps[{index}].{key}")), format!("'{key}' must be a mapping"))
        })
        .collect();
    let checked = Schema::of::<Scenario>().check_for(value, grant).unwrap_or_else(|rejection| {
        faults.extend(
            rejection.into_faults().iter().map(|fault| (lines.of(&fault.path), fault.to_string())),
        );
        JsonObject::new()
    });
    if !faults.is_empty() {
        return Err(faults);
    }
    let scenario: Scenario =
        serde_json::from_value(checked.into()).map_err(|cause| vec![(1, cause.to_string())])?;
    let faults = scenario
        .cross_check(tools, &step_grant(grant))
        .into_iter()
        .map(|(path, cause)| (lines.of(&path), cause));
    let faults: Vec<_> = faults.collect();
    if faults.is_empty() { Ok(scenario) } else { Err(faults) }
}

/// The grant of a scenario's steps. They reach nothing beyond its network, since whoever runs a
/// scenario need not have written it.
pub(super) fn step_grant(caller: &Grant) -> Grant {
    caller.in_scenario(Reach::ALL)
}

/// Writes a node out in full: it may be just a name, its `ports` may be just `true`, and YAML reads
/// a version such as 27.0 as a number.
fn spell_out(node: &mut Value) {
    if !node.is_object() {
        *node = json!({"name": node.take()});
    }
    if node["version"].is_number() {
        node["version"] = node["version"].to_string().into();
    }
    if let Some(are_open) = node["ports"].as_bool() {
        node["ports"] = if are_open { json!({}) } else { Value::Null };
    }
}

impl Scenario {
    pub(super) fn named(name: String) -> Self {
        Self { name: Some(name), ..Self::default() }
    }

    /// Every node, with the path of what describes it. Without a bitcoind there is `backend1`.
    pub(super) fn members(&self) -> Vec<(String, Member)> {
        let generated =
            self.shape.iter().flat_map(Shape::members).map(|it| ("shape".to_owned(), it));
        let listed =
            self.nodes.iter().enumerate().map(|(at, it)| (format!("nodes[{at}]"), it.clone()));
        let has_backend = self.nodes.iter().any(|it| it.implementation().kind() == Kind::Bitcoin);
        let implementation = Some(Implementation::Bitcoind);
        let usual = Member { name: USUAL_BACKEND.into(), implementation, ..Member::default() };
        let backend = (!has_backend).then(|| ("nodes".to_owned(), usual));
        backend.into_iter().chain(generated).chain(listed).collect()
    }

    /// What the parts say of each other. Each fault comes with its path.
    fn cross_check(&self, tools: &Catalogue, grant: &Grant) -> Vec<(String, String)> {
        let mut faults = Vec::new();
        let members = self.members();
        let mut seen = HashSet::new();
        faults.extend(
            limits::NODES.check(members.len()).err().map(|error| ("nodes".into(), error.message)),
        );
        for (path, Member { name, .. }) in &members {
            let taken = (!seen.insert(name)).then(|| format!("the name '{name}' is taken"));
            let fault = check_name("node", name).err().map(|error| error.message).or(taken);
            faults.extend(fault.map(|cause| (path.clone(), cause)));
        }
        let mut fixed_ports = HashSet::new();
        for (path, member) in &members {
            let numbers = member.ports.iter().flat_map(FixedPorts::numbers);
            let repeated = numbers.filter(|(_, port)| !fixed_ports.insert(*port));
            for (protocol, port) in repeated {
                let cause = format!("the port {port} is fixed twice");
                faults.push((format!("{path}.ports.{protocol}"), cause));
            }
            if member.fees().is_some() && member.implementation().kind() != Kind::Lightning {
                faults.push((path.clone(), "only a Lightning node has fees".into()));
            }
        }
        let lightning =
            members.iter().filter(|(_, it)| it.implementation().kind() == Kind::Lightning);
        let ends: BTreeSet<_> = lightning.map(|(_, member)| member.name.as_str()).collect();
        let mut defined: Vec<&str> = Vec::new();
        for (index, channel) in self.channels.iter().enumerate() {
            for end in [&channel.from, &channel.to] {
                if !ends.contains(end.as_str()) && faults.len() < MOST_FAULTS {
                    let cause = suggest::unknown("node", end, ends.iter().copied());
                    faults.push((format!("channels[{index}]"), cause));
                }
            }
            defined.extend(channel.variable.as_deref());
        }
        for (index, step) in self.steps.iter().enumerate() {
            if faults.len() >= MOST_FAULTS {
                break;
            }
            let found = step.faults(tools, grant, &defined).into_iter();
            faults.extend(found.map(|(key, cause)| (format!("steps[{index}].{key}"), cause)));
            defined.extend(step.variable.as_deref());
        }
        faults
    }
}

impl Step {
    /// What is wrong with the step, each with its path. `defined` are the variables so far.
    fn faults(&self, tools: &Catalogue, grant: &Grant, defined: &[&str]) -> Vec<(String, String)> {
        let Ok(entry) = tools.find(&self.call) else {
            let known = tools.entries().map(|entry| entry.name.as_str());
            return vec![("call".into(), suggest::unknown("step tool", &self.call, known))];
        };
        let mut faults = Vec::new();
        let mut arguments = self.with.clone();
        if arguments.insert("networkId".into(), 1.into()).is_some() {
            faults
                .push(("with.networkId".into(), "networkId is filled in, so leave it out".into()));
        }
        if let Some(code) = &self.error
            && serde_json::from_value::<ErrorCode>(code.to_ascii_uppercase().into()).is_err()
        {
            let cause =
                format!("'{}' is not an error code, as NOT_FOUND is", suggest::excerpt(code));
            faults.push(("error".into(), cause));
        }
        // What holds a variable can be checked only when it has its value.
        let is_literal = |path: &str| {
            let name = path.split(['.', '[']).next().unwrap_or_default();
            self.with.get(name).is_none_or(|value| variables::used_in(value).is_empty())
        };
        let found = match entry.tool.schema().check_for(arguments.into(), grant) {
            Ok(_) => Vec::new(),
            Err(Rejection::Denied(denied)) => denied,
            Err(Rejection::Invalid(mut invalid)) => {
                invalid.retain(|it| is_literal(&it.path) || it.problem.starts_with("is not known"));
                invalid
            }
        };
        faults
            .extend(found.iter().map(|fault| (format!("with.{}", fault.path), fault.to_string())));
        for (section, fields) in [("with", &self.with), ("expect", &self.expect)] {
            for (key, value) in fields {
                let unknown = variables::used_in(value)
                    .into_iter()
                    .filter(|name| !defined.contains(&&**name));
                let causes = unknown
                    .map(|name| suggest::unknown("variable", &name, defined.iter().copied()));
                let misuse = expectation::misuse(value).filter(|_| section == "expect");
                faults
                    .extend(causes.chain(misuse).map(|cause| (format!("{section}.{key}"), cause)));
            }
        }
        faults
    }
}
