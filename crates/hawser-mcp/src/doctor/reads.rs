//! The read that proves each service.

use hawser_core::{Call, CallError, Catalogue, JsonObject, Naming, Selection, ToolError};
use serde_json::{Value, json};

use super::Finding;
use crate::config::Config;
use crate::services::Offer;

/// Reads from each of `chosen`. The rest of `unchosen` are only mentioned, and get no request.
pub(crate) async fn check_services(
    chosen: &[&Offer],
    unchosen: &[&Offer],
    config: &Config,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for offer in chosen {
        match offer.name {
            #[cfg(feature = "lab")]
            "lab" => findings.extend([lab(offer, config).await, daemons().await]),
            "polar" => findings.push(polar(offer, config).await),
            #[cfg(feature = "hashlock")]
            "hashlock" => findings.push(hashlock(offer, config).await),
            #[cfg(feature = "huly")]
            "huly" => findings.extend(huly(config).await),
            other => findings.push(Finding::skipped(other, "It has no check.")),
        }
    }
    // The lab keeps its own records. Every other service refuses to write without the journal.
    if chosen.iter().any(|offer| offer.name != "lab") {
        findings.push(journal(config).await);
    }
    findings.extend(unchosen.iter().map(|offer| {
        let name = offer.name;
        Finding::skipped(
            name,
            format!("Not set up. `hawser doctor {name}` checks it all the same."),
        )
    }));
    findings
}

/// Calls a tool as a client would.
async fn read(offer: &Offer, config: &Config, tool: &str) -> Result<JsonObject, ToolError> {
    let only_reads = Selection { read_only: true, ..Selection::default() };
    let catalogue = Catalogue::new(vec![(offer.build)(config)?], Naming::Bare, &only_reads)?;
    match catalogue.call(tool, json!({}), Call::default()).await {
        Ok(output) => Ok(output.structured().unwrap_or_default()),
        Err(CallError::Failed(error)) => Err(error),
        Err(CallError::UnknownTool(problem)) => Err(ToolError::internal(problem)),
    }
}

async fn networks(offer: &Offer, config: &Config) -> Result<String, ToolError> {
    let listing = read(offer, config, "list_networks").await?;
    match listing.get("networks").and_then(Value::as_array).map(Vec::len) {
        Some(1) => Ok("1 network".to_owned()),
        Some(count) => Ok(format!("{count} networks")),
        None => Err(ToolError::invalid_state("The answer holds no list of networks.")),
    }
}

/// The lab works without daemons, so their absence is no failure.
#[cfg(feature = "lab")]
async fn daemons() -> Finding {
    use hawser_lab::Availability;

    let (mut found, mut missing, mut fixes) = (Vec::new(), Vec::new(), Vec::new());
    for (name, outcome) in crate::services::lab_programs().availability().await {
        match outcome {
            Availability::Installed(version) => found.push(format!("{name} {version}")),
            Availability::Misconfigured(error) => return Finding::of("daemons", Err(error), ""),
            Availability::Unusable(error) => {
                missing.push(name);
                fixes.extend(
                    matches!(name, "lnd" | "docker")
                        .then(|| format!("{error} {}", error.recovery_hint)),
                );
            }
        }
    }
    if found.is_empty() {
        let advice = fixes.join("\nOr else: ");
        return Finding::skipped(
            "daemons",
            format!("None can run, so only ldk nodes can.\n{advice}"),
        );
    }
    let lacking = (!missing.is_empty()).then(|| format!(" Not usable: {}.", missing.join(", ")));
    Finding::ok("daemons", format!("{}.{}", found.join(", "), lacking.unwrap_or_default()))
}

#[cfg(feature = "lab")]
async fn lab(offer: &Offer, config: &Config) -> Finding {
    let (client, home) = (crate::services::lab_client(config), config.home.display());
    let was_stopped = client.status().await.is_ok_and(|status| !status.running);
    let found = networks(offer, config).await.map(|networks| format!("{networks} in {home}."));
    // A check should leave no process behind. Stopping the lab loses nothing.
    if was_stopped {
        drop(client.stop().await);
    }
    Finding::of(
        "lab",
        found,
        &format!("Make {home} a folder that you can write to, or set HAWSER_HOME to one."),
    )
}

