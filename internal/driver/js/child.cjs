// The first file of a worker or a forked process; see children.cjs.
"use strict";
const { readFileSync } = require("node:fs");
const children = require("./children.cjs");
const compiled = require("./compiled.cjs");

process.argv.splice(1, 1);
process.execArgv = process.execArgv.filter((flag) => flag !== "--experimental-vm-modules");
const file = process.argv[1];
require("./stack.cjs").install();
if (process.env.HTTPS_PROXY) require("./proxy.cjs");
compiled.add(readFileSync(children.table, "utf8"), "/");
children.install();
require("./program.cjs").run(file, { source: compiled.code(file, "plain") });
