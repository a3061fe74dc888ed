package js

import (
	"testing"

	"github.com/sandpit/sandpit/internal/lang/js/esbuild"
)

func TestOnlyPlainJavaScriptSkipsTheParse(t *testing.T) {
	for code, want := range map[string]bool{
		`console.log(1)`: false, `const fs = require('fs'), a = require("./a"); if (require.main === module) main()`: false,
		`import { a } from "node:path"; await import("fs"); import.meta.url`: false,
		`require("a")`: true, `require("fs"); require(/* "fs" */ "a")`: true, `import "a"`: true, `import a from 'a'`: true,
		`import {"fs" as b} from "a"`: true, `export*from"a"`: true, `import "npm:a"`: true, `Deno.exit()`: true,
		`function handler() {}`: true,
	} {
		request := esbuild.Request{Sources: []esbuild.Source{{Path: "main.js", Text: code}}}
		if got := needsParse(request, false); got != want {
			t.Errorf("%s: needsParse is %t", code, got)
		}
	}
}
