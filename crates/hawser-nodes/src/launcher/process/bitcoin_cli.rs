//! As much of `bitcoin-cli` as Core Lightning uses. It reaches its chain only by running that
//! program, which a user of the embedded chain need not have.

use std::collections::HashMap;
use std::io::BufRead;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::http::{Http, HttpSettings, Method, Request, Url};
use serde_json::{Value, json};

use super::amounts::bitcoind_text;

const TIMEOUT: Duration = Duration::from_secs(60);
/// The largest block, in hex.
const LARGEST_ANSWER: usize = 16 << 20;

/// Makes one call to a port on loopback. Gives what to print on stdout, or else the exit code and
/// what to print on stderr.
pub async fn bitcoin_cli(
    arguments: &[String],
    stdin: impl BufRead,
) -> Result<String, (u8, String)> {
    let failed = |cause: String| (1, format!("error: {cause}\n"));
    let request = Order::read(arguments, stdin).and_then(Order::into_request).map_err(failed)?;
    let http = Http::new(HttpSettings { timeout: TIMEOUT, ca_file: None });
    let answer = http.once(&request).await.map_err(|cause| failed(cause.to_string()))?;
    let unreadable = |_| failed(format!("the chain answered {}", answer.status));
    printed(&serde_json::from_slice(&answer.body).map_err(unreadable)?)
}

#[derive(Debug, PartialEq)]
struct Order {
    port: u16,
    credentials: String,
    call: Value,
}

impl Order {
    fn read(arguments: &[String], stdin: impl BufRead) -> Result<Self, String> {
        let (options, words) =
            arguments.split_at(arguments.iter().take_while(|it| it.starts_with('-')).count());
        let options: HashMap<_, _> =
            options.iter().map(|it| it.split_once('=').unwrap_or((it.as_str(), ""))).collect();
        let option = |name| options.get(name).copied().unwrap_or_default();
        let mut lines = stdin.lines().map_while(Result::ok);
        let password = match options.contains_key("-stdinrpcpass") {
            true => lines.next().unwrap_or_default(),
            false => option("-rpcpassword").to_owned(),
        };
        let mut words = words.to_vec();
        if options.contains_key("-stdin") {
            words.extend(lines);
        }
        let (method, params) = words.split_first().ok_or("no method was given")?;
        // Its parameters are small numbers, words and long runs of hex.
        let typed = |word: &String| match word.parse::<u32>() {
            Ok(number) if number.to_string() == *word => json!(number),
            _ => json!(word),
        };
        Ok(Self {
            port: option("-rpcport").parse().map_err(|_| "-rpcport needs a port")?,
            credentials: format!("{}:{password}", option("-rpcuser")),
            call: json!({"id": 1, "method": method, "params": Value::from_iter(params.iter().map(typed))}),
        })
    }

    fn into_request(self) -> Result<Request, String> {
        let url = Url::parse(&format!("http://127.0.0.1:{}", self.port));
        let request = Request::new(Method::POST, url.map_err(|cause| cause.to_string())?);
        let authorization = format!("Basic {}", STANDARD.encode(self.credentials));
        let request = request.body_cap(LARGEST_ANSWER).json(&self.call);
        request.header("authorization", &authorization).map_err(|error| error.message)
    }
}

/// Core Lightning tells a missing block or a known transaction by the exit code.
fn printed(answer: &Value) -> Result<String, (u8, String)> {
    match (&answer["error"], &answer["result"]) {
        (Value::Null, Value::Null) => Ok(String::new()),
        (Value::Null, Value::String(text)) => Ok(format!("{text}\n")),
        (Value::Null, result) => Ok(bitcoind_text(result)),
        (error, _) => {
            let code = error["code"].as_i64().unwrap_or(-1);
            let message = error["message"].as_str().unwrap_or_default();
            let exit = u8::try_from(code.unsigned_abs()).unwrap_or(1).max(1);
            Err((exit, format!("error code: {code}\nerror message:\n{message}\n")))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Order, printed};

    fn order(line: &str, stdin: &str) -> Result<Order, String> {
        Order::read(&Vec::from_iter(line.split(' ').map(str::to_owned)), stdin.as_bytes())
    }

    #[test]
    fn the_password_and_the_parameters_may_come_on_stdin() {
        let hash = format!("{:064}", 7);
        let line = "-regtest -rpcclienttimeout=60 -rpcport=9 -rpcuser=me";
        let piped =
            order(&format!("{line} -stdinrpcpass -stdin getblock"), &format!("pw\n{hash}\n0\n"));
        let call = json!({"id": 1, "method": "getblock", "params": [hash, 0]});
        assert_eq!(piped, Ok(Order { port: 9, credentials: "me:pw".into(), call }));
        assert_eq!(order(&format!("{line} -rpcpassword=pw getblock {hash} 0"), "unread"), piped);
    }

    #[test]
    fn no_port_or_method_is_assumed() {
        assert_eq!(order("-regtest getblockcount", ""), Err("-rpcport needs a port".into()));
        assert_eq!(order("-regtest -rpcport=9", ""), Err("no method was given".into()));
    }

    #[test]
    fn answers_are_printed_as_bitcoin_cli_prints_them() {
        let result = |result| printed(&json!({"result": result, "error": null})).unwrap();
        assert_eq!(result(json!(null)), "");
        assert_eq!(result(json!("00ff")), "00ff\n");
        assert_eq!(result(json!({"feerate": 0.00001})), "{\"feerate\":0.00001000}\n");
        let exit = |code| printed(&json!({"error": {"code": code, "message": "no"}})).unwrap_err();
        assert_eq!(exit(-8), (8, "error code: -8\nerror message:\nno\n".into()));
        assert_eq!([exit(-32601).0, exit(0).0], [1, 1]);
    }
}
