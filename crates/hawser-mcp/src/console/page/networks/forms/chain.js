// The forms that move a network's chain and clock.

import { checkField, numberField, selectField, sideBySide } from "../../ui/fields.js";
import { note } from "../../ui/elements.js";
import { after } from "../../ui/task.js";
import { openNetworkForm } from "../actions.js";

/** @import { Picture } from "../../types.js" */

const AUTO_MINE_MODES = [
  { value: "0", label: "Off" },
  { value: "30", label: "Every 30 seconds" },
  { value: "60", label: "Every minute" },
  { value: "300", label: "Every 5 minutes" },
  { value: "600", label: "Every 10 minutes" },
];
const TIME_UNITS = [
  { value: "60", label: "Minutes" },
  { value: "3600", label: "Hours" },
  { value: "86400", label: "Days" },
];

/** @param {Picture} network */
export function mine(network) {
  openNetworkForm(
    { network, title: "Mine", verb: "Mine", work: "mine_blocks" },
    numberField("Blocks", "blocks", 6),
  );
}

/** @param {Picture} network */
export function autoMine(network) {
  openNetworkForm(
    { network, title: "Mine automatically", verb: "Set", work: "set_auto_mine_mode" },
    selectField("A block", "mode", AUTO_MINE_MODES, String(network.autoMineMode || 30)),
    note("It goes on with this page closed, until the network stops."),
  );
}

/** @param {Picture} network */
export function advanceTime(network) {
  openNetworkForm(
    {
      network,
      title: "Move time forward",
      verb: "Move time",
      async work({ seconds: count, unit, withBlocks }, call) {
        const seconds = count * Number(unit);
        const moved = await call("advance_time", { seconds });
        const blocks = Math.floor(seconds / 600);
        if (withBlocks && blocks > 0)
          await after(
            "The clock has moved. Its blocks have not all been mined.",
            call("mine_blocks", { blocks }),
          );
        return moved;
      },
    },
    sideBySide(numberField("By", "seconds", 1), selectField("Unit", "unit", TIME_UNITS, "3600")),
    checkField("Also mine a block for each ten minutes", "withBlocks"),
    note("Invoices expire and nodes' timers fire. Only a snapshot takes the clock back."),
  );
}
