//! From a scenario's description to its running network.

use std::collections::HashSet;
use std::sync::Arc;

use hawser_core::{ToolError, random};
use hawser_nodes::command;
use hawser_nodes::launcher::{NodeRequest, resolve_nodes};
use hawser_nodes::spec::{NetworkSpec, NewNode, NodeSpec, Protocol, Status};
use hawser_regtest::ChannelRequest;
use hawser_regtest::detail::Linked;

use super::file::{Channel, FixedPorts, Member, Scenario};
use super::refusal;
use super::shape::Shape;
use super::yaml::Lines;
use crate::errors::StepError;
use crate::executor::NetworkHandle;
use crate::lab::Lab;
use crate::network::{SavedNetwork, State, footprint};
use crate::operations::channels::{self, OpenRequest, Opened};
use crate::operations::{graph, ports, supervisor};
use crate::progress::ProgressTracker;

/// The channel point of each of a plan's channels, once that is open.
pub(super) type Points = Vec<Option<String>>;

/// A scenario's network, with what will run each node.
pub(super) struct Plan {
    pub(super) lines: Lines,
    spec: NetworkSpec,
    seed: Option<u64>,
    nodes: Vec<PlannedNode>,
    /// Each with the path of what describes it.
    channels: Vec<(String, Channel)>,
    cut_links: Vec<[String; 2]>,
    daemons: HashSet<String>,
}

struct PlannedNode {
    /// The path of what describes it.
    path: String,
    member: Member,
    resolved: NewNode,
}

impl Plan {
    pub(super) async fn new(
        lab: &Lab,
        scenario: &Scenario,
        lines: Lines,
    ) -> Result<Self, ToolError> {
        let mut members = scenario.members();
        members.sort_by_key(|(_, member)| member.implementation().kind());
        let requests = members.iter().map(|(_, member)| NodeRequest {
            name: Some(member.name.clone()),
            ..NodeRequest::new(member.implementation(), member.version.as_deref())
        });
        let requests: Vec<_> = requests.collect();
        let (launcher, resolved) =
            resolve_nodes(&lab.programs, scenario.launcher, &requests).await?;
        let nodes: Vec<_> = (members.into_iter().zip(resolved))
            .map(|((path, member), resolved)| PlannedNode { path, member, resolved })
            .collect();
        let daemons = nodes.iter().filter(|node| node.resolved.daemon.is_some());
        let daemons = daemons.map(|node| node.member.name.clone()).collect();

        let description = format!("Scenario run {}", random::hex::<4>()?);
        let spec = NetworkSpec {
            launcher,
            status: Status::Started,
            connects_all_daemons: scenario.connect_daemons != Some(false),
            ..NetworkSpec::new(scenario.name.as_deref().unwrap_or("scenario"), &description)?
        };
        let generated = scenario.shape.iter().flat_map(Shape::channels);
        let listed = scenario.channels.iter().cloned().enumerate();
        let channels = (generated.map(|it| ("shape".to_owned(), it)))
            .chain(listed.map(|(index, it)| (format!("channels[{index}]"), it)))
            .collect();
        let cut_links = scenario.cut_links.clone();
        Ok(Self { lines, spec, seed: scenario.seed, nodes, channels, cut_links, daemons })
    }

    /// Saves the network, running but for its daemons. The channels between built-in nodes are
    /// opened here all at once, which takes far fewer blocks than one by one. This blocks.
    pub(super) fn build(
        &self,
        lab: &Lab,
        progress: &ProgressTracker,
    ) -> Result<(Arc<SavedNetwork>, Points), StepError> {
        let mut state = State::new(self.spec.clone(), self.seed);
        footprint::check_fits(self.nodes.len(), self.channels.len())?;
        // All at once, so that the share that is done only ever grows.
        progress.add_steps(1 + 2 * self.built_in_channels().count() as u64);
        self.nodes.iter().try_for_each(|node| self.add_node(&mut state, node))?;
        state.create_listed_nodes(progress)?;
        let mut points = vec![None; self.channels.len()];
        if let Ok(miner) = state.spec.clone().miner(None) {
            self.open_built_in_channels(&mut state, &miner.name, &mut points, progress)?;
        }
        state.engine.disable_links(&self.cut_links)?;
        progress.advance(1, "Saving")?;
        Ok((lab.add_running(state)?, points))
    }

    fn add_node(&self, state: &mut State, planned: &PlannedNode) -> Result<(), ToolError> {
        let PlannedNode { path, member, resolved } = planned;
        let mut node = state.list_node(resolved.clone()).map_err(|it| self.fault(path, it.0))?;
        let flags_path = format!("{path}.flags");
        if !member.flags.is_empty() {
            let Some(daemon) = &mut node.daemon else {
                return Err(self.fault(&flags_path, "only a daemon takes flags"));
            };
            daemon.command =
                command::with_extra_flags(node.implementation, &daemon.version, &member.flags);
            command::flags(state.spec.launcher, &node).map_err(|it| self.fault(&flags_path, it))?;
        }
        for (protocol, port) in member.ports.iter().flat_map(FixedPorts::numbers) {
            let has_port = match node.is_daemon() {
                true => node.ports.numbers.insert(protocol, port).is_some(),
                false => Protocol::built_in(node.kind()).contains(&protocol),
            };
            if !has_port {
                let cause = format!("{} has no {protocol} port", node.implementation);
                return Err(self.fault(&format!("{path}.ports.{protocol}"), cause));
            }
            node.ports.pinned.insert(protocol);
        }
        if let Some(backend) = &member.backend {
            state.spec_mut().update(&member.name, |node| node.backend = Some(backend.clone()));
        }
        if node.is_daemon() {
            node.set_status(Status::Stopped);
            state.spec_mut().update(&member.name, |old| *old = node);
        }
        Ok(())
    }

