const presets = [["@babel/preset-env", { targets: { node: "current" } }], "@babel/preset-typescript"];
const config = { transform: { "\\.[jt]sx?$": ["babel-jest", { presets }] } };

process.env.FORCE_COLOR = "0";
// SandboxFusion's data sets fetch the report by this name.
require("jest").run(["--config", JSON.stringify(config), "--runInBand", "--json", "--outputFile=jest-report.json"]);
