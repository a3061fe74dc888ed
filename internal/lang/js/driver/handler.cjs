// Finds a program's entry function, calls it and sends its value.
"use strict";
const channel = require("./channel.cjs");
const { afterCall, isCallable, unrefTimer } = require("./patches.cjs");

const { parse } = JSON;

/**
 * An expression for the entry functions that are in scope, exported or not.
 * @param {import("./channel.cjs").Fields} run
 */
function declared(run) {
  if (run.names) return require("./entry.cjs").accessors(channel.list(run.names));
  return `{main: typeof main === "function" && main, handler: typeof handler === "function" && handler}`;
}

/**
 * @typedef {object} Plan
 * @property {string[]} names the functions that may be called, the preferred one first
 * @property {unknown} params
 * @property {boolean} required the program is loaded as a module, and has to have one
 * @property {boolean} graded
 * @property {{args: unknown[], newGlobals: () => object}} [named] is set for an entry or a test case's call
 */

/** @param {unknown} params */
function isEmpty(params) {
  if (params === null) return true;
  return typeof params === "object" && !Array.isArray(params) && Object.keys(params).length === 0;
}

/**
 * @param {import("./channel.cjs").Fields} run
 * @returns {Plan}
 */
function plan(run) {
  const params = run.params ? (parse(run.params) ?? {}) : {};
  const usual = ["main", "handler", "default"];
  const graded = Boolean(run.graded);
  if (run.call || (run.entry && run.entry !== "none")) {
    const { parseArguments, watchGlobals } = require("./entry.cjs");
    const args = run.params && !run.call ? [params] : parseArguments(run.call ?? "[]");
    return {
      names: run.entry ? [run.entry] : usual,
      params,
      required: true,
      graded,
      named: { args, newGlobals: watchGlobals() },
    };
  }
  const required = !run.entry && (Boolean(run.dialect) || !isEmpty(params));
  // A judge calls nothing in a program that does its own work.
  const callsNothing = run.entry || (graded && !run.params && !run.only_defines);
  const uncalled = callsNothing ? [] : channel.list(run.uncalled);
  return { names: required ? usual : uncalled, params, required, graded };
}

/**
 * @param {string} name
 * @param {any[]} holders
 */
function find(name, holders) {
  const candidates = holders.flatMap((holder) =>
    name === "default" ? [holder?.default, holder] : [holder?.[name], holder?.default?.[name]],
  );
  return candidates.find(isCallable);
}

/**
 * @param {Plan} planned
 * @param {unknown[][]} groups of objects that may hold the function, the preferred group first
 * @returns {Promise<{value: unknown, json: string} | undefined>} what it returned, if one was called
 */
async function call({ names, params, required, graded, named }, ...groups) {
  const entries = named && require("./entry.cjs");
  const entry = entries
    ? entries.find(entries.namesOf([...groups.flat(), named.newGlobals()]), names)
    : groups.flatMap((holders) => names.map((name) => find(name, holders))).find(Boolean);
  if (entry) {
    const value = await entry(...(named?.args ?? [params]));
    return { value, json: require("./convert.cjs").encode(value, graded) };
  }
  if (!required) return undefined;
  const { Failure } = require("./failure.cjs");
  throw new Failure("the code has no entry function to call with params: define main(params) or handler(params)");
}

/** A single run's intervals, until its entry function has returned. @type {any[] | undefined} */
let intervals = [];

/** Keeps intervals from holding a single run whose entry function has returned. @param {Plan} planned */
function watchIntervals({ names }) {
  if (names.length === 0) return;
  for (const holder of [globalThis, require("node:timers")]) {
    afterCall(holder, "setInterval", (timer) => {
      if (intervals) intervals.push(timer);
      else unrefTimer(timer);
    });
  }
}

/**
 * @param {Plan} planned
 * @param {unknown[]} holders the program's declarations and exports
 */
async function sendResult(planned, holders) {
  const returned = await call(planned, holders);
  if (!returned) return;
  channel.send("result", { json: returned.json });
  intervals?.forEach(unrefTimer);
  intervals = undefined;
}

module.exports = { call, declared, plan, sendResult, watchIntervals };
