//! What the operating system knows of the hardware and of a process.

use std::process::Command;

use anyhow::{Context, Result};
use sysinfo::{CpuRefreshKind, Pid, ProcessesToUpdate, System};

use crate::support::Run;

const MIB: f64 = (1 << 20) as f64;

pub(super) fn describe() -> String {
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    system.refresh_memory();
    let version = |program| {
        let text = Command::new(program).arg("--version").read().unwrap_or_default();
        text.split_whitespace().find(|word| word.contains('.')).unwrap_or("unknown").to_owned()
    };
    format!(
        "{}, {} logical cores, {:.0} GiB; {}; Rust {}, Node {}. Load average at the end: {:.2}.",
        system.cpus().first().map_or("Unknown processor", |cpu| cpu.brand().trim()),
        system.cpus().len(),
        system.total_memory() as f64 / MIB / 1024.0,
        System::long_os_version().unwrap_or_else(|| std::env::consts::OS.into()),
        version("rustc"),
        version("node").trim_start_matches('v'),
        System::load_average().one,
    )
}

pub(super) fn resident_mib(pid: u32) -> Result<f64> {
    let mut system = System::new();
    let pid = Pid::from_u32(pid);
    system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
    let process = system.process(pid).filter(|process| process.memory() > 0);
    Ok(process.with_context(|| format!("process {pid} has exited"))?.memory() as f64 / MIB)
}
