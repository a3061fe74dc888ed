// Reports an uncaught exception: in full on stderr, and in one line to the host.
"use strict";
const fs = require("node:fs");
const { inspect, types } = require("node:util");
const channel = require("./channel.cjs");

/** The text of files that are no longer on disk, by name. @type {Map<string, string>} */
const sources = new Map();

/** A failure that is already worded for the caller, with no stack to show. */
class Failure extends Error {
  /**
   * @param {string} summary
   * @param {{details?: string, syntax?: boolean}} [options] syntax says that none of the program ran
   */
  constructor(summary, { details = summary, syntax = false } = {}) {
    super(summary);
    this.details = details;
    this.syntax = syntax;
  }
}

/** Shows the line of the caller's source that is nearest to where error was made. @param {Error} error */
function excerpt(error) {
  const frames = /^ {4}at (?:async )?(?:.*\()?(?:file:\/\/)?(.+?):(\d+):(\d+)\)?$/gm;
  for (const [, file, line, column] of String(error.stack).matchAll(frames)) {
    if (file.includes("/node_modules/") || !(sources.has(file) || fs.existsSync(file))) continue;
    const text = (sources.get(file) ?? fs.readFileSync(file, "utf8")).split("\n")[Number(line) - 1];
    if (!text || text.length > 200) break;
    const indent = text.slice(0, Number(column) - 1).replace(/[^\t]/g, " ");
    return `${file}:${line}\n${text}\n${indent}^\n\n`;
  }
  return "";
}

/** @param {unknown} thrown */
function describe(thrown) {
  if (thrown instanceof Failure) return thrown;
  if (!(thrown instanceof Error || types.isNativeError(thrown))) {
    const text = typeof thrown === "string" ? thrown : inspect(thrown, { breakLength: Infinity });
    return new Failure(`Uncaught ${text}`);
  }
  // fetch says only "fetch failed", and keeps the reason in cause.
  const cause = thrown.cause instanceof Error && thrown.message === "fetch failed" ? ` (${thrown.cause.message})` : "";
  const details = excerpt(thrown) + inspect(thrown);
  return new Failure(`${thrown.name}: ${thrown.message}${cause}`, { details });
}

/** @param {unknown} thrown */
function report(thrown) {
  const { message, details, syntax } = describe(thrown);
  channel.write(2, `${details.trimEnd()}\n`);
  channel.send("failure", { text: message.slice(0, 10000), syntax: syntax ? "1" : "" });
}

function reportUnsettled() {
  report(new Failure("the program ended while it awaited a promise that nothing was left to settle"));
}

module.exports = { Failure, describe, report, reportUnsettled, sources };
