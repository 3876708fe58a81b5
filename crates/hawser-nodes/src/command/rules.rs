//! What no command may do under any launcher: leave regtest, or have a shell run something.

use hawser_core::ToolError;

use super::Flag;
use crate::spec::Implementation;

const OTHER_CHAINS: [&str; 7] =
    ["mainnet", "main", "testnet", "test", "testnet4", "signet", "simnet"];
/// A file of settings could choose a chain unseen.
const SETTINGS_FILES: [&str; 5] = ["conf", "configfile", "includeconf", "settings", "include"];

pub(super) fn check(implementation: Implementation, flags: &[Flag]) -> Result<(), ToolError> {
    let refuse = |flag: &Flag, cause: &str| {
        Err(ToolError::validation(format!("The flag {} {cause}.", flag.name))
            .hint("Take it out of the command."))
    };
    for flag in flags {
        // bitcoind takes a chain's name in front of any flag, and litd a daemon's.
        let name = flag.name.to_ascii_lowercase();
        let last = name.rsplit('.').next().unwrap_or_default();
        let value = flag.value.as_deref();
        let last = without_double_negative(implementation, last, value);
        let leaves_regtest = match last {
            "network" | "chain" => value != Some("regtest"),
            // bitcoind reads "true" as the number 0.
            "regtest" => !matches!(value, None | Some("1")),
            "noregtest" => true,
            "lnd-mode" => value != Some("integrated"),
            _ => OTHER_CHAINS.contains(&last) || name.contains("litecoin"),
        };
        if leaves_regtest {
            return refuse(flag, "would take the node off the lab's regtest chain");
        } else if SETTINGS_FILES.contains(&last) {
            return refuse(flag, "names a file of settings, which could leave regtest");
        } else if implementation == Implementation::Bitcoind
            && (last.ends_with("notify") || last == "signer")
        {
            return refuse(flag, "has bitcoind run a shell command");
        } else if implementation == Implementation::Eclair && !value.is_none_or(is_inert) {
            return refuse(flag, "has a character that Eclair's start script would interpret");
        }
    }
    let chooses_regtest = |flag: &Flag| match implementation {
        Implementation::Bitcoind => flag.name == "regtest" || flag.name == "chain",
        Implementation::Lnd => flag.name == "bitcoin.regtest",
        Implementation::Eclair => flag.name == "chain",
        Implementation::CoreLightning => flag.name == "network" || flag.name == "regtest",
        _ => flag.name == "network",
    };
    flags.iter().any(chooses_regtest).then_some(()).ok_or_else(|| {
        ToolError::validation(format!("Without its regtest flag, {implementation} leaves regtest."))
            .hint("Start from what get_default_node_command gives.")
    })
}

/// The flag that `name` turns on. bitcoind reads `-noconf=0` as `-conf=1`, and any word as 0.
fn without_double_negative<'a>(
    implementation: Implementation,
    name: &'a str,
    value: Option<&str>,
) -> &'a str {
    let may_be_zero = !matches!(value, None | Some("" | "1"));
    let is_double = implementation == Implementation::Bitcoind && may_be_zero;
    name.strip_prefix("no").filter(|_| is_double).unwrap_or(name)
}

fn is_inert(value: &str) -> bool {
    value.chars().all(|it| it.is_ascii_alphanumeric() || "._-:/,@+={}".contains(it))
}
