// Keeps a solution from replacing what its tests judge it with.
"use strict";
const assert = require("node:assert");

const { defineProperty, deleteProperty, getOwnPropertyDescriptor, ownKeys } = Reflect;
const { is } = Object;
const toText = String;

/** The globals that tests assert with. A solution's own names of this kind are not shown to them. */
const globals = ["Array", "Boolean", "Error", "JSON", "Math", "Number", "Object", "String", "console"];

/** @type {{label: string, holder: object, name: PropertyKey, original: PropertyDescriptor | undefined}[]} */
const saved = [];

/**
 * @param {string} label
 * @param {object} holder
 * @param {PropertyKey[]} [names] by default its functions
 */
function protect(label, holder, names) {
  for (const name of names ?? ownKeys(holder)) {
    const original = getOwnPropertyDescriptor(holder, name);
    // A solution may seed its own random numbers.
    if (names || (typeof original?.value === "function" && name !== "random"))
      saved.push({ label, holder, name, original });
  }
}

/** Covers what the driver runs tests with too. */
function protectBuiltins() {
  const classes = { Array, Function, Map, Number, Object, Promise, RegExp, Set, String };
  const others = { JSON, Math, Reflect, assert, "assert.strict": assert.strict };
  protect("globalThis", globalThis, [...globals, ...Object.keys(classes), "Proxy", "Reflect"]);
  for (const [label, holder] of Object.entries({ ...classes, ...others })) protect(label, holder);
  for (const [label, { prototype }] of Object.entries(classes)) protect(`${label}.prototype`, prototype);
  protect("console", console, ["assert"]);
  // These would take effect by being added.
  protect("Array.prototype", Array.prototype, ["toJSON"]);
  protect("Object.prototype", Object.prototype, ["toJSON", "then"]);
}

/**
 * Puts back what was replaced, and names one such thing.
 * @param {(name: string) => boolean} isExempt
 */
function restore(isExempt) {
  /** @type {{holder: object, name: PropertyKey, now: PropertyDescriptor | undefined, path: string}[]} */
  const changed = [];
  for (let at = 0; at < saved.length; at++) {
    const { label, holder, name, original } = saved[at];
    const now = getOwnPropertyDescriptor(holder, name);
    if (is(now?.value, original?.value) && now?.get === original?.get) continue;
    if (original) defineProperty(holder, name, original);
    else deleteProperty(holder, name);
    changed[changed.length] = { holder, name, now, path: `${label}.${toText(name)}` };
  }
  // Only now can isExempt be trusted.
  const exempt = changed.filter(({ path }) => isExempt(path));
  const replaced = changed.find((each) => !exempt.includes(each))?.path ?? "";
  for (let at = 0; at < exempt.length; at++) {
    const { holder, name, now } = exempt[at];
    if (now) defineProperty(holder, name, now);
  }
  return replaced;
}

module.exports = { globals, protect, protectBuiltins, restore };
