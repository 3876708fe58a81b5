//! The channels that an LND opens and accepts, each with the flag that changes it.

use std::collections::HashMap;

use hawser_core::ToolError;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Lnd;
use crate::command;
use crate::node::ChannelTerms;
use crate::spec::Implementation;

/// The smallest channel that LND opens, and by default accepts.
const SMALLEST: u64 = 20_000;
/// The largest channel without the feature for large ones, which LND calls wumbo.
const LARGEST_PLAIN: u64 = (1 << 24) - 1;
/// The largest channel that LND accepts by default with that feature.
const LARGEST_WUMBO: u64 = 1_000_000_000;
const WUMBO_FEATURE_BIT: &str = "19";
const ZERO_CONF_FEATURE_BIT: &str = "51";

#[derive(Deserialize)]
struct Info {
    features: HashMap<String, IgnoredAny>,
}

pub(super) async fn check_open(lnd: &Lnd, terms: &ChannelTerms) -> Result<(), ToolError> {
    let capacity = terms.capacity;
    if capacity < SMALLEST {
        let message = format!("{} opens no channel of under {SMALLEST} sats.", lnd.rest.node);
        return Err(ToolError::invalid_state(message)
            .hint("No flag of LND's changes that. Open a larger one, or from another node."));
    }
    if terms.is_zero_conf && !has_feature(lnd, ZERO_CONF_FEATURE_BIT).await? {
        let flags = ["protocol.zero-conf", "protocol.option-scid-alias"].map(|it| flag_of(lnd, it));
        let [first, second] = &flags;
        let name = &lnd.rest.node;
        return Err(ToolError::invalid_state(format!(
            "{name} opens no zero-conf channel. Its flags {first} and {second} change that."
        ))
        .hint("Set both with update_node_command and restart the node.")
        .detail("flag", flags.join(" ")));
    }
    check_wumbo(lnd, "opens", capacity).await
}

pub(super) async fn check_accept(lnd: &Lnd, capacity: u64) -> Result<(), ToolError> {
    let flags = command::flags(lnd.launcher, &lnd.spec)?;
    let setting = |name: &str| {
        let flag = flags.iter().rfind(|flag| flag.own_name() == name)?;
        flag.value.as_deref()?.parse::<u64>().ok()
    };
    let smallest = setting("minchansize").unwrap_or(SMALLEST);
    if capacity < smallest {
        return Err(refusal(
            lnd,
            &format!("accepts no channel of under {smallest}"),
            "minchansize",
        ));
    }
    check_wumbo(lnd, "accepts", capacity).await?;
    // LND takes 0 for its default.
    let largest = setting("maxchansize").filter(|sats| *sats > 0).unwrap_or(LARGEST_WUMBO);
    if capacity > largest {
        return Err(refusal(lnd, &format!("accepts no channel of over {largest}"), "maxchansize"));
    }
    Ok(())
}

async fn check_wumbo(lnd: &Lnd, verb: &str, capacity: u64) -> Result<(), ToolError> {
    if capacity <= LARGEST_PLAIN || has_feature(lnd, WUMBO_FEATURE_BIT).await? {
        return Ok(());
    }
    let limit = format!("{verb} no channel of over {LARGEST_PLAIN}");
    Err(refusal(lnd, &limit, "protocol.wumbo-channels"))
}

async fn has_feature(lnd: &Lnd, bit: &str) -> Result<bool, ToolError> {
    Ok(lnd.rest.get::<Info>("/v1/getinfo").await?.features.contains_key(bit))
}

/// One of LND's flags as this node's command spells it.
fn flag_of(lnd: &Lnd, name: &str) -> String {
    let group = if lnd.spec.implementation == Implementation::Litd { "lnd." } else { "" };
    format!("--{group}{name}")
}

fn refusal(lnd: &Lnd, limit: &str, flag: &str) -> ToolError {
    let flag = flag_of(lnd, flag);
    ToolError::invalid_state(format!(
        "{} {limit} sats. Its flag {flag} changes that.",
        lnd.rest.node
    ))
    .hint("Choose another size, or set the flag with update_node_command and restart the node.")
    .detail("flag", flag)
}
