// Lets the driver tell functions from classes, hear of calls to the runtime's own, and release their timers.
"use strict";

/**
 * Passes what holder[name] returns through listener. A proxy keeps the function's name and its promisified form.
 * @param {any} holder
 * @param {string} name
 * @param {(result: any, receiver: any, args: any[]) => unknown} listener may return a replacement
 */
function afterCall(holder, name, listener) {
  if (typeof holder[name] !== "function") return;
  holder[name] = new Proxy(holder[name], {
    apply(original, receiver, args) {
      const result = Reflect.apply(original, receiver, args);
      return listener(result, receiver, args) ?? result;
    },
  });
}

/** Some releases of Deno give a number for a timer. @param {any} timer */
function unrefTimer(timer) {
  if (timer.unref) timer.unref();
  else /** @type {any} */ (globalThis).Deno.unrefTimer(timer);
}

/** A class is a function too, but cannot be called. @param {unknown} value */
function isCallable(value) {
  return typeof value === "function" && !/^class\b/.test(Function.prototype.toString.call(value));
}

module.exports = { afterCall, isCallable, unrefTimer };
