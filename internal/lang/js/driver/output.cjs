// Makes Node's output synchronous, so that none is lost at exit, and keeps
// console from loading the stream modules, which cost a tenth of Node's start.
"use strict";
const { write } = require("./channel.cjs");

/**
 * @param {"stdout" | "stderr"} name
 * @param {number} descriptor
 */
function sink(name, descriptor) {
  const create = /** @type {() => any} */ (Object.getOwnPropertyDescriptor(process, name)?.get);
  /** @type {any} */
  let stream;
  Object.defineProperty(process, name, {
    get() {
      if (!stream) {
        stream = create.call(process);
        stream._handle?.setBlocking(true);
      }
      return stream;
    },
  });
  // Once a program has the stream, it may replace write to capture its console.
  return /** @type {NodeJS.WritableStream} */ ({
    write: (/** @type {string} */ text) => (stream ? stream.write(text) : write(descriptor, text)),
  });
}

function install() {
  const stdout = sink("stdout", 1);
  const stderr = sink("stderr", 2);
  Object.assign(console, new console.Console({ stdout, stderr, colorMode: false, ignoreErrors: false }));
  // V8 compiles a function at its first call, which is better made before the request.
  const quiet = /** @type {any} */ ({ write: () => true });
  new console.Console({ stdout: quiet, colorMode: false, ignoreErrors: false }).log(1, "");
}

module.exports = { install };
