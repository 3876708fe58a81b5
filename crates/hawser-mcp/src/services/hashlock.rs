//! The `hashlock` service, which trades on Hashlock Markets.

use hawser_core::guard::Limits;
use hawser_core::http::Http;
use hawser_core::{ErrorCode, Output, Service, ToolError, environment};
use hawser_hashlock::{ConfigFault, Overview, Settings, VenueKind};
use serde_json::Value;

use super::{Finding, Prompt, PromptArgument, Resource, ServiceDescriptor, call_read_tool};
use crate::config::{Config, Secret, SectionFault};
use crate::variables::{self, Variable};

const NAME: &str = "hashlock";

pub(super) const DESCRIPTOR: ServiceDescriptor = ServiceDescriptor {
    is_default: |config| config.paper || settings(config).is_ok_and(|it| it.has_credential()),
    variables: VARIABLES,
    check_section: Some(check_section),
    credential_header: Some("X-Hashlock-Token"),
    has_paper_mode: true,
    is_refusal: |output| matches!(output, Output::Json(body) if body.contains_key("outcome")),
    checks: Some(|config| Box::pin(async { vec![check(config).await] })),
    prompts: PROMPTS,
    resources: RESOURCES,
    ..ServiceDescriptor::new(NAME, "Trade on Hashlock Markets, live or on paper", build)
};

const VARIABLES: &[Variable] = &[
    Variable::new("HASHLOCK_API_KEY", "Key for Hashlock's REST API. A test key uses the sandbox")
        .secret()
        .asked(),
    Variable::new("HASHLOCK_V1_URL", "Hashlock's REST API, if not where the key implies"),
    Variable::new("HASHLOCK_ACCESS_TOKEN", "Token for Hashlock's older GraphQL API")
        .secret()
        .asked(),
    Variable::new("HASHLOCK_ENDPOINT", "Hashlock's GraphQL API, if not the public one"),
];

const PROMPTS: &[Prompt] = &[
    Prompt {
        name: "rehearse_swap",
        title: "Rehearse a swap",
        description: "Walks through a whole swap on the paper market, and then through its refund.",
        arguments: &[
            PromptArgument::required("sell", "What to give, such as 2 ETH"),
            PromptArgument::required("buy", "The token to get, such as USDC"),
        ],
        // Only the paper market has advance_clock, so this is never offered where funds are real.
        text: "\
Rehearse a swap with me on the paper market, where nothing is real. After each step, tell me in \
one line what is locked, who can take it, and the next deadline.

1. Ask for bids with `swap_quote`, and show me the best price and the fee.
2. Accept it with `swap_execute`, giving a limit price.
3. Fund my leg with `build_fund` and `broadcast_tx`. Say what a real wallet would ask me to sign.
4. Give `swap_status` the trade_id of step 2 as its handle. When it says to claim, do so with \
`build_claim` and `broadcast_tx`.
5. Now the bad day. Agree a second swap as in steps 1 and 2. Before funding it, have the other side \
vanish: `advance_clock` by 0 seconds, with silent true. Fund as in step 3. Move time past my \
timelock with `advance_clock`, and get my funds back with `build_refund` and `broadcast_tx`. Then \
set silent to false with `advance_clock`, since it stays set.
6. End with a short checklist for the real trade: when I must be present, and what I lose if not.",
    },
];

const RESOURCES: &[Resource] = &[
    Resource {
        uri: "hawser://hashlock/swaps",
        name: "swaps",
        description: "Your swaps, the most urgent first, with each one's next action and deadline.",
        media_type: Resource::JSON,
        tool: "list_swaps",
        fixed_arguments: &[],
        check: Ok,
    },
    Resource {
        uri: "hawser://hashlock/swaps/{swap_handle}",
        name: "swap",
        description: "One swap and its next action, or a request and its best bid.",
        media_type: Resource::JSON,
        tool: "swap_status",
        fixed_arguments: &[("max_wait_seconds", "0")],
        check: require_swap,
    },
];

fn build(config: &Config) -> Result<Service, ToolError> {
    let http = Http::new(config.outbound.clone());
    Ok(hawser_hashlock::service(settings(config)?, &config.home, config.guard().clone(), http))
}

