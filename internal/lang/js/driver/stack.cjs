// Gives stack traces the lines of the caller's own source and none of the driver's frames.
"use strict";

/**
 * Source maps as JSON, by file name. A cell's lines say where each of its own stood when the map was made.
 * @type {Map<string, {map: string, lines?: number[]}>}
 */
const maps = new Map();
/** @type {Map<string, import("node:module").SourceMap>} */
const parsed = new Map();

/** @param {NodeJS.CallSite} site */
function isShown(site) {
  const file = site.getFileName() ?? "";
  return !file.includes(__dirname) && !/^node:(vm|module|internal\/(vm|modules|main|process\/task_queues))/.test(file);
}

/** @param {NodeJS.CallSite} site */
function locate(site) {
  const file = site.getScriptNameOrSourceURL() ?? "";
  const { map: json, lines } = maps.get(file) ?? {};
  if (!json) return String(site);
  const { SourceMap } = require("node:module");
  // Deno 2.5 has none.
  if (!SourceMap) return String(site);
  const map = parsed.get(json) ?? new SourceMap(JSON.parse(json));
  parsed.set(json, map);
  const line = site.getLineNumber() ?? 1;
  const column = site.getColumnNumber() ?? 1;
  const entry = map.findEntry(lines?.[line - 1] ?? line - 1, column - 1);
  if (!("originalLine" in entry)) return String(site);
  return String(site).replace(`:${line}:${column}`, `:${entry.originalLine + 1}:${entry.originalColumn + 1}`);
}

function install() {
  // Node's own formatter puts the code of its errors in their first line.
  const heading = Error.prepareStackTrace ?? ((error) => Error.prototype.toString.call(error));
  Error.prepareStackTrace = (error, sites) =>
    [heading(error, []), ...sites.filter(isShown).map(locate)].join("\n    at ");
}

/** The functions that are running or awaiting this one, the nearest first. */
function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.stackTraceLimit = 50;
  Error.prepareStackTrace = (_, sites) => sites;
  const holder = { stack: /** @type {NodeJS.CallSite[]} */ ([]) };
  Error.captureStackTrace(holder);
  const sites = holder.stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return sites;
}

module.exports = { callers, install, maps };
