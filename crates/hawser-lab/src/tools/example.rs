//! The tool that `docs/architecture.md` adds as its example, so that the page stays true.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LIGHTNING;
use super::contexts::NetworkReader;

const GET_LIQUIDITY: About = About {
    name: "get_liquidity",
    toolset: LIGHTNING,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Adds up what a Lightning node and its peers hold in its active channels.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetLiquidity {
    /// A Lightning node.
    node_name: Id,
}

#[derive(Serialize, JsonSchema)]
struct Liquidity {
    /// On its own side, in satoshis.
    outbound: u64,
    /// On its peers' side, in satoshis.
    inbound: u64,
}

async fn get_liquidity(
    network: NetworkReader,
    input: GetLiquidity,
) -> Result<Liquidity, ToolError> {
    let mut channels = network.node(&input.node_name)?.channels().await?;
    channels.retain(|channel| channel.is_active);
    Ok(Liquidity {
        outbound: channels.iter().map(|channel| channel.local).sum(),
        inbound: channels.iter().map(|channel| channel.remote).sum(),
    })
}

mod tests {
    use std::sync::Arc;

    use hawser_core::{Call, Catalogue, Naming, Registry, Selection};
    use serde_json::{Value, json};

    use super::*;
    use crate::Lab;
    use crate::tools::{Backend, Subset, Tools, service};

    #[test]
    fn the_page_shows_this_code() {
        let source = include_str!("example.rs").replace('\r', "");
        let code = &source[source.find("const GET").unwrap()..source.find("\nmod tests").unwrap()];
        let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/architecture.md");
        assert!(std::fs::read_to_string(page).unwrap().replace('\r', "").contains(code));
    }

    #[tokio::test]
    async fn it_works_once_it_is_registered() {
        let home = tempfile::tempdir().unwrap();
        let backend = Backend::Here(Lab::open(home.path()).unwrap());
        let registry = Registry::new(Arc::new(backend.clone()));
        let mut tools = Tools { registry, subset: Subset::All };
        tools.add(GET_LIQUIDITY, get_liquidity);
        let mut lab = service(backend);
        lab.tools.extend(tools.registry.into_tools());
        let catalogue = Catalogue::new(vec![lab], Naming::Bare, &Selection::default()).unwrap();
        let call = async |tool, arguments| {
            let output = catalogue.call(tool, arguments, Call::default()).await;
            Value::from(output.unwrap().structured())
        };

        let yaml = "version: 1\nshape: {kind: line, nodes: 2, capacity: 90000, push: 20000}";
        call("run_scenario", json!({"yaml": yaml, "keep": true})).await;
        let liquidity = call("get_liquidity", json!({"networkId": 1, "nodeName": "bob"})).await;
        assert_eq!(liquidity, json!({"outbound": 20_000, "inbound": 70_000}));
    }
}
