// Starts the paywall, and prints its address. The certificate and the macaroon are base64 or hex.

import { startPaywall } from "./paywall.js";

const { LND_SOCKET, LND_CERT, LND_MACAROON, PORT } = process.env;
const node = { socket: LND_SOCKET, cert: LND_CERT, macaroon: LND_MACAROON };
console.log((await startPaywall(node, Number(PORT ?? 0))).url);
