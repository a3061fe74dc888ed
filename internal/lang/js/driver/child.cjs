// The first file of a worker or a forked process; see children.cjs.
"use strict";
const { readFileSync } = require("node:fs");
const children = require("./children.cjs");
const compiled = require("./compiled.cjs");
const program = require("./program.cjs");

const esm = () => require("./esm.cjs");

const [, description] = process.argv.splice(1, 2);
process.execArgv = process.execArgv.filter((flag) => flag !== children.vmModulesFlag);
const file = process.argv[1];
require("./stack.cjs").install();
if (process.env.HTTPS_PROXY) require("./proxy.cjs");
const { modules, source } = JSON.parse(readFileSync(description, "utf8"));
compiled.add(modules, "/");
if (source) {
  const cells = require("./cell.cjs");
  cells.sources.set(source.name, source);
  children.install(cells.meantBy);
  Object.assign(globalThis, { require: program.Module.createRequire(file) });
  void cells.execute(source, (specifier) => esm().loadNamespace(specifier, file), false);
} else {
  children.install();
  program.run(file, esm, { source: compiled.code(file, "plain") });
}