async fn polar(offer: &Offer, config: &Config) -> Finding {
    let found = networks(offer, config).await.map(|networks| format!("The app has {networks}."));
    Finding::of(
        "polar",
        found,
        "Open Polar 4 or later, and give it and Hawser the same POLAR_MCP_PORT.",
    )
}

#[cfg(feature = "hashlock")]
async fn hashlock(offer: &Offer, config: &Config) -> Finding {
    use hawser_hashlock::Venue;
    let venue = crate::services::hashlock::settings(config).map(|settings| settings.venue());
    // Each of these needs the credential, which the public lists do not.
    let (tool, advice) = match venue {
        Ok(Venue::Graphql) => (
            "list_my_trades",
            "Check the network, and HASHLOCK_ENDPOINT if it is set. If the token was refused, \
             renew HASHLOCK_ACCESS_TOKEN, or set HASHLOCK_API_KEY instead.",
        ),
        Ok(Venue::V1) => (
            "whoami",
            "Check the network, and HASHLOCK_V1_URL if it is set. If the key was refused, renew \
             HASHLOCK_API_KEY.",
        ),
        Ok(Venue::Paper) => ("whoami", "Check that you can write to HAWSER_HOME."),
        Err(_) => ("whoami", "Correct config.toml."),
    };
    let found =
        read(offer, config, tool).await.map(|account| match (venue, account.get("network")) {
            (Ok(Venue::Paper), _) => "The paper market answers. No real funds move.".to_owned(),
            (_, Some(Value::String(network))) => {
                format!("The REST API accepts the key ({network}).")
            }
            _ => "The GraphQL API lists the account's trades.".to_owned(),
        });
    Finding::of("hashlock", found, advice)
}

#[cfg(feature = "huly")]
async fn huly(config: &Config) -> Vec<Finding> {
    use hawser_huly::Part;
    let settings = match crate::services::huly::settings(config) {
        Ok(settings) => settings,
        Err(error) => {
            return vec![Finding::of("huly", Err(error), "Correct the variable, or config.toml.")];
        }
    };
    let http = hawser_core::http::Http::new(config.outbound.clone());
    let finding = |(part, outcome): (Part, Option<_>)| {
        let (check, advice) = match part {
            Part::Accounts => (
                "huly accounts",
                "Check HULY_URL, and HAWSER_CA_FILE for a private certificate. If the login was \
                 refused, correct HULY_TOKEN or HULY_PASSWORD, or unset them and run `hawser login huly`.",
            ),
            Part::Socket => (
                "huly socket",
                "Check that Huly's transactor runs and that its proxy passes WebSocket upgrades. \
                 HULY_TRANSACTOR_URL overrides its address.",
            ),
            Part::Collaborator => (
                "huly collaborator",
                "Descriptions and documents need Huly's collaborator: check that it runs. \
                 HULY_COLLABORATOR_URL overrides its address.",
            ),
            Part::Files => (
                "huly files",
                "Attachments need Huly's file store: check that it runs, and that UPLOAD_URL or \
                 DATALAKE_URL in the config.json at HULY_URL can be reached from here.",
            ),
        };
        match outcome {
            Some(outcome) => Finding::of(check, outcome, advice),
            None => Finding::skipped(check, "It needs the check that failed above."),
        }
    };
    hawser_huly::probe(settings, http).await.into_iter().map(finding).collect()
}

async fn journal(config: &Config) -> Finding {
    let unknown = config.guard().journal().unknown_outcomes().await;
    let found = unknown.map(|unknown| match unknown.len() {
        0 => "It opens, and no write has an unknown outcome.".to_owned(),
        count => {
            format!("It opens. Writes with an unknown outcome: {count}. See `hawser approvals`.")
        }
    });
    Finding::of(
        "journal",
        found,
        "Check HAWSER_DATABASE_URL if it is set, or else that you can write to HAWSER_HOME.",
    )
}
