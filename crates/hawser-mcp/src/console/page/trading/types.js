// The shapes of the journal's rows. Only the type checker reads this file.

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

/** @typedef {{approvals: Approval[], unknown_outcomes: Write[]}} Waiting */

export {};
