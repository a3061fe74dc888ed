// Applies a run's variables, and makes its packages visible.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

/** The links that an earlier call of this session made. @type {string[]} */
const links = [];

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

/** @param {string[]} variables each NAME=VALUE */
function setVariables(variables) {
  for (const variable of variables) {
    const at = variable.indexOf("=");
    process.env[variable.slice(0, at)] = variable.slice(at + 1);
  }
}

/**
 * @param {string[]} variables
 * @param {string} workspace
 */
function applyToNode(variables, workspace) {
  const before = process.env.NODE_PATH;
  setVariables(variables);
  const packages = process.env.NODE_PATH;
  if (!packages || packages === before) return;
  // require finds NODE_PATH from any folder, but import looks only in node_modules.
  /** @type {any} */ (require("node:module"))._initPaths();
  for (const place of links.splice(0)) fs.rmSync(place, { force: true });
  link(packages.split(path.delimiter)[0], path.join(workspace, "node_modules"));
}

/** A started Deno cannot move its cache, but reads it only when it imports. @param {string[]} variables */
function applyToDeno(variables) {
  const own = process.env.DENO_DIR ?? "";
  setVariables(variables);
  const packages = process.env.DENO_DIR ?? "";
  process.env.DENO_DIR = own;
  if (packages === own) return;
  fs.mkdirSync(own, { recursive: true });
  for (const name of ["npm", "remote"]) {
    fs.rmSync(path.join(own, name), { recursive: true, force: true });
    if (fs.existsSync(path.join(packages, name))) link(path.join(packages, name), path.join(own, name));
  }
}

module.exports = { applyToDeno, applyToNode };
