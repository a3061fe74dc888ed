// Applies a run's variables, and makes its packages visible to Node.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

/** The links that an earlier call of this session made. @type {string[]} */
let links = [];

/**
 * Links target at place, or its entries where the request has a folder of its own there.
 * @param {string} target
 * @param {string} place
 */
function link(target, place) {
  const existing = fs.lstatSync(place, { throwIfNoEntry: false });
  if (existing?.isDirectory()) {
    if (!/^(node_modules$|@)/.test(path.basename(place))) return;
    for (const name of fs.readdirSync(target)) link(path.join(target, name), path.join(place, name));
  } else if (!existing || existing.isSymbolicLink()) {
    if (existing) fs.unlinkSync(place);
    fs.symlinkSync(target, place);
    links.push(place);
  }
}

/**
 * @param {string[]} variables each NAME=VALUE
 * @param {string} workspace
 */
function apply(variables, workspace) {
  const before = process.env.NODE_PATH;
  for (const variable of variables) {
    const at = variable.indexOf("=");
    process.env[variable.slice(0, at)] = variable.slice(at + 1);
  }
  const packages = process.env.NODE_PATH;
  if (!packages || packages === before) return;
  // require finds NODE_PATH from any folder, but import looks only in node_modules.
  /** @type {any} */ (require("node:module"))._initPaths();
  for (const place of links) fs.rmSync(place, { force: true });
  links = [];
  link(packages.split(path.delimiter)[0], path.join(workspace, "node_modules"));
}

module.exports = { apply };
