// The checks of the Swaps, Approvals and Activity views.

export * from "./activity.js";
export * from "./approvals.js";
export * from "./swaps.js";
export * from "./undo.js";
