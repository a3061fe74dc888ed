// Keeps a solution from replacing what its tests judge it with.
"use strict";
const assert = require("node:assert");

const { defineProperty, deleteProperty, getOwnPropertyDescriptor, ownKeys } = Reflect;
const { is } = Object;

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
    if (names || typeof original?.value === "function") saved.push({ label, holder, name, original });
  }
}

/** Other methods are left alone, since tests mock them and tasks ask for them to be written. */
function protectBuiltins() {
  protect("globalThis", globalThis, globals);
  for (const [label, holder] of Object.entries({ Array, JSON, Number, Object, assert, "assert.strict": assert.strict })) {
    protect(label, holder);
  }
  protect("Math", Math, ownKeys(Math).filter((name) => name !== "random"));
  protect("console", console, ["assert"]);
  protect("Array.prototype", Array.prototype, ["every", "some", "forEach", "join", "toString", "toJSON", Symbol.iterator]);
  protect("Object.prototype", Object.prototype, ["toJSON", "then"]);
  protect("Promise.prototype", Promise.prototype, ["then"]);
}

/**
 * Puts back what was replaced, and names one such thing. It calls nothing that can have been.
 * @param {(name: string) => boolean} isExempt
 */
function restore(isExempt) {
  let replaced = "";
  for (let at = 0; at < saved.length; at++) {
    const { label, holder, name, original } = saved[at];
    const now = getOwnPropertyDescriptor(holder, name);
    if (is(now?.value, original?.value) && now?.get === original?.get) continue;
    const path = `${label}.${typeof name === "string" ? name : "[Symbol.iterator]"}`;
    if (isExempt(path)) continue;
    replaced = path;
    if (!(original ? defineProperty(holder, name, original) : deleteProperty(holder, name))) break;
  }
  return replaced;
}

module.exports = { globals, protect, protectBuiltins, restore };
