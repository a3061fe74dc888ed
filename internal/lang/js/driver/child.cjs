// The first file of a worker or a forked process; see children.cjs.
"use strict";
const { readFileSync } = require("node:fs");
const children = require("./children.cjs");
const compiled = require("./compiled.cjs");

process.argv.splice(1, 1);
process.execArgv = process.execArgv.filter((flag) => flag !== children.vmModulesFlag);
const file = process.argv[1];
require("./stack.cjs").install();
if (process.env.HTTPS_PROXY) require("./proxy.cjs");
compiled.add(readFileSync(children.compiledFile, "utf8"), "/");
children.install();
require("./program.cjs").run(file, () => require("./esm.cjs"), { source: compiled.code(file, "plain") });
