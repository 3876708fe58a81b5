//! Serves a fake bitcoind for each of the stand-in's bitcoind containers, while that one runs.

use std::time::Duration;

use hawser_testkit::nodes::FakeBitcoinds;
use tokio::task::JoinSet;

use super::*;

pub(super) struct Bitcoinds {
    pub(super) fakes: FakeBitcoinds,
    _tasks: JoinSet<()>,
}

impl Bitcoinds {
    pub(super) fn follow(containers: PathBuf, compose: PathBuf) -> Self {
        let fakes = FakeBitcoinds::default();
        let mut tasks = JoinSet::new();
        for name in ["backend1", "backend2", "backend3"] {
            tasks.spawn(serve(name, containers.clone(), compose.clone(), fakes.clone()));
        }
        Self { fakes, _tasks: tasks }
    }
}

async fn serve(name: &'static str, containers: PathBuf, compose: PathBuf, fakes: FakeBitcoinds) {
    let runs = || {
        let own = names_in(&containers).into_iter().filter(|it| it.ends_with(name));
        own.flat_map(|it| fs::read(containers.join(it))).any(|it| it.starts_with(b"running"))
    };
    let until = |wanted: bool| async move {
        while runs() != wanted {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    loop {
        until(true).await;
        let published = read_services(&compose)[name]["ports"][0].take();
        let port = published.as_str().unwrap().split(':').nth(1).unwrap();
        let _server = fakes.serve(name, port.parse().unwrap());
        until(false).await;
    }
}
