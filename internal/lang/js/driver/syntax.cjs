// Describes the syntax error of a source that is neither CommonJS nor an ES module.
"use strict";
const { spawnSync } = require("node:child_process");
const { Failure } = require("./failure.cjs");
const { compile } = require("./program.cjs");

/** @param {string} report Node's excerpt, which starts FILE:LINE */
function lineOf(report) {
  return Number(/:(\d+)\n/.exec(report)?.[1] ?? 0);
}

/**
 * @param {string} source
 * @param {string} file
 * @param {boolean} isMain
 */
function explain(source, file, isMain) {
  const asScript = String(/** @type {SyntaxError} */ (compile(source, file)).stack ?? "");
  // A vm module's syntax error has no position, and only Node's command line shows it.
  const flags = ["--input-type=module", "--check"];
  const check = spawnSync(process.execPath, flags, { input: source, encoding: "utf8", env: {} });
  const asModule = (check.stderr ?? "").replace(/^\[stdin\]/, () => file);
  // The reading that got further is the one that the author meant.
  const further = lineOf(asModule) - lineOf(asScript);
  const isModule = further === 0 ? /\b(import|export|await)\b/.test(source) : further > 0;
  const report = isModule ? asModule : asScript;
  const [details = report, summary = "SyntaxError"] = /^[^]*?^(SyntaxError: .*)/m.exec(report) ?? [];
  return new Failure(summary, { details, syntax: isMain });
}

module.exports = { explain };
