//! Daemons as containers of Polar's images. Compose creates them. They are then found by their
//! project's label, so that they can be stopped whatever has become of the spec or the file.

mod client;
mod compose;

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use hawser_core::{ToolError, environment};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::client::Client;
pub(super) use self::client::version;
use self::compose::address;
pub use self::compose::{COMPOSE_FILE, Project};
use super::{Deployment, Launcher};
use crate::spec::{Key, NodeSpec, Protocol, Status};

const FIRST_POLL: Duration = Duration::from_millis(200);
const SLOWEST_POLL: Duration = Duration::from_secs(5);
/// How many polls in a row the engine may fail before its containers count as lost.
const FAILED_POLLS: u32 = 3;

/// The containers of one network, each with a token that is cancelled when it is asked to stop.
#[derive(Default)]
pub struct Docker(Mutex<HashMap<Key, CancellationToken>>);

/// Refuses a node that cannot run, before anything is downloaded or started. It covers the nodes
/// that are launched in a later step too.
async fn check_starting(client: &Client, deployment: &Deployment) -> Result<(), ToolError> {
    let project = Project::of(deployment);
    for node in deployment.spec.daemons().filter(|node| node.status == Status::Starting) {
        project.service(node).map_err(|error| {
            ToolError::invalid_state(format!("{} cannot run. {error}", node.name))
                .hint(error.recovery_hint)
        })?;
        let Some(image) = compose::custom_image(node) else { continue };
        client.query(&["image", "inspect", "--format", "{{.Id}}", image]).await.map_err(|_| {
            let name = &node.name;
            ToolError::invalid_state(format!("{name}'s image {image} is not on this machine."))
                .hint("Build or pull it: Hawser downloads only Polar's images.")
        })?;
    }
    Ok(())
}

/// Waits for a container to end, and says how it did.
async fn wait_for_exit(deployment: &Deployment, node: &NodeSpec) -> String {
    let project = Project::of(deployment);
    let name = project.container(node);
    let mut pause = FIRST_POLL;
    let mut failures = 0;
    loop {
        tokio::time::sleep(pause).await;
        pause = SLOWEST_POLL.min(pause * 3 / 2);
        match async { Client::find(&deployment.programs)?.containers(&project.name).await }.await {
            Ok(all) => match all.into_iter().find(|container| container.name == name) {
                Some(container) if container.has_ended => return container.status,
                Some(_) => failures = 0,
                None => return "its container was removed".to_owned(),
            },
            Err(error) if failures == FAILED_POLLS => return error.message,
            Err(_) => failures += 1,
        }
    }
}

#[async_trait]
impl Launcher for Docker {
    async fn launch(&self, deployment: &Deployment, nodes: &[&NodeSpec]) -> Result<(), ToolError> {
        version(&deployment.programs).await?;
        let client = Client::find(&deployment.programs)?;
        let project = Project::of(deployment);
        check_starting(&client, deployment).await?;
        for node in nodes {
            // Docker would make them too, but as root's.
            for (mount, _) in project.mounts(node)? {
                let folder = deployment.folder.join(mount);
                environment::create_private_folder(&folder)
                    .map_err(|it| ToolError::file(&folder, it))?;
            }
        }
        let file = deployment.folder.join(COMPOSE_FILE);
        std::fs::write(&file, project.file()).map_err(|cause| ToolError::file(&file, cause))?;
        let file = file.to_string_lossy();
        let mut up = vec!["compose", "--project-name", &project.name, "--file", &file, "up"];
        up.extend(["--detach", "--force-recreate", "--remove-orphans"]);
        up.extend(nodes.iter().map(|node| node.name.as_str()));
        if let Err(error) = client.execute(&up).await {
            // Some may have started, and none of them will count as running.
            self.stop(deployment, nodes).await.ok();
            return Err(error);
        }
        self.0.lock().extend(nodes.iter().map(|node| (node.key(), CancellationToken::new())));
        Ok(())
    }

    async fn stop(&self, deployment: &Deployment, nodes: &[&NodeSpec]) -> Result<(), ToolError> {
        let watches = nodes.iter().filter_map(|node| self.0.lock().remove(&node.key()));
        watches.for_each(|watch| watch.cancel());
        // A network that was never launched needs no Docker to be stopped or deleted.
        if !deployment.folder.join(COMPOSE_FILE).exists() {
            return Ok(());
        }
        let client = Client::find(&deployment.programs)?;
        let project = Project::of(deployment);
        let present = client.containers(&project.name).await?;
        let is_meant = |name: &&str| nodes.iter().any(|node| project.container(node) == *name);
        let names: Vec<_> = present.iter().map(|it| it.name.as_str()).filter(is_meant).collect();
        if !names.is_empty() {
            client.execute(&[&["stop"], &names[..]].concat()).await?;
            // The images declare volumes of their own, which would pile up. Mounts are not touched.
            client.execute(&[&["rm", "--volumes"], &names[..]].concat()).await?;
        }
        if client.containers(&project.name).await?.is_empty() {
            client.remove_networks(&project.name).await?;
        }
        Ok(())
    }

    async fn crash(&self, deployment: &Deployment, node: &NodeSpec) -> Option<String> {
        let asked_to_stop = self.0.lock().get(&node.key())?.clone();
        let how = asked_to_stop.run_until_cancelled(wait_for_exit(deployment, node)).await;
        how.filter(|_| !asked_to_stop.is_cancelled())
    }

    async fn log(&self, deployment: &Deployment, node: &NodeSpec, lines: usize) -> Vec<String> {
        let container = Project::of(deployment).container(node);
        let log = async { Client::find(&deployment.programs)?.log(&container, lines).await };
        log.await.unwrap_or_default()
    }

    async fn issue_rune(
        &self,
        deployment: &Deployment,
        node: &NodeSpec,
    ) -> Result<String, ToolError> {
        let container = Project::of(deployment).container(node);
        let mut exec = vec!["exec", "--user", "clightning", &container];
        exec.extend(["lightning-cli", "--network", "regtest", "createrune"]);
        let answer = Client::find(&deployment.programs)?.query(&exec).await?;
        let answer: Value = serde_json::from_str(&answer).unwrap_or_default();
        let rune = answer["rune"].as_str().map(str::to_owned);
        rune.ok_or_else(|| ToolError::invalid_state(format!("{} issued no rune.", node.name)))
    }

    fn address(&self, node: &NodeSpec, protocol: Protocol) -> Result<String, ToolError> {
        address(node, protocol)
    }
}
