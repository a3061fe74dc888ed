const assert = require("node:assert");
const { total } = require("..");

it("has the tax", () => assert.equal(total(10, 2), 12));
