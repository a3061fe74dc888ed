// Chooses the function to give to a check(candidate) that test code never calls.
"use strict";
const entries = require("./entry.cjs");
const { Failure } = require("./failure.cjs");

/** @type {(code: string, name: string) => boolean} */
const mentions = (code, name) => code.split(/[^\w$]+/).includes(name.replace(/.*\./, ""));

/**
 * Without an entry, it is the one function that nothing else uses.
 * @param {Record<string, any>} solution
 * @param {string} entry
 * @param {Function} check
 * @param {string} text the test code
 */
function candidate(solution, entry, check, text) {
  if (entry) return entries.find(solution, [entry]);
  const all = entries.defined(solution).filter((name) => name !== "main");
  /** @param {string} path */
  function source(path) {
    const [name, method] = path.split(".");
    return String(method ? (solution[name].prototype[method] ?? solution[name][method]) : solution[name]);
  }
  /** @type {(name: string, users: Iterable<string>) => boolean} */
  const isUsed = (name, users) => [...users].some((other) => other !== name && mentions(source(other), name));

  const parameter = /([\w$]+)(?:\)| =>)/.exec(String(check))?.[1];
  const passes = [...String(check).matchAll(/([\w$]+)\((?!\)|\.\.\.)/g)].some((call) => call[1] === parameter);
  // Any function can be given any arguments, so only one that reads none is a demonstration.
  const isDemonstration = (/** @type {string} */ code) =>
    /^[\w$\s*]*\(\s*\)/.test(code) &&
    !/\barguments\b|\[native code\]/.test(code) &&
    (passes || mentions(code, "console"));
  let choices = all.filter((name) => !isDemonstration(source(name)));
  if (choices.length === 0) choices = all;
  // What only a demonstration calls may still be meant.
  const users = new Set(choices);
  for (const user of users) for (const name of all) if (!users.has(name) && isUsed(name, [user])) users.add(name);

  /** @type {((name: string) => boolean)[]} */
  const preferences = [
    (name) => name.startsWith("Solution."),
    (name) => !name.includes("."),
    (name) => !isUsed(name, users),
    (name) => !mentions(text, name),
  ];
  for (const isLikely of preferences) if (choices.some(isLikely)) choices = choices.filter(isLikely);
  if (choices.length === 1) return entries.find(solution, choices);
  throw new Failure(`test_code does not say which function is its candidate; ${entries.advice(solution)}`);
}

module.exports = { candidate };
