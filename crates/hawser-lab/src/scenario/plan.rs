//! From a scenario's description to its network.

use std::collections::HashSet;
use std::sync::Arc;

use hawser_core::{ToolError, random};
use hawser_regtest::{ChannelRequest, PolicyChange};
use serde_json::{Value, json};

use super::file::{Channel, Scenario};
use super::refusal;
use super::shape::Shape;
use super::yaml::Lines;
use crate::Lab;
use crate::daemons::{NodeRequest, resolve_nodes};
use crate::errors::Failure;
use crate::lab::{ProgressTracker, SavedNetwork, State};
use hawser_nodes::spec::{NetworkSpec, NewNode, Status};

/// Nodes and channels each come with the path of what describes them.
pub(super) struct Plan {
    pub(super) lines: Lines,
    spec: NetworkSpec,
    new_nodes: Vec<(String, NewNode)>,
    channels: Vec<(String, Channel)>,
    daemons: HashSet<String>,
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
        let (launcher, new_nodes) =
            resolve_nodes(&lab.programs, scenario.launcher, &requests).await?;
        // Ids are reused, so this is what tells one run's network from a later one.
        let description = format!("Scenario run {}", random::hex::<4>()?);
        let spec = NetworkSpec::new(scenario.name.as_deref().unwrap_or("scenario"), &description)?;
        let daemons =
            new_nodes.iter().filter(|it| it.daemon.is_some()).filter_map(|it| it.name.clone());
        let generated = scenario.shape.iter().flat_map(Shape::channels);
        let listed = scenario.channels.iter().cloned().enumerate();
        Ok(Self {
            lines,
            spec: NetworkSpec { launcher, status: Status::Started, ..spec },
            daemons: daemons.collect(),
            new_nodes: members.into_iter().map(|(path, _)| path).zip(new_nodes).collect(),
            channels: (generated.map(|it| ("shape".to_owned(), it)))
                .chain(listed.map(|(index, it)| (format!("channels[{index}]"), it)))
                .collect(),
        })
    }

    pub(super) fn has_daemons(&self) -> bool {
        !self.daemons.is_empty()
    }

    /// Those that [`build`](Self::build) leaves unopened.
    pub(super) fn daemon_channels(&self) -> impl Iterator<Item = &(String, Channel)> {
        self.channels.iter().filter(|(_, channel)| self.has_daemon(channel))
    }

    fn has_daemon(&self, channel: &Channel) -> bool {
        self.daemons.contains(&channel.from) || self.daemons.contains(&channel.to)
    }

    /// The network, running but for its daemons, and the variables that name its channels.
    pub(super) fn build(
        &self,
        lab: &Lab,
        mut tracker: ProgressTracker,
    ) -> Result<(Arc<SavedNetwork>, Value, ProgressTracker), Failure> {
        let mut state = State::new(self.spec.clone());
        tracker.add_steps(self.new_nodes.len() as u64 + 1);
        for (path, new_node) in &self.new_nodes {
            let node = state.add_node(new_node.clone()).map_err(|it| self.fault(path, it.0))?;
            if node.is_daemon() {
                state.spec.update(&node.name, |node| node.set_status(Status::Stopped));
            }
            tracker.advance(1, "Creating nodes")?;
        }
        let variables = match state.miner(None) {
            Ok(miner) => self.open_embedded_channels(&mut state, &miner)?,
            Err(_) => json!({}),
        };
        tracker.advance(1, "Opening channels")?;
        Ok((lab.add_running(state)?, variables, tracker))
    }

    fn open_embedded_channels(&self, state: &mut State, miner: &str) -> Result<Value, Failure> {
        let channels = self.channels.iter().filter(|(_, channel)| !self.has_daemon(channel));
        let mut requests = Vec::new();
        for (path, Channel { from, to, capacity, push, private, .. }) in channels.clone() {
            let request = ChannelRequest::new(*capacity)
                .push(push.unwrap_or(0))
                .private(*private == Some(true));
            state.engine.check_channel(from, to, request).map_err(|it| self.fault(path, it))?;
            requests.push((from.as_str(), to.as_str(), request));
        }
        state.engine.mine(miner, 1)?;
        let largest = channels.clone().max_by_key(|(_, channel)| channel.capacity);
        let points = state.engine.link_all(miner, &requests);
        let points = points.map_err(|it| self.fault(largest.map_or("", |(path, _)| path), it))?;

        let mut variables = json!({});
        for ((_, channel), point) in channels.zip(points) {
            if channel.base_fee_msat.or(channel.fee_rate_ppm).is_some() {
                let mut change = PolicyChange::default();
                (change.base_fee_msat, change.fee_rate_ppm) =
                    (channel.base_fee_msat, channel.fee_rate_ppm);
                state.engine.set_policy(&channel.from, Some(&point), change)?;
                state.engine.set_policy(&channel.to, Some(&point), change)?;
            }
            if let Some(name) = &channel.variable {
                variables[name] = point.into();
            }
        }
        Ok(variables)
    }

    fn fault(&self, path: &str, cause: impl ToString) -> ToolError {
        refusal(vec![(self.lines.of(path), cause.to_string())])
    }
}
