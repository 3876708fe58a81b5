//! What a model is shown, and what `create_rfq` teaches it.

use hawser_core::{Call, ErrorCode};
use hawser_hashlock::{Config, Settings};
use serde_json::json;

use crate::harness::*;

fn description() -> &'static str {
    Harness::new(TOKEN).catalogue().find("create_rfq").unwrap().tool.about().description
}

#[test]
fn every_venue_lists_plain_short_tools_and_opens_nothing() {
    for (credential, count) in [(TOKEN, 18), (LIVE_KEY, 33), (PAPER, 34)] {
        let harness = Harness::new(credential);
        let catalogue = harness.catalogue();
        assert!(catalogue.instructions().len() < 2000);
        assert_eq!(catalogue.entries().count(), count);
        for entry in catalogue.entries() {
            let schema = json!(**entry.tool.schema().listed());
            assert!(entry.tool.about().description.len() < 2000, "{}", entry.name);
            assert!(
                ["$ref", "anyOf", "oneOf", "allOf", "\"format\""]
                    .iter()
                    .all(|word| !schema.to_string().contains(word)),
                "{schema}"
            );
            for (name, property) in schema["properties"].as_object().unwrap() {
                assert!(
                    property["type"].is_string() && property["description"].is_string(),
                    "{} {name}",
                    entry.name
                );
            }
        }
        assert!(
            harness.fake.seen().is_empty()
                && harness.home.path().read_dir().unwrap().next().is_none()
        );
    }
}

#[tokio::test]
async fn without_a_credential_the_call_says_what_to_set() {
    let harness = Harness::new(PAPER);
    let catalogue = catalogue(
        Settings::new(|_| None, Config::default()),
        harness.home.path(),
        harness.guard(),
        60,
    );
    let Err(hawser_core::CallError::Failed(error)) =
        catalogue.call("create_rfq", order(json!({})), Call::default()).await
    else {
        panic!("paper must never be a fallback");
    };
    assert!(
        error.code == ErrorCode::Unauthorized && error.recovery_hint.contains("HASHLOCK_API_KEY")
    );
}

#[test]
fn each_rule_is_taught_in_the_description_or_at_its_argument() {
    let harness = Harness::new(TOKEN);
    let catalogue = harness.catalogue();
    let arguments = &catalogue.find("create_rfq").unwrap().tool.schema().listed()["properties"];
    for (argument, rule) in [
        (None, "$10k|cross-chain|private|sub-second|without makers"),
        (
            Some("side"),
            "SELL:|sell X|swap X for Y|exchange X to Y|convert X to Y|liquidate X|cash out X|sat|\
             çıkar|boşalt|X karşılığı Y",
        ),
        (Some("side"), "BUY:|buy X with Y|acquire X|pay Y for X|get X using Y|al,|topla"),
        (
            Some("baseChain"),
            "named chain wins|Omitted: the token's MAINNET|SUI leg|\
             test, testnet, demo, test mode or sınama, every leg|other stays on mainnet|ask",
        ),
        (Some("amount"), "as typed|never wei or sats|dollar size|convert and confirm"),
        (
            Some("expiresIn"),
            "Default 300|quick, urgent, hızlı or acele, 60-120|\
             leave open, take your time or uzun süre, 600-1800|86400",
        ),
        (
            Some("isBlind"),
            "True for ghost|anonymous|hide identity|private auction|gizli|kimliğimi gizle",
        ),
        (None, "unsupported token do not call|nearest pair"),
        (
            None,
            "restate side, amount, both chains, auction type and expiry|get a yes|\
             approved exactly that",
        ),
    ] {
        let text =
            argument.map_or_else(|| description().to_owned(), |it| arguments[it].to_string());
        assert!(
            text.lines().any(|line| rule.split('|').all(|words| line.contains(words))),
            "{rule}"
        );
    }
}

#[tokio::test]
async fn each_worked_example_is_an_order_that_goes_out_as_written() {
    let examples: Vec<_> =
        description().lines().filter_map(|line| Some(line.split_once(" → ")?.1)).collect();
    assert_eq!(
        examples,
        [
            "SELL 0.1 SUI/sui for ETH/sepolia, 300 s",
            "SELL 2 ETH/ethereum for USDC/ethereum, 300 s, blind",
            "BUY 0.05 BTC/bitcoin for USDT/ethereum, 1200 s",
            "SELL 1 SUI/sui-testnet for ETH/sepolia, 300 s",
        ]
    );
    let harness = Harness::new(TOKEN);
    for example in examples {
        let word: Vec<_> = example.split([' ', '/', ',']).filter(|word| !word.is_empty()).collect();
        let arguments = json!({
            "side": word[0],
            "amount": word[1],
            "baseToken": word[2],
            "baseChain": word[3],
            "quoteToken": word[5],
            "quoteChain": word[6],
            "expiresIn": word[7].parse::<u32>().unwrap(),
            "isBlind": word.contains(&"blind"),
        });
        harness.ok("create_rfq", arguments.clone()).await;
        assert_eq!(harness.writes().pop().unwrap().body, arguments);
    }
    harness.ok("create_rfq", order(json!({"baseToken": "sui"}))).await;
    assert_eq!(harness.writes().pop().unwrap().body["baseChain"], "sui");
}
