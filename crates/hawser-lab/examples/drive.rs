#![allow(missing_docs)]
use hawser_core::{Call, Catalogue, Naming, Selection};
use hawser_lab::{Backend, Lab, service};
fn cpu() -> f64 {
    std::fs::read_dir("/proc/self/task")
        .unwrap()
        .flatten()
        .filter_map(|t| std::fs::read_to_string(t.path().join("schedstat")).ok())
        .map(|s| s.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6)
        .sum()
}
fn main() {
    let home = std::env::args().nth(1).unwrap();
    let rt = tokio::runtime::Builder::new_current_thread()
        .thread_keep_alive(std::time::Duration::from_secs(9999))
        .enable_all()
        .build()
        .unwrap();
    rt.block_on(async {
        let lab = Lab::open(home.as_ref()).unwrap();
        let tools = Catalogue::new(
            vec![service(Backend::Here(lab.clone()))],
            Naming::Bare,
            &Selection::default(),
        )
        .unwrap();
        let width: usize = std::env::var("W").map_or(110, |w| w.parse().unwrap());
        for line in std::io::stdin().lines() {
            let line = line.unwrap();
            let (tool, args) = line.split_once(' ').unwrap();
            let (c, t) = (cpu(), std::time::Instant::now());
            let out = match tools
                .call(tool, serde_json::from_str(args).unwrap(), Call::default())
                .await
            {
                Ok(o) => serde_json::Value::from(o.structured()).to_string(),
                Err(e) => format!("ERROR {e}"),
            };
            let status = std::fs::read_to_string("/proc/self/status").unwrap();
            let mem: Vec<_> = status
                .lines()
                .filter(|l| l.starts_with("VmHWM") || l.starts_with("VmRSS"))
                .map(|l| l.split_whitespace().nth(1).unwrap())
                .collect();
            eprintln!("{tool} cpu {:.0} wall {} mem {mem:?}", cpu() - c, t.elapsed().as_millis());
            println!("{out:.width$}");
        }
        lab.close().await;
    });
}
