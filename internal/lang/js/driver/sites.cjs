// Finds the assertions of a test in its source, which esbuild has indented and instrument.go has numbered.
"use strict";

/** What follows one of these on its line, or is indented below it, may rightly never run. */
const branches = [
  /\b(if|for|while|switch) \(|\b(else|skip|todo|ignore)\b|^\s*(try|\} catch)\b| (\?\??|&&|\|\|) /,
  /\.(forEach|map|flatMap|every|some|filter|find|reduce|from)\(/,
  // A handler of errors.
  /\.catch\(|"error"|[})], (async |function)?\((e|err|error)\d*\)/,
];
const isBranch = (/** @type {string} */ code) => branches.some((each) => each.test(code));
/** As in expect(true).toBe(false), which marks a place that must not be reached. */
const constant = /^(sandpit\$checks\.compare\()?(true|false|null|!?\d+|".*?")[,)]/;

/**
 * Gives the numbers of all of a function's assertions, and of those that no branch or loop can pass by.
 * @param {Function} body
 */
function sitesOf(body) {
  const found = { all: /** @type {number[]} */ ([]), due: /** @type {number[]} */ ([]) };
  // Lines that are indented more than this are in a branch.
  let branch = Infinity;
  let mayHaveLeft = false;
  for (const line of String(body).split("\n")) {
    const indent = line.search(/\S|$/);
    if (indent <= branch) branch = Infinity;
    for (const { 0: call, 1: site, index } of line.matchAll(/sandpit\$checks\.ran\((\d+)\), /g)) {
      found.all.push(Number(site));
      const isOptional = mayHaveLeft || branch < indent || isBranch(line.slice(0, index));
      if (!isOptional && !constant.test(line.slice(index + call.length))) found.due.push(Number(site));
    }
    if (isBranch(line)) branch = Math.min(branch, indent);
    mayHaveLeft ||= branch <= indent && /\breturn\b/.test(line);
  }
  return found;
}

module.exports = { sitesOf };
