// Turns any JavaScript value into JSON, by the table in docs/handlers.md.
"use strict";
const { Buffer } = require("node:buffer");
const { types } = require("node:util");

const { stringify } = JSON;
// Endless generators end here: no longer array fits in a result.
const maxItems = 8 << 20;
// Endless nesting ends here, well past what the host takes. Filling a deep stack would take seconds.
const maxDepth = 2000;

/** @param {Uint8Array} bytes */
function bytesAsText(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return Buffer.from(bytes).toString("base64");
  }
}

/** @param {string} message */
function failure(message) {
  return new (require("./failure.cjs").Failure)(message);
}

/** @param {Iterable<unknown>} iterable */
function drain(iterable) {
  const items = [];
  for (const item of iterable) {
    if (items.push(item) > maxItems) throw failure(`the result has an iterator of more than ${maxItems} items`);
  }
  return items;
}

/**
 * Gives an object's natural form: a primitive, an array, a Map or an object to list.
 * @param {any} value
 * @param {boolean} graded
 * @returns {unknown}
 */
function simplify(value, graded) {
  if (types.isUint8Array(value)) return graded && !Buffer.isBuffer(value) ? drain(value) : bytesAsText(value);
  if (!graded && typeof value.toJSON === "function") return value.toJSON();
  if (graded && types.isDate(value)) return Date.prototype.toJSON.call(value) ?? NaN;
  // oxlint-disable-next-line unicorn/no-array-sort -- Node 18 has no toSorted
  if (graded && types.isSet(value)) return drain(value).sort(order);
  if (value instanceof URL) return value.href;
  if (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype || types.isMap(value)) return value;
  if (types.isAnyArrayBuffer(value)) return bytesAsText(new Uint8Array(value));
  if (types.isDataView(value)) return bytesAsText(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  if (types.isBoxedPrimitive(value)) return value.valueOf();
  if (types.isRegExp(value)) return String(value);
  if (value instanceof Error) return Object.assign({ name: value.name, message: value.message }, value);
  if (types.isPromise(value)) throw failure("the result holds a promise: await it first");
  const isIterator = typeof value.next === "function" && Symbol.iterator in value;
  return types.isSet(value) || types.isTypedArray(value) || isIterator ? drain(value) : value;
}

/** @param {(string | number)[]} keys */
function pathText(keys) {
  const steps = keys.map((key) => (/^[A-Za-z_$][\w$]*$/.test(String(key)) ? `.${key}` : `[${stringify(key)}]`));
  return `result${steps.join("")}`;
}

/** Equal sets give equal arrays. @type {(a: any, b: any) => number} */
function order(a, b) {
  if (Array.isArray(a) && Array.isArray(b)) {
    for (let at = 0; at < Math.min(a.length, b.length); at++) {
      const found = order(a[at], b[at]);
      if (found) return found;
    }
    return a.length - b.length;
  }
  const [left, right] = [a, b].map((each) => {
    if (typeof each === "number" || typeof each === "bigint") return [0, each];
    return typeof each === "string" ? [1, each] : [2, encode(each, true)];
  });
  return Number(left[0]) - Number(right[0]) || Number(left[1] > right[1]) - Number(left[1] < right[1]);
}

/** @param {unknown} value @returns {string | undefined} */
function plainScalar(value) {
  return typeof value === "bigint" ? String(value) : stringify(value);
}

/** Lets nothing that JSON lacks pass for an expected null, and rounds no integer. @param {unknown} value */
function gradedScalar(value) {
  if (typeof value === "function" || typeof value === "symbol") return `{"$object":"${typeof value}"}`;
  if (typeof value !== "number" || Number.isSafeInteger(value)) return plainScalar(value);
  if (!Number.isFinite(value)) return `{"$number":"${value}"}`;
  // From there on a number is written with an exponent, and so does not claim to be an integer.
  return Number.isInteger(value) && Math.abs(value) < 1e21 ? String(BigInt(value)) : stringify(value);
}

/**
 * @param {unknown} root
 * @param {boolean} [graded] the value decides a test case, so it has no say in how it is written
 * @returns {string}
 */
function encode(root, graded = false) {
  const scalar = graded ? gradedScalar : plainScalar;
  /** The keys from root to the current value. @type {(string | number)[]} */
  const keys = [];
  /** The objects along keys, each with its depth. @type {Map<unknown, number>} */
  const open = new Map();

  /**
   * @param {string | number} key
   * @param {unknown} value
   */
  function child(key, value) {
    if (typeof value !== "object" || value === null) return scalar(value);
    if (keys.push(key) > maxDepth) throw new RangeError("too deep");
    const json = object(value);
    keys.pop();
    return json;
  }

  /** @param {object} original @returns {string | undefined} */
  function object(original) {
    const depth = open.get(original);
    if (depth !== undefined) {
      throw failure(`the result has a cycle: ${pathText(keys)} is ${pathText(keys.slice(0, depth))}`);
    }
    const value = /** @type {any} */ (simplify(original, graded));
    if (typeof value !== "object" || value === null) return scalar(value);
    open.set(original, keys.length);
    const parts = [];
    if (Array.isArray(value)) {
      for (let at = 0; at < value.length; at++) parts.push(child(at, value[at]) ?? "null");
    } else {
      for (const [key, item] of types.isMap(value) ? value : Object.entries(value)) {
        const name = typeof key === "object" ? keyText(key) : String(key);
        const json = child(name, item);
        if (json !== undefined) parts.push(`${stringify(name)}:${json}`);
      }
    }
    open.delete(original);
    return Array.isArray(value) ? `[${parts.join(",")}]` : `{${parts.join(",")}}`;
  }

  /** A Map's key that is an object, as text. @param {unknown} key @returns {string} */
  function keyText(key) {
    const json = child("[key]", key) ?? "null";
    return json.startsWith('"') ? JSON.parse(json) : json;
  }

  try {
    return (typeof root === "object" && root !== null ? object(root) : scalar(root)) ?? "null";
  } catch (error) {
    const overflow = error instanceof RangeError && keys.length > 500;
    throw overflow ? failure(`the result is nested too deeply at ${pathText(keys.slice(0, 5))}...`) : error;
  }
}

module.exports = { encode };
