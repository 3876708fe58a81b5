/** What an app needs to reach one node. A node has only the fields that apply to it. */
export interface NodeSettings {
  /** `127.0.0.1:PORT`, for LND's gRPC API. */
  grpcAddress?: string;
  grpcPort?: string;
  /** Such as `https://127.0.0.1:PORT`. */
  restUrl?: string;
  restPort?: string;
  p2pPort?: string;
  nwcPort?: string;
  pubkey?: string;
  /** The certificate's path. The next two hold the same file. */
  tlsCert?: string;
  tlsCertHex?: string;
  tlsCertBase64?: string;
  adminMacaroon?: string;
  adminMacaroonHex?: string;
  adminMacaroonBase64?: string;
  invoiceMacaroon?: string;
  invoiceMacaroonHex?: string;
  invoiceMacaroonBase64?: string;
  readonlyMacaroon?: string;
  readonlyMacaroonHex?: string;
  readonlyMacaroonBase64?: string;
  lndconnectUri?: string;
  lndconnectRestUri?: string;
  /** The connection string for Nostr Wallet Connect. */
  nwcUrl?: string;
  lightningAddress?: string;
  /** A bitcoin node's JSON-RPC port, with its login in `user` and `pass`. */
  rpcPort?: string;
  user?: string;
  pass?: string;
  esploraPort?: string;
  electrumPort?: string;
  /** The other daemons' own, such as Core Lightning's `rune`. */
  [setting: string]: string | undefined;
}

/** One test's network. */
export interface Network {
  readonly id: number;
  /** The variables that `hawser lab env` gives, for an app that the test starts. */
  readonly env: Readonly<Record<string, string>>;
  /** One node's addresses and credentials. Throws if there is no such node. */
  node(name: string): NodeSettings;
  /** Calls a lab tool on this network, and gives its result. Rejects with a {@link ToolError}. */
  call<Result = Record<string, any>>(tool: string, args?: Record<string, unknown>): Promise<Result>;
}

/** The context that `node:test` or Vitest passes to a test. */
export type TestContext =
  | { after(cleanUp: () => Promise<void>): void }
  | { onTestFinished(cleanUp: () => Promise<void>): void };

/**
 * Forks the scenario's network, opens its ports, and removes it when the test ends.
 *
 * @param scenario A scenario's file. Default: alice, bob and carol in a line.
 */
export function freshNetwork(test: TestContext, scenario?: string | URL): Promise<Network>;

/** A tool's failure. */
export class ToolError extends Error {
  constructor(error: { code: string; message: string; recovery_hint?: string; details?: object });
  /** Such as `NOT_FOUND` or `INVALID_STATE`. */
  code: string;
  /** Such as a failed payment's `reason`. */
  details: Record<string, any>;
}
