// The shapes of the lab's answers. Only the type checker reads this file.

/**
 * @typedef {object} Picture What `show_network` gives with the format `data`.
 * @property {number} networkId
 * @property {string} name
 * @property {string} description
 * @property {string} status
 * @property {number} height
 * @property {NetworkNode[]} nodes
 * @property {Channel[]} channels
 * @property {Payment[]} payments Newest first.
 * @property {Payment[]} [refusedPayments] Newest first.
 * @property {number} time The network's clock, in Unix seconds.
 * @property {number} [satsPerVbyte]
 * @property {number} [autoMineMode] Seconds between blocks.
 * @property {number} [trafficPerMinute]
 * @property {number[]} [blockedPorts]
 * @property {[string, string][]} [cutLinks]
 * @property {"process" | "docker"} [launcher]
 */

/** @typedef {{id: number, name: string, status: string, errorMsg?: string}} ListedNetwork */

/**
 * @typedef {object} NetworkNode
 * @property {string} name
 * @property {string} kind
 * @property {string} implementation
 * @property {string} status
 * @property {string} [pubkey]
 * @property {NodeRecord} [record]
 * @property {number} colour
 * @property {number} x
 * @property {number} y
 * @property {boolean} [isPlaced] Whether a person chose its place.
 * @property {{kind: "fail" | "stall", count: number}} [fault]
 * @property {number} [stalled] How many payments wait at it.
 */

/**
 * @typedef {object} NodeRecord
 * @property {number} id
 * @property {string} version
 * @property {{command: string}} docker
 * @property {string} [backendName]
 * @property {string} [lndName]
 * @property {string} [errorMsg]
 * @property {Record<string, number>} ports
 */

/**
 * @typedef {object} Channel
 * @property {string} point
 * @property {[End, End]} ends
 * @property {number} capacity
 * @property {number} pending
 * @property {"active" | "inactive" | "opening" | "closing" | "force_closing"} state
 * @property {boolean} isPrivate
 * @property {string} [waitingFor] What a closed channel's coins wait for.
 * @property {number} [blocksLeft]
 * @property {ChannelAsset[]} [assets] As its first end sees them.
 */

/** @typedef {{id: string, name: string, localBalance: string, remoteBalance: string, decimals: number}} ChannelAsset */

/** @typedef {{node: string, sats: number}} End */

/**
 * @typedef {object} Payment
 * @property {number} number
 * @property {"succeeded" | "pending" | "failed"} status
 * @property {string} from
 * @property {string} to
 * @property {number} amountMsat
 * @property {number} feeMsat
 * @property {number} sentAt
 * @property {string[][]} route The channel points of each part.
 * @property {string[][]} [stops] The node that each of those leads to.
 * @property {{reason: string, message: string, node?: string, channelPoint?: string}} [failure]
 * @property {string} [waitsAt]
 * @property {string} [paymentHash]
 * @property {number} [after] For a refused payment: how many had been sent before it.
 */

/** @typedef {{node?: string, channel?: string, payment?: Payment}} Choice One of them, or none. */

/** @typedef {{number: number, time: number, height: number, kind: string, text: string}} NodeEvent */

/** @typedef {{x: number, y: number}} Point */

export {};
