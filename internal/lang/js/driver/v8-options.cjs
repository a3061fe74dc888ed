// Node uses its compiled copies of its own modules only while V8's options are the defaults, and
// compiling them takes three times as long. V8 has sized the stack and the heap by now, and keeps them so.
"use strict";
const process = require("node:process");

const defaults = [`--stack-size=${process.arch === "arm64" ? 864 : 984}`, "--max-old-space-size=0", "--max-semi-space-size=0"];

exports.reset = () => {
  const { noDeprecation } = process;
  if (!noDeprecation) process.noDeprecation = true;
  try {
    // node:v8 has the same function, but would first compile the modules that this is to spare.
    const v8 = /** @type {any} */ (process).binding("v8");
    for (const option of defaults) v8.setFlagsFromString(option);
  } catch {
    // Node 24 lacks this binding, and is only slower.
  }
  if (!noDeprecation) delete process.noDeprecation;
};
