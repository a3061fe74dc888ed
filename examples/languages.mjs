// Runs a program in each of nine languages over MCP. Each squares the number on its stdin.
//   node examples/languages.mjs [POLICY FLAGS]
import { call, connect } from "./connect.mjs";

const programs = {
  bash: `read -r n; echo "bash $((n * n))"`,
  go: `package main
    import "fmt"
    func main() { var n int; fmt.Scan(&n); fmt.Println("go", n*n) }`,
  c: `#include <stdio.h>
    int main(void) { int n; if (scanf("%d", &n) == 1) printf("c %d\\n", n * n); }`,
  cpp: `#include <iostream>
    int main() { int n; std::cin >> n; std::cout << "cpp " << n * n << "\\n"; }`,
  java: `public class Square {
      public static void main(String[] args) {
        int n = new java.util.Scanner(System.in).nextInt();
        System.out.println("java " + n * n);
      }
    }`,
  rust: `fn main() {
      let n: i32 = std::io::read_to_string(std::io::stdin()).unwrap().trim().parse().unwrap();
      println!("rust {}", n * n);
    }`,
  python: `print("python", int(input()) ** 2)`,
  javascript: `console.log("javascript", require("fs").readFileSync(0, "utf8") ** 2)`,
  typescript: `import { readFileSync } from "node:fs";
    const n: number = Number(readFileSync(0, "utf8"));
    console.log("typescript", n * n);`,
};

const client = await connect(process.argv.slice(2));
try {
  const { tools } = await client.listTools();
  console.log(`tools: ${tools.map((tool) => tool.name).join(" ")}\n`);
  for (const [language, code] of Object.entries(programs)) {
    await call(client, "run_code", { language, code, stdin: "12\n" });
  }
} finally {
  await client.close();
}
