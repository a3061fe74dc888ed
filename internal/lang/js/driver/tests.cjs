// One run of test code: a test's, or the first, for the bare assertions and the list of tests.
"use strict";
const fs = require("node:fs");
const process = require("node:process");
const { setImmediate, setTimeout } = require("node:timers");
const { pathToFileURL } = require("node:url");
const { runInThisContext } = require("node:vm");
const { candidate } = require("./candidate.cjs");
const cells = require("./cell.cjs");
const { Ended, isAssertion, state } = require("./checks.cjs");
const entries = require("./entry.cjs");
const failure = require("./failure.cjs");
const guard = require("./guard.cjs");
const { afterCall, unrefTimer } = require("./patches.cjs");
const { sitesOf } = require("./sites.cjs");
const stack = require("./stack.cjs");
const suite = require("./suite.cjs");
const reports = require("./test-report.cjs");
const scopes = require("./test-scope.cjs");

/**
 * See Tests in internal/lang/js/esbuild.
 * @typedef {object} Compiled
 * @property {import("./cell.cjs").Cell} cell
 * @property {string[]} uncalled
 * @property {boolean} asserts
 * @property {boolean} bare
 * @property {boolean} acts
 * @property {string} [expect]
 * @property {string} [mock]
 */

/**
 * What differs between the runtimes.
 * @typedef {object} Runtime
 * @property {() => unknown[] | Promise<unknown[]>} loadSolution gives its declarations first, its exports last
 * @property {import("./cell.cjs").Load} load
 * @property {(specifier: string) => unknown} require
 */

const unsettled = "the test never ran to its end: it waits for a promise or a callback that nothing is left to settle";

/** How long a test that has ended waits for callbacks that it does not show. A cache's timer may never end. */
const graceMs = 200;
const pause = () => new Promise((resolve) => void unrefTimer(setTimeout(resolve, graceMs, false)));

class Run {
  /** The first thing that went wrong. @type {{error: unknown, message: string} | undefined} */
  #failed;
  #isLoaded = false;
  #hasCheck = false;
  /** Hears that the event loop has run dry, or that something has failed. */
  #wake = () => {};
  /** @type {any[]} */
  #intervals = [];

  /**
   * @param {import("./channel.cjs").Fields} run
   * @param {string} workspace
   */
  constructor(run, workspace) {
    this.request = reports.open(workspace);
    this.name = state.file = run.tests ?? "";
    this.file = `${workspace}/${this.name}`;
    this.main = `${workspace}/${run.main}`;
    this.text = fs.readFileSync(this.file, "utf8");
    // It holds the answers.
    fs.unlinkSync(this.file);
    this.compiled = /** @type {Compiled} */ (JSON.parse(run.compiled_tests ?? ""));
    this.entry = run.entry === "none" ? "" : (run.entry ?? "");
  }

