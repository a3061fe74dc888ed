// @ts-check
// Node reads NODE_PATH for require alone. Preloaded from beside an environment's
// node_modules, this lets import find those packages too.
"use strict";

const loader = require("node:module");
const parentURL = require("node:url").pathToFileURL(__filename).href;

/**
 * @template T
 * @param {string} specifier
 * @param {object} context
 * @param {(specifier: string, context: object) => T} next
 * @returns {T | Promise<unknown>}
 */
function resolve(specifier, context, next) {
  /** @param {any} error */
  const retry = (error) => {
    if (error?.code !== "ERR_MODULE_NOT_FOUND" || /^[./#]|:/.test(specifier)) throw error;
    return next(specifier, { ...context, parentURL });
  };
  try {
    const result = next(specifier, context);
    return result instanceof Promise ? result.catch(retry) : result;
  } catch (error) {
    return retry(error);
  }
}

exports.resolve = resolve;

/** @type {{registerHooks?(hooks: object): void, register?(url: string): void}} */
const hooks = loader;
if (hooks.registerHooks) hooks.registerHooks({ resolve });
// The older interface loads this file again, in a thread of its own.
else if (require("node:worker_threads").isMainThread) hooks.register?.(parentURL);
