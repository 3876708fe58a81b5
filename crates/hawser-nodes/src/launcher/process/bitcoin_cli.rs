//! As much of `bitcoin-cli` as Core Lightning uses. It reaches its chain only by running that
//! program, which a user of the lab need not have.

use std::collections::HashMap;
use std::io::BufRead;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::http::{Http, HttpSettings, Method, Request, Url};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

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
    let request =
        Invocation::read(arguments, stdin).and_then(Invocation::into_request).map_err(failed)?;
    let http = Http::new(HttpSettings { timeout: TIMEOUT, ca_file: None });
    let answer = http.once(&request).await.map_err(|cause| failed(cause.to_string()))?;
    let unreadable = |_| failed(format!("the chain answered {}", answer.status));
    printed(&serde_json::from_slice(&answer.body).map_err(unreadable)?)
}

#[derive(Debug, PartialEq)]
struct Invocation {
    port: u16,
    credentials: String,
    call: Value,
}

impl Invocation {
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

#[derive(Deserialize)]
struct Response {
    /// Kept as it was written, since Core Lightning reads no amount that lacks its eight decimals.
    result: Option<Box<RawValue>>,
    error: Option<RpcError>,
}

#[derive(Deserialize)]
struct RpcError {
    code: i64,
    message: String,
}

/// What `bitcoin-cli` would print. Core Lightning tells a missing block or a known transaction by
/// the exit code.
fn printed(response: &Response) -> Result<String, (u8, String)> {
    if let Some(RpcError { code, message }) = &response.error {
        let exit = u8::try_from(code.unsigned_abs()).unwrap_or(1).max(1);
        return Err((exit, format!("error code: {code}\nerror message:\n{message}\n")));
    }
    let Some(result) = &response.result else { return Ok(String::new()) };
    // A string is printed without its quotes.
    let text = serde_json::from_str::<String>(result.get());
    Ok(format!("{}\n", text.as_deref().unwrap_or(result.get())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Invocation, printed};

    fn invocation(line: &str, stdin: &str) -> Result<Invocation, String> {
        Invocation::read(&Vec::from_iter(line.split(' ').map(str::to_owned)), stdin.as_bytes())
    }

    #[test]
    fn the_password_and_the_parameters_may_come_on_stdin() {
        let hash = format!("{:064}", 7);
        let line = "-regtest -rpcclienttimeout=60 -rpcport=9 -rpcuser=me";
        let piped = invocation(
            &format!("{line} -stdinrpcpass -stdin getblock"),
            &format!("pw\n{hash}\n0\n"),
        );
        let call = json!({"id": 1, "method": "getblock", "params": [hash, 0]});
        assert_eq!(piped, Ok(Invocation { port: 9, credentials: "me:pw".into(), call }));
        assert_eq!(
            invocation(&format!("{line} -rpcpassword=pw getblock {hash} 0"), "unread"),
            piped
        );
    }

    #[test]
    fn no_port_or_method_is_assumed() {
        assert_eq!(invocation("-regtest getblockcount", ""), Err("-rpcport needs a port".into()));
        assert_eq!(invocation("-regtest -rpcport=9", ""), Err("no method was given".into()));
    }

    #[test]
    fn answers_are_printed_as_bitcoin_cli_prints_them() {
        let of = |text: String| printed(&serde_json::from_str(&text).unwrap());
        let result = |raw| of(format!(r#"{{"result":{raw},"error":null}}"#)).unwrap();
        assert_eq!(result("null"), "");
        assert_eq!(result(r#""00ff""#), "00ff\n");
        assert_eq!(result(r#"{"feerate":0.00001000}"#), "{\"feerate\":0.00001000}\n");
        let refusal = |code| json!({"error": {"code": code, "message": "no"}}).to_string();
        let exit = |code| of(refusal(code)).unwrap_err();
        assert_eq!(exit(-8), (8, "error code: -8\nerror message:\nno\n".into()));
        assert_eq!([exit(-32601).0, exit(0).0], [1, 1]);
    }
}
