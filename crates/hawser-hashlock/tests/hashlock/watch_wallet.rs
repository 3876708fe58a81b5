//! A wallet behind a `signer` program, and a `notify` program, for the watcher's tests.
//!
//! The signer is a shell script that passes each request to a thread here, which really signs it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use serde_json::{Value, json};

use crate::wallet;

const SIGNER: &str = r#"
    cat > "$0/$$.part" && mv "$0/$$.part" "$0/$$.request" || exit 1
    while [ ! -e "$0/$$.answer" ]; do [ -d "$0" ] || exit 1; sleep 0.02; done
    [ -s "$0/$$.answer" ] || { echo "the device is locked" >&2; exit 1; }
    cat "$0/$$.answer""#;

/// Runs before each answer. It gives whether to sign.
type Hook = Box<dyn FnMut(&Value) -> bool + Send>;

#[derive(Default)]
struct State {
    requests: Vec<Value>,
    hook: Option<Hook>,
}

pub(crate) struct Wallet {
    folder: tempfile::TempDir,
    state: Arc<Mutex<State>>,
}

impl Wallet {
    pub(crate) fn start() -> Self {
        let wallet = Self { folder: tempfile::tempdir().unwrap(), state: Arc::default() };
        let (folder, state) = (wallet.folder.path().to_owned(), Arc::downgrade(&wallet.state));
        std::thread::spawn(move || serve(&folder, &state));
        wallet
    }

    /// The value of `signer`.
    pub(crate) fn signer(&self) -> Value {
        json!(["sh", "-c", SIGNER, self.folder.path()])
    }

    /// The value of `notify`.
    pub(crate) fn notify(&self) -> Value {
        json!(["sh", "-c", r#"cat >> "$0""#, self.notifications_file()])
    }

    fn notifications_file(&self) -> PathBuf {
        self.folder.path().join("notifications")
    }

    pub(crate) fn notifications(&self) -> Vec<Value> {
        let text = fs::read_to_string(self.notifications_file()).unwrap_or_default();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.state.lock().unwrap().requests.clone()
    }

    /// The `step` of each request so far.
    pub(crate) fn steps(&self) -> Vec<String> {
        self.requests().iter().map(|it| it["step"].as_str().unwrap().to_owned()).collect()
    }

    pub(crate) fn before_signing(&self, hook: impl FnMut(&Value) -> bool + Send + 'static) {
        self.state.lock().unwrap().hook = Some(Box::new(hook));
    }
}

fn serve(folder: &Path, state: &Weak<Mutex<State>>) {
    while let Some(state) = state.upgrade() {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        for path in paths.filter(|path| path.extension().is_some_and(|it| it == "request")) {
            let request: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
            fs::remove_file(&path).unwrap();
            let mut state = state.lock().unwrap();
            state.requests.push(request.clone());
            let number = state.requests.len() as u8;
            let is_willing = state.hook.as_mut().is_none_or(|hook| hook(&request));
            let answer = is_willing.then(|| sign(&request["material"], number).to_string());
            let draft = path.with_extension("draft");
            // The test may have ended, and its folder with it.
            let _ = fs::write(&draft, answer.unwrap_or_default())
                .and_then(|()| fs::rename(draft, path.with_extension("answer")));
        }
        drop(state);
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Each request has another `number`, so that a second funding would be a second payment.
fn sign(material: &Value, number: u8) -> Value {
    match material["sign"].as_str().unwrap() {
        "evm-tx" => json!({"signed": wallet::evm_transactions(material, u64::from(number) * 2)}),
        "btc-payment" => json!({"signed": [wallet::payment(material, number, 0)]}),
        _ => wallet::signatures(material),
    }
}
