//! The flags that the lab sets for a daemon that runs as a process, and a command may not change.

use hawser_core::ToolError;

use super::Flag;
use crate::spec::Implementation;

/// Whether a flag says where a daemon listens, what files or programs it uses, or where its
/// backend is.
pub(crate) fn is_managed(implementation: Implementation, flag: &Flag) -> bool {
    let name = flag.own_name();
    match implementation {
        Implementation::Bitcoind => return is_managed_in_bitcoind(name),
        Implementation::Eclair => return is_managed_in_eclair(name),
        _ => {}
    }
    let is_interval = name.ends_with("pollinginterval");
    ["listen", "profile", "plugin", "subdaemon", "letsencrypt"].iter().any(|it| name.contains(it))
        || ["dir", "path", "file", "-port", "-host"].iter().any(|it| name.ends_with(it))
        || ["bitcoind.", "bitcoin-", "neutrino.", "btcd.", "tor."]
            .iter()
            .any(|it| name.starts_with(it) && !is_interval)
        || ["bitcoin.node", "externalip", "host", "nat", "addr", "bind-addr", "wallet"]
            .contains(&name)
        || is_managed_in_core_lightning(name)
}

/// Whether a flag opens a port of its own, moves part of the daemon elsewhere, or shuts the API
/// that the lab uses.
fn is_unsupported(flag: &Flag) -> bool {
    let name = flag.own_name();
    let groups = ["watchtower.active", "prometheus.", "db.etcd.", "db.postgres.", "postgres."];
    groups.iter().chain(&["remote.", "remotesigner."]).any(|it| name.starts_with(it))
        || ["norest", "no-rest-tls", "no-macaroons"].contains(&name)
        || name.ends_with("-mode")
}

/// Refuses a managed or unsupported flag, unless it is as the default command has it: the process
/// launcher replaces those.
pub(super) fn check(
    implementation: Implementation,
    flags: &[Flag],
    defaults: &[Flag],
) -> Result<(), ToolError> {
    let is_refused = |flag: &&Flag| {
        (is_managed(implementation, flag) || is_unsupported(flag)) && !defaults.contains(flag)
    };
    let Some(flag) = flags.iter().find(is_refused) else {
        return Ok(());
    };
    Err(ToolError::validation(format!(
        "The flag {} cannot be changed: the lab chooses the ports, files and programs of a \
         daemon that runs on this machine.",
        flag.name
    ))
    .hint("Leave it out, or as the default command has it. The node's record has its ports."))
}

/// Whether a flag detaches Core Lightning, reaches beyond loopback, names a file or runs a program.
fn is_managed_in_core_lightning(name: &str) -> bool {
    ["announce-addr", "wss-", "bookkeeper-", "dev-debugger"].iter().any(|it| name.starts_with(it))
        || ["daemon", "proxy", "clnrest-certs", "clnrest-protocol"].contains(&name)
}

/// Whether a flag detaches bitcoind, says where it listens or whom it dials, names a file, or
/// changes the login or the wallets that the lab uses.
fn is_managed_in_bitcoind(name: &str) -> bool {
    const GROUPS: [&str; 8] =
        ["daemon", "listen", "tor", "i2p", "cjdns", "proxy", "rpccookie", "rpcwhitelist"];
    const NAMES: [&str; 25] = [
        "addnode",
        "asmap",
        "connect",
        "disablewallet",
        "discover",
        "dns",
        "dnsseed",
        "externalip",
        "fixedseeds",
        "forcednsseed",
        "loadblock",
        "natpmp",
        "onion",
        "pid",
        "port",
        "rpcallowip",
        "rpcauth",
        "rpcpassword",
        "rpcport",
        "rpcuser",
        "seednode",
        "server",
        "settings",
        "upnp",
        "wallet",
    ];
    // It takes a chain's name in front of any flag, and `no` to turn one off.
    let name = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    let name = name.strip_prefix("no").unwrap_or(&name);
    NAMES.contains(&name)
        || GROUPS.iter().any(|it| name.starts_with(it))
        || ["bind", "dir", "file"].iter().any(|it| name.ends_with(it))
        || (name.starts_with("zmqpub") && !name.ends_with("hwm"))
}

/// Whether a setting says where Eclair listens, whom it dials or where its data is, or runs a
/// script.
fn is_managed_in_eclair(name: &str) -> bool {
    const GROUPS: [&str; 10] = [
        "api",
        "bitcoind",
        "blockchain-watchdog",
        "datadir",
        "db",
        "enable-kamon",
        "file-backup",
        "server",
        "socks5",
        "tor",
    ];
    name.split('.').next().is_some_and(|group| GROUPS.contains(&group))
}
