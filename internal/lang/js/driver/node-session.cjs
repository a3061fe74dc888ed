// What a session needs of Node.
"use strict";
const fs = require("node:fs");
const { createRequire } = require("node:module");
const process = require("node:process");
const cells = require("./cell.cjs");
const { list } = require("./channel.cjs");
const compiled = require("./compiled.cjs");
const environment = require("./environment.cjs");
const esm = require("./esm.cjs");
const work = require("./node-work.cjs");
const session = require("./session.cjs");

/** Makes file the standard input, of process.stdin and of descriptor 0 alike. @param {string} file */
function redirectInput(file) {
  fs.closeSync(0);
  // The lowest free descriptor is the one that gets used.
  fs.openSync(file, "r");
  /** @type {fs.ReadStream | undefined} */
  let stream;
  const get = () => (stream ??= fs.createReadStream("", { fd: 0, autoClose: false }));
  Object.defineProperty(process, "stdin", { get, configurable: true });
}

/** @param {string} workspace */
function serve(workspace) {
  let main = `${workspace}/main.js`;
  Object.assign(globalThis, { require: createRequire(main) });
  session.serve(
    {
      prepare(run) {
        main = `${workspace}/${run.main}`;
        process.argv = [process.execPath, main, ...list(run.args)];
        environment.applyToNode(list(run.env), workspace, true);
        const replaced = list(run.sources).map((name) => `${workspace}/${name}`);
        esm.forget(replaced);
        compiled.forget(replaced);
        if (run.modules) compiled.add(JSON.parse(run.modules), workspace);
        if (run.spawns) require("./children.cjs").install(cells.meantBy);
        redirectInput(run.stdin ?? "/dev/null");
      },
      load: (specifier) => esm.loadNamespace(specifier, main),
      work,
    },
    workspace,
  );
}

module.exports = { serve };
