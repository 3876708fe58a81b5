// The counts on the tabs. They are read whichever view is shown.

import { useStore } from "../ui/store.js";
import { usePolling, venues, waiting } from "./state.js";

const WAITING_POLL_MS = 1500;
const SWAPS_POLL_MS = 10_000;

/** How many things in each view wait for the user. */
export function useCounts() {
  usePolling(waiting, WAITING_POLL_MS);
  usePolling(venues, SWAPS_POLL_MS);
  const { approvals = [], unknown_outcomes = [] } = useStore(waiting).value ?? {};
  const { live, paper } = useStore(venues).value ?? {};
  const swaps = [live, paper].flatMap((venue) =>
    venue?.state === "open" ? (venue.swaps.value?.swaps ?? []) : [],
  );
  const undecided = approvals.filter((deal) => deal.decision === "waiting");
  return {
    approvals: undecided.length + unknown_outcomes.length,
    swaps: swaps.filter((swap) => swap.needs_the_user).length,
  };
}
