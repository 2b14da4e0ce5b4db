// ESLint's rules for the dashboard in src/web.

import js from "@eslint/js";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  js.configs.recommended,
  {
    rules: {
      // tsc finds these, and knows the browser's globals.
      "no-undef": "off",

      curly: "error",
      eqeqeq: "error",
      "max-lines": ["error", 250],
      "no-console": "error",
      "no-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP_SINKS.map((property) => ({ property, message: "Use html() from lib/dom.js." })),
      ],
    },
  },
];
