// Finds the function that a request's entry names, and reads a test case's arguments.
"use strict";
const { Failure } = require("./failure.cjs");
const { isCallable } = require("./patches.cjs");

const { parse } = JSON;
/** LeetCode's class. */
const solution = "Solution";
const mostListed = 20;

/** An expression for an object through which a module's top-level names can be read and set. @param {string[]} names */
function accessors(names) {
  const pairs = names
    .filter((name) => name !== "eval" && name !== "arguments")
    .map(
      (n) =>
        `get ${n}() { return typeof ${n} === "undefined" ? void 0 : ${n} }, set ${n}(sandpit$) { ${n} = sandpit$ }`,
    );
  return `{${pairs.join(", ")}}`;
}

/** Starts to watch for globals, which code that is not strict makes by assigning. */
function watchGlobals() {
  const known = new Set(Object.keys(globalThis));
  return () =>
    Object.fromEntries(
      Object.keys(globalThis)
        .filter((name) => !known.has(name))
        .map((name) => [name, Reflect.get(globalThis, name)]),
    );
}

/**
 * Gathers all that a program offers by name, live.
 * @param {any[]} holders its declarations and exports, the preferred first
 * @returns {Record<string, any>}
 */
function namesOf(holders) {
  const names = Object.create(null);
  for (const holder of [...holders, ...holders.map((each) => each?.default)]) {
    if (Object(holder) !== holder) continue;
    if (typeof holder === "function") {
      for (const name of [holder.name, "default"]) if (name && !(name in names)) names[name] = holder;
    }
    for (const name of Object.keys(holder)) {
      if (name in names || name.startsWith("sandpit$")) continue;
      const set = (/** @type {unknown} */ value) => void (holder[name] = value);
      Object.defineProperty(names, name, { get: () => holder[name], set, enumerable: true });
    }
  }
  return names;
}

/**
 * @param {Record<string, any>} names
 * @param {string[]} path
 * @returns {Function | undefined}
 */
function follow(names, [first, ...rest]) {
  let [holder, value] = [undefined, names[first]];
  for (const name of rest) {
    const isStatic = typeof value !== "function" || (name in value && !(name in Function.prototype));
    // A field exists only on an instance, so every class gets one.
    holder = isStatic || (isCallable(value) && !value.prototype?.[name]) ? value : new value();
    value = holder?.[name];
    if (value === Reflect.get(Object.prototype, name)) return undefined;
  }
  if (!isCallable(value)) return undefined;
  return holder ? value.bind(holder) : value;
}

/** Lists a program's functions and methods, as entries. @param {Record<string, any>} names */
function defined(names) {
  return Object.keys(names).flatMap((name) => {
    const value = names[name];
    if (typeof value !== "function" || (name === "default" && names[value.name] === value && value.name !== name))
      return [];
    if (isCallable(value)) return [name];
    const methods = [value, value.prototype].flatMap((holder) =>
      Object.entries(Object.getOwnPropertyDescriptors(holder)).filter(([, member]) => isCallable(member.value)),
    );
    return methods.map(([method]) => `${name}.${method}`);
  });
}

/** @param {Record<string, any>} names */
function advice(names) {
  const entries = defined(names);
  if (entries.length === 0) return "it defines no function";
  const more = entries.length > mostListed ? ", ..." : "";
  return `\`entry\` can name one that it defines: ${entries.slice(0, mostListed).join(", ")}${more}`;
}

/**
 * Gives the first of entries that the program defines. Each is a name, or a path with dots.
 * @param {Record<string, any>} names
 * @param {string[]} entries
 */
function find(names, entries) {
  for (const path of entries.flatMap((entry) => [entry, `${solution}.${entry}`])) {
    const found = follow(names, path.split("."));
    if (found) return found;
  }
  const wanted = entries.filter((entry, at) => at === 0 || entry !== "default");
  throw new Failure(`the program has no function ${wanted.join(" or ")}; ${advice(names)}`);
}

/**
 * Parses JSON, with a BigInt for each integer that a number may have rounded.
 * @param {string} json
 * @returns {unknown[]}
 */
function parseArguments(json) {
  if (!/\d{16}/.test(json)) return parse(json);
  const mark = `BigInt ${Math.random()} `;
  const marked = json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  return parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

module.exports = { accessors, advice, defined, find, namesOf, parseArguments, watchGlobals };
