//! Docker networks, on a stand-in for the `docker` command whose bitcoinds are fakes.

mod bitcoind;
mod compose;
mod containers;
mod engine;
mod launcher;

use std::fs;
use std::path::Path;

use hawser_lab::{ProgramPaths, Programs};

use self::containers::Bitcoinds;
use super::polar_zips::{polar_node, write_polar_zip};
use super::*;

fn bench_with(docker: &Path) -> Bench {
    let home = tempfile::tempdir().unwrap();
    let paths = ProgramPaths { docker: docker.to_str().map(Into::into), ..ProgramPaths::default() };
    let programs = Programs::new("hawser".into(), move || Ok(paths.clone()));
    Bench::around(Lab::with_programs(home.path(), programs).unwrap(), home)
}

/// The folder in which `stand-in.sh` keeps its state.
struct StandIn(TempDir);

impl StandIn {
    fn new() -> Self {
        let stand_in = Self(tempfile::tempdir().unwrap());
        let script = std::path::absolute("tests/lab/docker/stand-in.sh").unwrap();
        std::os::unix::fs::symlink(script, stand_in.path("docker")).unwrap();
        for folder in ["containers", "networks"] {
            fs::create_dir(stand_in.path(folder)).unwrap();
        }
        for list in ["calls", "images", "doomed", "unpullable"] {
            stand_in.set(list, "");
        }
        stand_in
    }

    fn bench(&self) -> Bench {
        bench_with(&self.path("docker"))
    }

    /// A bench whose network 1 has these bitcoinds and Lightning nodes, on ports that no other
    /// test would choose.
    async fn network(&self, bitcoinds: u32, lightning: &[Value]) -> (Bench, Bitcoinds) {
        let backend = |id: u32| {
            let mut node = polar_node(id, &format!("backend{}", id + 1), "bitcoind");
            let socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            node["ports"]["rpc"] = socket.local_addr().unwrap().port().into();
            node
        };
        let nodes: Vec<_> = (0..bitcoinds).map(backend).chain(lightning.to_vec()).collect();
        let bench = self.bench();
        let path = write_polar_zip(bench.home.path(), &nodes, &[]);
        bench.ok("import_network_from_zip", json!({"path": path, "keepCustom": true})).await;
        let fakes = Bitcoinds::follow(self.path("containers"), compose_path(&bench));
        (bench, fakes)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn set(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn calls(&self) -> String {
        fs::read_to_string(self.path("calls")).unwrap()
    }

    /// The names of the `containers` or of the `networks`.
    fn list(&self, folder: &str) -> Vec<String> {
        names_in(&self.path(folder))
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|it| it.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn compose_path(bench: &Bench) -> PathBuf {
    bench.home.path().join("networks/1/docker-compose.yml")
}

fn read_services(compose: &Path) -> Value {
    fs::read_to_string(compose).unwrap().parse::<Value>().unwrap()["services"].take()
}

fn every_implementation() -> Value {
    let all = ["bitcoind", "LND", "c-lightning", "eclair", "litd", "tapd"];
    let nodes = all.map(|implementation| json!({"implementation": implementation}));
    json!({"name": "all", "launcher": "docker", "nodes": nodes})
}
