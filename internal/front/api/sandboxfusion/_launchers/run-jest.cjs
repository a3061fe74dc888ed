const fs = require("node:fs");
// @ts-expect-error Only the sandbox has jest.
const jest = require("jest");

// For a current Node, SandboxFusion's @babel/preset-env comes to these two plugins, and takes 80 more packages.
const babel = {
  presets: ["@babel/preset-typescript"],
  plugins: ["@babel/plugin-transform-modules-commonjs", "@babel/plugin-transform-dynamic-import"],
};
const config = { transform: { "\\.[jt]sx?$": ["babel-jest", babel] } };

/** @param {{ results: { success: boolean } }} run */
function report({ results }) {
  // SandboxFusion's data sets read this file, in the form that jest gives a results processor and not that of --json.
  fs.writeFileSync("jest-report.json", JSON.stringify(results));
  process.exitCode = results.success ? 0 : 1;
}

jest.runCLI({ config: JSON.stringify(config), runInBand: true }, [process.cwd()]).then(report);
