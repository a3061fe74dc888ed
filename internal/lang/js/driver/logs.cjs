// Sends each console call as one log entry, for the script-runner dialect.
"use strict";
const { inspect } = require("node:util");
const channel = require("./channel.cjs");
const { encode } = require("./convert.cjs");

/** @param {unknown} value */
function show(value) {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return encode(value);
  } catch {
    // Logging a cycle must not fail the program.
    return inspect(value, { breakLength: Infinity });
  }
}

function install() {
  for (const method of /** @type {const} */ (["log", "info", "warn", "error", "debug"])) {
    console[method] = (...values) => channel.send("log", { text: values.map(show).join(" ") });
  }
}

module.exports = { install };
