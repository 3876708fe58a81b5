// The switch between the light and the dark theme.

import { h } from "preact";

/** The local storage, unless the browser refuses it. Then the theme is just not remembered. */
function storage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

const { dataset } = document.documentElement;
const remembered = storage()?.getItem("theme");
if (remembered) dataset.theme = remembered;

function switchTheme() {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? usual) === "dark" ? "light" : "dark";
  storage()?.setItem("theme", dataset.theme);
}

export function ThemeSwitch() {
  const label = "Switch between light and dark";
  return h("button", { class: "quiet theme", "aria-label": label, onClick: switchTheme });
}
