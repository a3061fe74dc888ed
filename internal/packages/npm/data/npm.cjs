#!/usr/bin/env node
// @ts-check
// Stands ahead of npm and npx on the PATH of a run that has packages, and runs the real one.
//
// The run's node_modules holds links into the read-only cache. npm would fail to write through
// them, or record them in package-lock.json as path dependencies. So they are taken away
// while it changes node_modules, and come back wherever it has left their place free.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

// npm's commands with their aliases. Those of the second kind are followed by other programs' words.
const changes = new RegExp(
  "^(add|i|in|ins|inst|insta|instal|install|isnt|isnta|isntal|isntall|ci|clean-install|ic|install-clean|isntall-clean|" +
    "it|cit|sit|install-test|install-ci-test|clean-install-test|uninstall|unlink|remove|rm|r|un|" +
    "update|u|up|upgrade|udpate|dedupe|ddp|prune|rebuild|rb|link|ln|audit|shrinkwrap)$",
);
const runs = /^(run|run-script|rum|urn|test|t|tst|start|exec|x)$/;

/** @param {string} place */
const stat = (place) => fs.lstatSync(place, { throwIfNoEntry: false });

/** @param {string} place */
const holdsPackages = (place) => /^(node_modules$|\.bin$|@)/.test(path.basename(place)) && stat(place)?.isDirectory();

/**
 * Removes the links to packages elsewhere. npm's own links are relative.
 * @param {string} place
 * @returns {[target: string, place: string][]}
 */
function takeLinks(place) {
  if (holdsPackages(place)) return fs.readdirSync(place).flatMap((name) => takeLinks(path.join(place, name)));
  const target = stat(place)?.isSymbolicLink() ? fs.readlinkSync(place) : "";
  if (!path.isAbsolute(target) || !target.includes("/node_modules")) return [];
  fs.unlinkSync(place);
  return [[target, place]];
}

/**
 * @param {string} target
 * @param {string} place
 */
function restoreLink(target, place) {
  if (holdsPackages(place)) {
    for (const name of fs.readdirSync(target)) restoreLink(path.join(target, name), path.join(place, name));
  } else if (!stat(place)) {
    fs.mkdirSync(path.dirname(place), { recursive: true });
    fs.symlinkSync(target, place);
  }
}

/** The folder that npm takes for the project. */
function project() {
  for (let dir = process.cwd(); dir !== path.dirname(dir); dir = path.dirname(dir)) {
    if (stat(`${dir}/package.json`) || stat(`${dir}/node_modules`)) return dir;
  }
  return process.cwd();
}

const tool = path.basename(process.argv[1]);
const words = process.argv.slice(2);
const command = tool === "npx" ? "exec" : (words.find((word) => changes.test(word) || runs.test(word)) ?? "");

if (changes.test(command)) {
  const links = takeLinks(`${project()}/node_modules`);
  process.on("exit", () => links.forEach((link) => restoreLink(...link)));
} else if (/^(exec|x)$/.test(command) && words.some((word) => /^\w[\w.-]*$/.test(word) && stat(`${__dirname}/bin/${word}`))) {
  // As global packages, the run's are found from any folder.
  process.env.npm_config_prefix ??= __dirname;
}

const real = (process.env.PATH ?? "")
  .split(path.delimiter)
  .map((dir) => path.resolve(dir, tool))
  .filter((file) => fs.existsSync(file))
  .map((file) => fs.realpathSync(file))
  .find((file) => path.basename(file) !== path.basename(__filename));
if (real?.endsWith(".js")) {
  process.argv[1] = real;
  require(real);
} else if (real) {
  process.exitCode = require("node:child_process").spawnSync(real, words, { stdio: "inherit" }).status ?? 1;
} else {
  console.error(`${tool}: command not found`);
  process.exitCode = 127;
}
