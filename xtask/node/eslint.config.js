import js from "@eslint/js";
import globals from "globals";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc"];

export default [
  { ignores: ["page/vendor"] },
  js.configs.recommended,
  { ignores: ["page/**"], languageOptions: { globals: globals.nodeBuiltin } },
  {
    // `cargo xtask lint` copies the console's source here.
    files: ["page/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...MARKUP.map((property) => ({ property, message: "Text must not become markup." })),
      ],
    },
  },
];
