// Shell commands that ask a node about itself, with its own addresses and credentials.

/** @import { Settings } from "./connect.js" */

/**
 * One word for a POSIX shell, whatever it holds.
 * @param {string} [text]
 */
const quoted = (text = "") => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {...string} lines */
const command = (...lines) => lines.join(" \\\n  ");

/**
 * The commands for a node, by the program that each runs.
 * @param {string} implementation
 * @param {Settings} settings
 * @returns {Record<string, string>}
 */
export function snippetsFor(implementation, settings) {
  const { rest_url, user = "", pass } = settings;
  const login = `--user ${quoted(`${user}:${pass}`)}`;
  switch (implementation) {
    case "bitcoind":
      return {
        curl: command(
          `curl ${login}`,
          `--data '{"id": 1, "method": "getblockchaininfo"}'`,
          `http://127.0.0.1:${settings.rpc_port}`,
        ),
        "bitcoin-cli": command(
          `bitcoin-cli -regtest -rpcport=${settings.rpc_port}`,
          `-rpcuser=${quoted(user)} -rpcpassword=${quoted(pass)}`,
          "getblockchaininfo",
        ),
      };
    case "eclair":
      return { curl: command(`curl ${login}`, `--request POST ${rest_url}/getinfo`) };
    case "c-lightning":
      return {
        curl: command(
          `curl --header "Rune: $(cat ${quoted(settings.rune)})"`,
          `--request POST ${rest_url}/v1/getinfo`,
        ),
      };
    case "tapd":
      return withMacaroon("tapcli", "/v1/taproot-assets/getinfo", settings);
    default:
      return withMacaroon("lncli", "/v1/getinfo", settings);
  }
}

/**
 * @param {string} client
 * @param {string} route
 * @param {Settings} settings
 * @returns {Record<string, string>}
 */
function withMacaroon(
  client,
  route,
  { rest_url, grpc_address, tls_cert, admin_macaroon, admin_macaroon_hex },
) {
  // A daemon that has never run has no macaroon yet.
  if (!admin_macaroon_hex) return {};
  return {
    curl: command(
      `curl ${rest_url}${route}`,
      `--cacert ${quoted(tls_cert)}`,
      `--header 'Grpc-Metadata-macaroon: ${admin_macaroon_hex}'`,
    ),
    [client]: command(
      `${client} --network regtest --rpcserver ${grpc_address}`,
      `--tlscertpath ${quoted(tls_cert)}`,
      `--macaroonpath ${quoted(admin_macaroon)}`,
      "getinfo",
    ),
  };
}