    /// Opens the ports of the built-in nodes that ask for them.
    async fn open_ports(&self, network: &NetworkHandle) -> Result<(), ToolError> {
        for PlannedNode { path, member, resolved } in &self.nodes {
            if let (Some(fixed), None) = (&member.ports, &resolved.daemon) {
                let name = member.name.clone();
                let pinned = fixed.numbers().collect();
                let opened = network.step(move |txn| ports::open(txn, &name, &pinned)).await;
                opened.map_err(|error| self.fault(&format!("{path}.ports"), error))?;
            }
        }
        Ok(())
    }

    /// The channels that have no daemon at either end, with their positions.
    fn built_in_channels(&self) -> impl Iterator<Item = (usize, &(String, Channel))> + Clone {
        let has_daemon =
            |it: &Channel| [&it.from, &it.to].iter().any(|it| self.daemons.contains(*it));
        self.channels.iter().enumerate().filter(move |(_, (_, it))| !has_daemon(it))
    }

    fn open_built_in_channels(
        &self,
        state: &mut State,
        miner: &str,
        points: &mut Points,
        progress: &ProgressTracker,
    ) -> Result<(), StepError> {
        let channels = self.built_in_channels();
        let mut requests = Vec::new();
        for (_, (path, channel)) in channels.clone() {
            let Channel { from, to, capacity, push, private, directions, .. } = channel;
            let request = ChannelRequest::new(*capacity)
                .push(push.unwrap_or(0))
                .private(*private == Some(true))
                .directions(*directions);
            state.engine.check_channel(from, to, request).map_err(|it| self.fault(path, it))?;
            requests.push((from.as_str(), to.as_str(), request));
        }
        state.engine.mine(miner, 1)?;
        let go_on = |linked| match linked {
            Linked::Funded(count) => progress.advance(count as u64, "Funding channels").is_ok(),
            Linked::Opened(count) => progress.advance(count as u64, "Opening channels").is_ok(),
        };
        let opened = state.engine.link_while(miner, &requests, go_on).map_err(|error| {
            let largest = channels.clone().max_by_key(|(_, (_, channel))| channel.capacity);
            self.fault(largest.map_or("", |(_, (path, _))| path), error)
        })?;
        progress.check_cancelled()?;
        for ((index, _), point) in channels.zip(opened) {
            points[index] = Some(point);
        }
        Ok(())
    }

    /// Opens ports, starts the daemons, opens the channels that have one at an end, and sets every
    /// fee. Gives the variables that name channels, each with its channel point.
    pub(super) async fn finish(
        &self,
        network: &NetworkHandle,
        points: Points,
        expose_ports: bool,
    ) -> Result<Vec<(String, String)>, ToolError> {
        self.open_ports(network).await?;
        if !self.daemons.is_empty() {
            let keys = network.spec().daemons().map(NodeSpec::key).collect();
            let start = supervisor::set_statuses(keys, Status::Started);
            let started = supervisor::reconfigure(network, move |txn| {
                txn.state.spec_mut().is_exposed = expose_ports;
                start(txn)
            });
            started.await?;
        }
        let mut opened = Vec::new();
        for ((path, channel), point) in self.channels.iter().zip(points) {
            opened.push(match point {
                Some(point) => point,
                None => self.open(network, path, channel).await?,
            });
        }
        // A node's fees first, so that a channel's own replace them.
        for PlannedNode { path, member, .. } in &self.nodes {
            if let Some(fees) = member.fees() {
                let set = graph::set_policy(network, &member.name, None, fees).await;
                self.check_fees_set(path, set)?;
            }
        }
        let mut variables = Vec::new();
        for ((path, channel), point) in self.channels.iter().zip(opened) {
            if let Some(fees) = channel.fees() {
                for end in [&channel.from, &channel.to] {
                    let set = graph::set_policy(network, end, Some(&point), fees).await;
                    self.check_fees_set(path, set)?;
                }
            }
            variables.extend(channel.variable.clone().map(|name| (name, point)));
        }
        Ok(variables)
    }

    async fn open(
        &self,
        network: &NetworkHandle,
        path: &str,
        channel: &Channel,
    ) -> Result<String, ToolError> {
        let request = OpenRequest {
            from: &channel.from,
            to: &channel.to,
            capacity: channel.capacity,
            push: channel.push.unwrap_or(0),
            is_private: channel.private == Some(true),
            is_zero_conf: false,
            auto_mine: true,
            auto_fund: true,
        };
        network.progress().check_cancelled()?;
        let cause = match channels::open(network, request).await {
            Ok(Opened::Ready { point }) => return Ok(point),
            Ok(Opened::Delayed { reason, .. }) => reason,
            Ok(Opened::Unconfirmed { .. }) => "Its funding is not mined.".into(),
            Ok(Opened::Proposed) => "The peer has not answered.".into(),
            Err(error) => error.message,
        };
        let line = self.lines.of(path);
        Err(ToolError::invalid_state(format!("The channel of line {line} did not open. {cause}")))
    }

    /// Fails unless fees were set and every node knows them, since steps would otherwise run on
    /// another network than the one described.
    fn check_fees_set(
        &self,
        path: &str,
        set: Result<graph::PolicySet, ToolError>,
    ) -> Result<(), ToolError> {
        let cause = set.map_or_else(|error| Some(error.message), |set| set.warning);
        let Some(cause) = cause else { return Ok(()) };
        let line = self.lines.of(path);
        Err(ToolError::invalid_state(format!("The fees of line {line} were not set. {cause}")))
    }

    fn fault(&self, path: &str, cause: impl ToString) -> ToolError {
        refusal(vec![(self.lines.of(path), cause.to_string())])
    }
}
