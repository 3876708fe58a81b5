// The shapes of the server's answers. Only the type checker reads this file.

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
 */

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
 */

/**
 * @typedef {object} NodeRecord
 * @property {string} [version]
 * @property {string} [backendName]
 * @property {string} [lndName]
 * @property {string} [errorMsg]
 * @property {Record<string, number>} [ports]
 * @property {Record<string, string>} [paths]
 * @property {Record<string, string>} [credentials]
 */

/**
 * @typedef {object} Channel
 * @property {string} point
 * @property {[End, End]} ends
 * @property {number} capacity
 * @property {number} pending
 * @property {"active" | "inactive" | "opening" | "closing" | "force_closing"} state
 * @property {boolean} isPrivate
 */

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
 */

/** @typedef {{node?: string, channel?: string, payment?: number}} Choice One of them, or none. */

/** @typedef {{time: number, height: number, kind: string, text: string}} NodeEvent */

/**
 * @typedef {object} Approval
 * @property {string} id
 * @property {string} caller
 * @property {string} service
 * @property {string} place
 * @property {string} tool
 * @property {string} summary
 * @property {string[]} limit_use
 * @property {{token: string, used: string, limit: string, is_over: boolean}[]} limit_shares
 * @property {boolean} fits Whether the daily limits have room for it now.
 * @property {"waiting" | "approved" | "denied"} decision
 * @property {string} expires_at
 */

/**
 * @typedef {object} Write
 * @property {string} id
 * @property {string} at
 * @property {string} caller
 * @property {string} service
 * @property {string} place
 * @property {string} tool
 * @property {string} outcome
 * @property {Record<string, unknown>} arguments
 * @property {string | null} request_id
 * @property {string | null} summary
 * @property {string | null} approval_id
 * @property {string | null} settled_at
 * @property {Record<string, unknown> | null} result
 * @property {{message: string} | null} error
 */

/** @typedef {{x: number, y: number}} Point */

export {};
