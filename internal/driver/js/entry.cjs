// Finds a program's entry function, calls it and sends its value.
"use strict";
const channel = require("./channel.cjs");

const { parse } = JSON;

/** An expression for the entry functions that are in scope, exported or not. */
const declared = `{main: typeof main === "function" && main, handler: typeof handler === "function" && handler}`;

/**
 * @typedef {object} Plan
 * @property {string[]} names the functions that may be called, the preferred one first
 * @property {unknown} params
 * @property {boolean} required the program is loaded as a module, and has to have one
 */

/** @param {unknown} params */
function isEmpty(params) {
  return params === null || (typeof params === "object" && !Array.isArray(params) && Object.keys(params).length === 0);
}

/**
 * @param {import("./channel.cjs").Fields} run
 * @returns {Plan}
 */
function plan(run) {
  const params = run.params ? (parse(run.params) ?? {}) : {};
  const required = Boolean(run.dialect) || !isEmpty(params);
  return { names: required ? ["main", "handler", "default"] : channel.list(run.uncalled), params, required };
}

/**
 * @param {string} name
 * @param {any[]} holders
 */
function find(name, holders) {
  const candidates = holders.flatMap((holder) =>
    name === "default" ? [holder?.default, holder] : [holder?.[name], holder?.default?.[name]],
  );
  return candidates.find((value) => typeof value === "function" && !/^class\b/.test(Function.prototype.toString.call(value)));
}

/**
 * @param {Plan} planned
 * @param {unknown[][]} groups of objects that may hold the function, the preferred group first
 * @returns {Promise<string | undefined>} its value as JSON, if one was called
 */
async function call({ names, params, required }, ...groups) {
  const entry = groups.flatMap((holders) => names.map((name) => find(name, holders))).find(Boolean);
  if (entry) return require("./result.cjs").encode(await entry(params));
  if (!required) return undefined;
  const { Plain } = require("./failure.cjs");
  throw new Plain("the code has no entry function to call with params: define main(params) or handler(params)");
}

/**
 * @param {Plan} planned
 * @param {unknown[]} holders the program's declarations and exports
 */
async function answer(planned, holders) {
  const json = await call(planned, holders);
  if (json !== undefined) channel.send("result", { json });
}

module.exports = { answer, call, declared, plan };
