//! Watchers in processes of their own, which are killed, frozen and doubled.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hawser_core::guard::{ApprovalMode, Guard};
use hawser_core::http::{Http, HttpSettings};
use hawser_hashlock::Watcher;
use hawser_testkit::hashlock::Fault;
use serde_json::{Value, json};

use crate::harness::*;
use crate::watch::{Scene, orders};

#[tokio::test]
#[ignore = "the child process of the other tests here"]
async fn child() {
    let Ok(job) = std::env::var("HAWSER_TEST_JOB") else { return };
    let job: Value = serde_json::from_str(&job).unwrap();
    let home = Path::new(job["home"].as_str().unwrap());
    let settings = settings(LIVE_KEY, job["url"].as_str().unwrap(), job["section"].clone());
    let guard = Guard::new(home, ApprovalMode::Ask);
    let mut watcher =
        Watcher::new(settings, home, &guard, Http::new(HttpSettings::default())).unwrap();
    for _ in 0..8 {
        if watcher.pass(&mut |event| eprintln!("{}", event.message)).await.open == 0 {
            return;
        }
    }
    panic!("the swap is not settled");
}

fn spawn(scene: &Scene, url: &str) -> Child {
    let Harness { home, section, .. } = &scene.harness;
    Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "watch_processes::child", "--ignored"])
        .env(
            "HAWSER_TEST_JOB",
            json!({"home": home.path(), "url": url, "section": section}).to_string(),
        )
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Kills a watcher the first time that it reaches each point.
#[derive(Default)]
struct Killer {
    watcher: Option<Child>,
    reached: BTreeSet<String>,
    /// The last write or request to the signer, which tells the reads after it from earlier ones.
    stage: String,
}

impl Killer {
    fn reach(&mut self, point: String, is_stage: bool) {
        let is_new = self.reached.insert(match is_stage {
            true => point.clone(),
            false => format!("{point} after {}", self.stage),
        });
        if is_stage {
            self.stage = point;
        }
        if let Some(watcher) = self.watcher.as_mut().filter(|_| is_new) {
            watcher.kill().unwrap();
            watcher.wait().unwrap();
        }
    }
}

/// The watcher dies while it waits for each answer: of the venue, of a chain and of the signer. A
/// transaction is lost with it once, and then arrives without its learning so.
#[tokio::test]
async fn a_watcher_killed_at_each_step_pays_once_and_completes() {
    for order in orders() {
        let scene = Scene::new(order).await;
        let killer = Arc::new(Mutex::new(Killer::default()));
        let at_signer = killer.clone();
        scene.wallet.before_signing(move |request| {
            at_signer.lock().unwrap().reach(format!("signer {}", request["step"]), true);
            true
        });
        let at_request = killer.clone();
        let mut lost = BTreeSet::new();
        scene.harness.fake.intercept(move |seen| {
            // The builders store nothing, and a transaction is known by its function or its kind.
            let signed = seen.body["signed"].to_string();
            let kind = ["095ea7b3", "8d1e69c8", "bd66528a", "psbt"].map(|it| signed.contains(it));
            let point = format!("{} {} {kind:?}", seen.target, seen.body["leg"]);
            let is_lost = seen.target == "POST /tx/broadcast" && lost.insert(kind);
            at_request.lock().unwrap().reach(format!("{point} {is_lost}"), seen.is_write);
            is_lost.then_some(Fault::DropBefore)
        });
        let mut kills = 0;
        loop {
            {
                let mut killer = killer.lock().unwrap();
                killer.watcher = Some(spawn(&scene, &scene.harness.fake.v1_url()));
            }
            let status = loop {
                let watcher = killer.lock().unwrap().watcher.as_mut().unwrap().try_wait();
                match watcher.unwrap() {
                    Some(status) => break status,
                    None => std::thread::sleep(Duration::from_millis(5)),
                }
            };
            if status.code().is_some() {
                let watcher = killer.lock().unwrap().watcher.take().unwrap();
                let said = watcher.wait_with_output().unwrap().stdout;
                assert!(status.success(), "{}", String::from_utf8_lossy(&said));
                break;
            }
            kills += 1;
            assert!(scene.payments() <= 1);
            if scene.payments() == 0 {
                assert!(!scene.is_secret_out());
            }
        }
        scene.assert_ended("You have been paid").await;
        assert!(kills >= 15 && scene.payments() == 1, "{kills} kills");
    }
}

/// The two have the venue under different spellings, so they do not take turns, as on two hosts.
#[tokio::test]
async fn of_two_watchers_that_both_sign_a_funding_one_is_sent() {
    for order in orders() {
        let scene = Scene::new(order).await;
        scene.pass().await;
        let (asked, was_asked) = std::sync::mpsc::channel();
        let frozen = Arc::new(Mutex::new(None::<Child>));
        let signal = |child: &Child, signal: &str| {
            assert!(
                Command::new("kill")
                    .args([signal, &child.id().to_string()])
                    .status()
                    .unwrap()
                    .success()
            );
        };
        let first = frozen.clone();
        let mut is_first = true;
        scene.wallet.before_signing(move |_| {
            if std::mem::take(&mut is_first) {
                signal(first.lock().unwrap().as_ref().unwrap(), "-STOP");
                asked.send(()).unwrap();
            }
            true
        });
        let url = scene.harness.fake.v1_url();
        {
            let mut frozen = frozen.lock().unwrap();
            *frozen = Some(spawn(&scene, &format!("{url}/")));
        }
        was_asked.recv_timeout(Duration::from_secs(120)).unwrap();
        scene.harness.fake.silence_traders(true);
        scene.pass().await;
        scene.harness.fake.silence_traders(false);

        let first = frozen.lock().unwrap().take().unwrap();
        signal(&first, "-CONT");
        let output = first.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        assert_eq!(scene.wallet.steps(), ["fund", "fund", "claim"]);
        assert_eq!(scene.payments(), 1);
        scene.assert_ended("You have been paid").await;
    }
}

#[tokio::test]
async fn watchers_on_one_machine_take_turns() {
    let scene = Scene::new(order(json!({}))).await;
    let watchers = [(); 3].map(|()| spawn(&scene, &scene.harness.fake.v1_url()));
    for watcher in watchers {
        assert!(watcher.wait_with_output().unwrap().status.success());
    }
    assert_eq!(scene.wallet.steps(), ["fund", "claim"]);
    assert_eq!(scene.wallet.notifications().len(), 7);
}