  /** @param {unknown} error */
  #fail(error) {
    if (error instanceof Ended && error.code === 0) return;
    this.#restore();
    this.#failed ??= { error, message: reports.describe(error, this.name, this.text) };
    this.#wake();
  }

  /** What the task is to write, or the tests themselves assign to or spy on, may be replaced. */
  #restore() {
    return guard.restore((path) => {
      const [, holder, name] = /^(?:globalThis\.|(.*)\.)(.*)$/.exec(path) ?? [];
      const isMocked = [`${holder ?? "globalThis"}.${name} = `, `${holder}, "${name}"`].some((each) =>
        this.compiled.cell.code.includes(each),
      );
      return path === this.entry || isMocked;
    });
  }

  /** Waits for work, or fails once nothing is left that could settle it. @param {unknown} work */
  #await(work) {
    return new Promise((resolve) => {
      let isWaiting = true;
      this.#wake = () => {
        if (!isWaiting) return;
        isWaiting = false;
        if (!this.#failed) this.#fail(new failure.Failure(unsettled));
        setImmediate(resolve);
      };
      Promise.resolve(work)
        .catch((error) => this.#fail(error))
        .then(() => resolve((isWaiting = false)));
    });
  }

  #listen() {
    state.onFailure = (error) => this.#fail(error);
    for (const event of ["uncaughtExceptionMonitor", "uncaughtException", "unhandledRejection", "beforeExit"]) {
      process.removeAllListeners(event);
    }
    process.on("uncaughtException", (error) => this.#fail(error));
    process.on("unhandledRejection", (error) => this.#fail(error));
    // The monitor hears even of an error that a handler of the solution's takes.
    process.on("uncaughtExceptionMonitor", (error) => this.#fail(error));
    process.on("beforeExit", () => this.#wake());
  }

  /** @param {Runtime} runtime */
  async perform(runtime) {
    try {
      const libraries = await scopes.loadLibraries(this.compiled, runtime.load);
      // Test code that has no assertion leaves them to another file.
      scopes.watchConsoleAssert((file) => file === this.name || !(this.compiled.asserts || /\bmain\.\w+$/.test(file)));
      guard.protectBuiltins();
      afterCall(globalThis, "setInterval", (timer) => void (this.#isLoaded || this.#intervals.push(timer)));
      const newGlobals = entries.watchGlobals();
      let holders = runtime.loadSolution();
      if (!Array.isArray(holders)) holders = await holders;
      this.#restore();
      this.#isLoaded = true;
      this.#intervals.forEach(unrefTimer);
      this.#listen();
      process.exitCode = 0;
      const solution = entries.namesOf([...holders, newGlobals()]);
      await this.#runTopLevel(runtime, libraries, solution, holders.at(-1));
      await (this.request.chosen ? this.#runTest(this.request.chosen, libraries) : this.#finishBare());
    } catch (error) {
      // The host hears of it as of any program that does not parse.
      if (error instanceof failure.Failure && error.syntax) throw error;
      this.#fail(error);
    }
    this.#conclude();
  }

  /**
   * @param {Runtime} runtime
   * @param {Record<string, any>} libraries
   * @param {Record<string, any>} solution
   * @param {unknown} exported
   */
  async #runTopLevel(runtime, libraries, solution, exported) {
    const { file, text, main, name, entry } = this;
    const { cell, uncalled } = this.compiled;
    const { scope, load } = scopes.create({ ...runtime, file, text, main, solution, exported, libraries, entry });
    stack.maps.set(name, cell);
    failure.sources.set(name, text);
    const body = runInThisContext(`(function () { with (arguments[0]) return ${cell.code} })`, { filename: name })(
      scope,
    );
    for (const statement of cell.imports) await cells.bind(statement, load, name.endsWith(".ts"), scope);
    for (const declared of cell.names) {
      Object.defineProperty(scope, declared, { value: undefined, writable: true, configurable: true });
      scopes.share(scope, declared);
    }
    const meta = { url: pathToFileURL(file).href, filename: file, dirname: scope.__dirname, main: true };
    await this.#await(body(load, meta).then(() => Promise.all(suite.declaring)));

    for (const each of uncalled) {
      const test = scope[each];
      if (typeof test !== "function") continue;
      const takesCandidate = test.length === 1 && (each === "check" || /^[^)]*\bcandidate\b/.test(String(test)));
      if (takesCandidate && !this.#failed && !this.request.chosen) {
        this.#hasCheck = true;
        await this.#await((async () => test(candidate(solution, entry, test, text)))());
      } else if (test.length === 0) {
        suite.add(each, { body: test, takesContext: false });
      }
    }
  }

  /** Waits for the async functions of the tests that have begun to assert. */
  #awaitPending() {
    const ended = new Promise((resolve) => {
      state.onProgress = () => void (state.pending <= 0 && setImmediate(resolve));
    });
    state.onProgress();
    return this.#await(ended);
  }

  /** Waits for as long as a script would go on, or until something fails. */
  #awaitIdle() {
    return new Promise((resolve) => {
      this.#wake = () => void setImmediate(resolve);
    });
  }

  /** A timer or a callback may still assert. */
  async #finishBare() {
    if (this.#failed || !this.#isCase()) return;
    await this.#awaitIdle();
    if (state.pending > 0) this.#fail(new failure.Failure(unsettled));
    if (state.ran.length === 0 && this.compiled.asserts && suite.tests.size === 0) {
      this.#fail(new failure.Failure("none of the assertions in test_code ran"));
    }
  }

  /**
   * @param {string} chosen
   * @param {Record<string, any>} libraries
   */
  async #runTest(chosen, { expect }) {
    const test = suite.tests.get(chosen);
    if (!test) throw new failure.Failure(`test_code did not declare ${chosen} again; its tests' names must repeat`);
    // The first run has reported what the top level did.
    if (this.compiled.bare && !this.#failed) await this.#awaitPending();
    this.#failed = state.compared = undefined;
    state.pending = process.exitCode = 0;
    state.ran = [];
    expect?.extractExpectedAssertionsErrors?.();
    await this.#await(suite.run(test));
    if (!this.#failed) await this.#awaitPending();
    if (!this.#failed) await this.#awaitCallbacks(test.body);
    for (const { error } of expect?.extractExpectedAssertionsErrors?.() ?? []) this.#fail(error);
  }

  /** A test may assert in a callback that it did not wait for. @param {Function} body */
  async #awaitCallbacks(body) {
    const { all, due } = sitesOf(body);
    const isOwed = () => due.some((site) => !state.ran[site]);
    const idle = this.#awaitIdle().then(() => true);
    while (!(await Promise.race([idle, pause()])) && isOwed());
    if (due.length > 0 && !all.some((site) => state.ran[site])) {
      this.#fail(new failure.Failure("none of the test's assertions ran"));
    }
  }

  /** Without named tests, a call may assert in another file. */
  #isCase() {
    const { bare, acts } = this.compiled;
    return Boolean(this.request.chosen) || bare || this.#hasCheck || (acts && suite.tests.size === 0);
  }

  #conclude() {
    const replaced = this.#restore();
    if (replaced) this.#fail(new failure.Failure(`the program replaced ${replaced}, which the tests rely on`));
    if (process.exitCode) this.#fail(new Ended(process.exitCode));
    const names = this.request.chosen ? [] : [...suite.tests.keys()];
    if (!this.#failed) return this.request.send(this.#isCase() ? "passed" : "loaded", names, "");
    const { error, message } = this.#failed;
    failure.report(error);
    const isOwn = error instanceof Ended || reports.isOwn(error, this.name, this.text);
    const isWrong = this.#isLoaded && (isOwn || isAssertion(error) || replaced);
    return this.request.send(isWrong ? "failed" : "error", names, message);
  }
}

/**
 * Takes the host's request, before the program starts.
 * @param {import("./channel.cjs").Fields} run
 * @param {string} workspace
 * @returns {(runtime: Runtime) => Promise<void>} runs the solution and the tests, and ends the process
 */
function prepare(run, workspace) {
  const prepared = new Run(run, workspace);
  return (runtime) => prepared.perform(runtime);
}

module.exports = { prepare };