/// What a person is shown of the live account, or of the paper market.
pub(crate) fn overview(config: &Config, paper: bool) -> Result<Overview, ToolError> {
    let settings = settings(&Config { paper, ..config.clone() })?;
    let http = Http::new(config.outbound.clone());
    Ok(Overview::new(settings, &config.home, config.guard().clone(), http))
}

/// The limits that `config.toml` holds at this moment, unless it cannot be read.
pub(crate) fn limits_in_file(is_paper: bool) -> Option<Limits> {
    let section = super::load_config(super::ALL).ok()?.section(NAME);
    Some(hawser_hashlock::Config::from_section(section).ok()?.limits(is_paper))
}

/// The settings of the server itself, or of the HTTP caller whose token `config` holds.
pub(crate) fn settings(config: &Config) -> Result<Settings, ToolError> {
    if config.paper {
        let settings =
            Settings::paper(hawser_hashlock::Config::from_section(config.section(NAME))?);
        #[cfg(feature = "lab")]
        let settings = settings.with_lab(|| super::lab::build(config))?;
        return Ok(settings);
    }
    if let Some(name) = variables::mistaken_paper_switch() {
        let message = format!(
            "{name} is set, but Hawser has no such variable, and would have used the live venue."
        );
        return Err(ToolError::validation(message).hint(format!("Pass --paper, or unset {name}.")));
    }
    let section = hawser_hashlock::Config::from_section(config.section(NAME))?;
    let Some(token) = config.caller_tokens.get(NAME).map(Secret::expose) else {
        return Ok(Settings::new(environment::variable, section));
    };
    // The addresses stay the server's. Of the credentials, there is only the caller's.
    let is_key = token.starts_with("hk_");
    let variable = |name: &str| match name {
        "HASHLOCK_API_KEY" => is_key.then(|| token.to_owned()),
        "HASHLOCK_ACCESS_TOKEN" => (!is_key).then(|| token.to_owned()),
        _ => environment::variable(name),
    };
    Ok(Settings::new(variable, section))
}

fn check_section(section: Value) -> Vec<SectionFault> {
    let faults = hawser_hashlock::Config::read(section).err().into_iter().flatten();
    faults.map(|ConfigFault { path, message }| SectionFault { path, message }).collect()
}

/// Makes an error of the outcome with which `swap_status` answers an unknown handle.
fn require_swap(output: Output) -> Result<Output, ToolError> {
    match &output {
        Output::Json(body) if body.get("outcome").is_some_and(|it| it == "SWAP_NOT_FOUND") => {
            Err(ToolError::new(ErrorCode::TradeNotFound, "This account has no such swap.")
                .hint("hawser://hashlock/swaps lists those it has."))
        }
        _ => Ok(output),
    }
}

async fn check(config: &Config) -> Finding {
    let venue = settings(config).map(|settings| settings.venue());
    // Each of these tools needs the credential, unlike the public lists.
    let (tool, advice) = match venue {
        Ok(VenueKind::Graphql) => (
            "list_my_trades",
            "Check the network, and HASHLOCK_ENDPOINT if it is set. If the token was refused, \
             renew HASHLOCK_ACCESS_TOKEN, or set HASHLOCK_API_KEY instead.",
        ),
        Ok(VenueKind::V1) => (
            "whoami",
            "Check the network, and HASHLOCK_V1_URL if it is set. If the key was refused, renew \
             HASHLOCK_API_KEY.",
        ),
        Ok(VenueKind::Paper) => ("whoami", "Check that you can write to HAWSER_HOME."),
        Err(_) => ("whoami", "Correct config.toml."),
    };
    let account = async { call_read_tool(build(config)?, tool).await };
    let outcome = account.await.map(|account| match (venue, account.get("network")) {
        (Ok(VenueKind::Paper), _) => "The paper market answers. No real funds move.".to_owned(),
        (_, Some(Value::String(network))) => format!("The REST API accepts the key ({network})."),
        _ => "The GraphQL API lists the account's trades.".to_owned(),
    });
    Finding::of(NAME, outcome, advice)
}
