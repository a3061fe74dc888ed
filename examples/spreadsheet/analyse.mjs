// Makes the calls that an assistant would for "How did my sales go? Show a chart and write a report."
//   node examples/spreadsheet/analyse.mjs OUTPUT-FOLDER
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { call, connect } from "../connect.mjs";

const out = process.argv[2] ?? "results";
const data = fileURLToPath(new URL("data", import.meta.url));
const client = await connect(["--mount", data, "--out", out]);
try {
  // pandas and openpyxl are installed on first use, though the program has no network.
  const loaded = await call(client, "run_code", {
    language: "python",
    session: "new",
    code: `import pandas as pd
sales = pd.read_excel(${JSON.stringify(join(data, "sales.xlsx"))})
sales.head(3)`,
  });
  const { session } = /** @type {{ session: string }} */ (loaded.structuredContent);
  /** @param {string} code */
  const python = (code) => call(client, "run_code", { language: "python", session, code });

  await python(`sales["revenue"] = sales["units"] * sales["price"]
totals = sales.groupby("product")["revenue"].sum().sort_values(ascending=False)
totals`);

  const drawn = await python(`import matplotlib.pyplot as plt
monthly = sales.pivot_table("revenue", sales["date"].dt.month, "product", "sum")[totals.index]
axes = monthly.plot(figsize=(8, 4), marker="o", title="Revenue by month, 2025", xlabel="", ylabel="EUR", ylim=(0, None))
axes.set_xticks(range(1, 13), "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split())
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False)
plt.tight_layout()
plt.show()`);
  for (const block of drawn.content) {
    if (block.type === "image") await writeFile(join(out, "chart.png"), block.data, "base64");
  }

  await python(`with open("report.md", "w") as report:
    print("# Sales in 2025\\n", file=report)
    for product, revenue in totals.items():
        print(f"- {product}: EUR {revenue:,}, best in month {monthly[product].idxmax()}", file=report)
monthly.to_excel("monthly.xlsx")`);
  await call(client, "read_file", { id: session, path: "report.md" });
  await call(client, "read_file", { id: session, path: "monthly.xlsx" });
  await call(client, "close_session", { session });
} finally {
  await client.close();
}
