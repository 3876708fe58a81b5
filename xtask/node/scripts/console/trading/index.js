// The checks of the Swaps, Approvals and Activity views.

export * from "./approvals.js";
