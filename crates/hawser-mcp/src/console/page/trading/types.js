// The shapes of what the server gives these views. Only the type checker reads this file.

/** @typedef {{code: string, message: string, recovery_hint?: string}} ServerError */

/**
 * How a deal stands against the limits.
 * @typedef {object} LimitUse
 * @property {string[]} limit_use Each share in words, and then any other limit that refuses it.
 * @property {{token: string, used: string, limit: string, is_over: boolean}[]} limit_shares
 * @property {boolean} fits
 */

/**
 * @typedef {object} DealFields
 * @property {string} id
 * @property {string} caller
 * @property {string} service
 * @property {string} tool
 * @property {string} summary
 * @property {boolean} is_paper
 * @property {"waiting" | "approved" | "denied"} decision
 * @property {string} expires_at
 * @property {LimitUse} [by_config_file] Where the file has changed since the agent asked.
 * @typedef {DealFields & LimitUse} Deal
 */

/**
 * @typedef {object} Standing
 * @property {string} id
 * @property {string} summary
 * @property {boolean} is_paper
 * @property {string} base_token
 * @property {string} total
 * @property {string} used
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
 * @property {ServerError | null} error
 */

/** @typedef {{approvals: Deal[], unknown_outcomes: Write[], standing_approvals: Standing[]}} Waiting */
/** @typedef {{writes: Write[], older: string | null}} LogPage */

/**
 * @typedef {object} ObjectChange
 * @property {string} name
 * @property {"created" | "updated" | "removed"} event
 * @property {{label: string, before: string, after: string | null}[]} fields
 */

/**
 * What a write to Huly changed.
 * @typedef {object} Changes
 * @property {ObjectChange[]} objects
 * @property {number} omitted
 * @property {string[]} permanent
 * @property {ServerError | null} lookup_error
 * @property {boolean} is_own
 * @property {string | null} undone_at
 */

/**
 * @typedef {object} Leg
 * @property {string} funds
 * @property {string} state
 * @property {boolean} is_first
 * @property {string | null} timelock
 * @property {string | null} escrow
 */

/** @typedef {{verdict: "verified" | "not_verified" | "failed", text: string}} Check */

/**
 * @typedef {object} Swap
 * @property {string} id
 * @property {string} give
 * @property {string} get
 * @property {string} next_action
 * @property {string} next
 * @property {boolean} needs_the_user
 * @property {string | null} deadline
 * @property {string | null} deal_url
 * @property {"mainnet" | "testnet" | "paper" | null} stake
 * @property {[Leg, Leg] | null} legs The user's own first.
 * @property {Check[]} checks
 */

/** @typedef {{threadId: string, give: string, get: string, binds: boolean, until: string | null}} Quote */

/**
 * The last value that could be read, and why a later read failed.
 * @template T
 * @typedef {{value: T | null, read_at: string | null, error: ServerError | null}} Reading
 */

/**
 * @typedef {object} Watcher
 * @property {boolean} is_running
 * @property {{at: string, takes_steps: boolean, notifies: boolean, has_problem: boolean} | null} last_activity
 */

/**
 * @typedef {object} Account
 * @property {"open"} state
 * @property {Reading<{swaps: Swap[], clock_ahead_seconds: number}>} swaps
 * @property {Reading<{quotes: Quote[], has_more: boolean}> | null} quotes
 * @property {Watcher} watcher
 */

/** @typedef {Account | {state: "no_account"} | {state: "misconfigured", error: ServerError}} Venue */
/** @typedef {{live: Venue, paper: Venue}} Venues */

export {};
