//! The prompt `rehearse_swap`, followed to the letter on the paper market.

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{hawser, over_stdio};

struct Agent {
    home: TempDir,
    /// The tools that the prompt names and that are yet to be called, the next one last.
    script: Vec<String>,
}

impl Agent {
    fn prompted(buy: &str) -> Self {
        let mut agent = Self { home: tempdir().unwrap(), script: Vec::new() };
        let params = json!({"name": "rehearse_swap", "arguments": {"sell": "2 ETH", "buy": buy}});
        let prompt = agent.ask("prompts/get", params);
        let text = prompt["messages"][0]["content"]["text"].as_str().unwrap();
        agent.script = text.rsplit('`').skip(1).step_by(2).map(str::to_owned).collect();
        agent
    }

    fn ask(&self, method: &str, params: Value) -> Value {
        let server = hawser(&self.home, &["serve", "hashlock", "--paper"]);
        over_stdio(server, method, params)["result"].take()
    }

    fn call(&self, tool: &str, arguments: Value) -> Value {
        let mut result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(result.is_object() && result["isError"] != true, "{tool}: {result}");
        result["structuredContent"].take()
    }

    /// A call that the prompt must name next.
    fn step(&mut self, tool: &str, arguments: Value) -> Value {
        assert_eq!(self.script.pop().as_deref(), Some(tool));
        self.call(tool, arguments)
    }

    fn send(&mut self, builder: &str, id: &Value) {
        let built = self.step(builder, json!({"id": id}));
        self.step("broadcast_tx", json!({"chain": "evm", "signed": built["signed"]}));
    }

    /// Goes back to earlier steps.
    fn repeat(&mut self, tools: [&str; 2]) {
        self.script.extend(tools.into_iter().rev().map(str::to_owned));
    }

    fn agree(&mut self, buy: &str) -> Value {
        let order = json!({"side": "SELL", "amount": "2", "baseToken": "ETH", "quoteToken": buy});
        let asked = self.step("swap_quote", order);
        let terms =
            json!({"swap_handle": asked["swap_handle"], "limit_price": asked["best_bid"]["price"]});
        self.step("swap_execute", terms)["trade_id"].take()
    }

    fn swap(&self, id: &Value) -> Value {
        self.call("swap_status", json!({"swap_handle": id}))
    }
}

#[test]
fn the_steps_reach_a_claim_and_a_refund_in_either_role() {
    let roles = ["USDC", "BTC"].map(|buy| {
        let mut agent = Agent::prompted(buy);
        let id = agent.agree(buy);
        agent.send("build_fund", &id);
        let mut funded = agent.step("swap_status", json!({"swap_handle": id}));
        assert_eq!(funded["next_action"], "claim", "{funded}");
        agent.send("build_claim", &id);
        assert_eq!(agent.swap(&id)["get"]["state"], "claimed");

        agent.repeat(["swap_quote", "swap_execute"]);
        let id = agent.agree(buy);
        agent.step("advance_clock", json!({"seconds": 0, "silent": true}));
        agent.repeat(["build_fund", "broadcast_tx"]);
        agent.send("build_fund", &id);
        agent.step("advance_clock", json!({"seconds": 200_000}));
        agent.send("build_refund", &id);
        assert_eq!(agent.swap(&id)["give"]["state"], "refunded");
        agent.step("advance_clock", json!({"seconds": 0, "silent": false}));
        assert_eq!(agent.script, [""; 0]);
        funded["role"].take()
    });
    assert_ne!(roles[0], roles[1]);
}
