//go:build slow

package ecosystems_test

import (
	"testing"

	"github.com/sandpit/sandpit"
)

const denoPrint = "import v from 'npm:§'; console.log(v)"

func denoStart(t *testing.T) (first, second *index, runner *sandpit.Runner) {
	runner = denoRunner(t, sandpit.Policy{})
	first, second = npmIndexes(t)
	return first, second, runner
}

// denoDated publishes versions 1.0.0, 2.0.0 and so on to JSR, each some days old.
func (x *index) denoDated(name string, ages ...float64) {
	versions := object{}
	for i, age := range ages {
		version := string(rune('1'+i)) + ".0.0"
		x.jsr(name, version)
		versions[version] = object{"createdAt": npmDaysAgo(age)}
	}
	x.put("/jsr/"+name+"/meta.json", []byte(encode(object{"versions": versions})))
}

func TestDenoKeepsItsAgeGuard(t *testing.T) {
	x, _, runner := denoStart(t)
	x.npmDated("§", 200, 3, 0.1)
	x.denoDated("@§/lib", 200, 3, 0.1)
	const code = "import a from 'npm:§'; import b from 'jsr:@§/lib'; console.log(a, b)"
	prints(t, x.run(runner, "deno", code), "2.0.0 2.0.0")
	npmStops(t, x.run(runner, "deno", "import 'npm:§@3.0.0'"), false, "less than a day old")
	for config, want := range map[string]string{
		"\ufeff{\r\n// a week\r\n\"minimumDependencyAge\": \"P7D\",\r\n}":     "1.0.0 1.0.0",
		`{"minimumDependencyAge": {"age": 10080, "exclude": ["npm:§"]}}`:      "3.0.0 1.0.0",
		`{"minimumDependencyAge": {"age": 10080, "exclude": ["jsr:@§/lib"]}}`: "1.0.0 3.0.0",
		`{"minimumDependencyAge": 0}`:                                         "3.0.0 3.0.0",
	} {
		prints(t, x.run(runner, "deno", code, file("deno.jsonc", config)), want)
	}
	x.npmrc("min-release-age=0")
	prints(t, x.run(runner, "deno", code), "3.0.0 3.0.0")
	x.npmrc("min-release-age=7")
	prints(t, x.run(runner, "deno", code, file("deno.json", `{"minimumDependencyAge": {"age": 1, "exclude": ["npm:§", "jsr:@§/lib"]}}`)), "1.0.0 1.0.0")
	// A package that has not changed since the cutoff needs no full metadata.
	x.npmDated("§quiet", 200, 100)
	prints(t, x.run(runner, "deno", "import v from 'npm:§quiet'; console.log(v)"), "2.0.0")
	if n := x.count("/§quiet") - x.count("/tarballs/§quiet"); n != 1 {
		t.Errorf("the metadata was fetched %d times", n)
	}
}

func TestDenoTakesARequestsRegistryOnlyIfTheOperatorHasIt(t *testing.T) {
	usual, other, runner := denoStart(t)
	usual.npm("§", "9.0.0", nil, nil)
	other.npm("§", "1.0.0", nil, nil)
	other.npm("@§/lib", "2.0.0", nil, nil)
	chosen := file(".npmrc", "registry="+other.URL)
	fails(t, usual.run(runner, "deno", denoPrint, chosen), sandpit.StatusRefused, "operator has not configured")
	usual.npmrc("@ours:registry=" + other.URL)
	prints(t, usual.run(runner, "deno", denoPrint, chosen), "1.0.0")
	prints(t, usual.run(runner, "deno", "import v from 'npm:@§/lib'; console.log(v)", file(".npmrc", "@§:registry="+other.URL)), "2.0.0")
	// A session keeps the file, and so its registry.
	session := usual.run(runner, "deno", "console.log(1)", chosen, in("new")).Session
	prints(t, usual.run(runner, "deno", denoPrint, in(session)), "1.0.0")
}

func TestDenoPackagesAreCachedByRegistry(t *testing.T) {
	old, current, runner := denoStart(t)
	old.jsr("@§/lib", "2.0.0")
	current.jsr("@§/lib", "1.0.0")
	const code = "import v from 'jsr:@§/lib'; console.log(v)"
	prints(t, old.run(runner, "deno", code), "2.0.0")
	t.Setenv("JSR_URL", current.URL+"/jsr")
	prints(t, old.run(runner, "deno", code), "1.0.0")
}

func TestDenoInfersNoPackageOfTheLast90Days(t *testing.T) {
	x, _, runner := denoStart(t)
	x.npmDated("§", 89)
	x.denoDated("@§/lib", 89)
	for _, name := range []string{"npm:§", "jsr:@§/lib"} {
		code := "import v from '" + name + "'; console.log(v)"
		fails(t, x.run(runner, "deno", code), sandpit.StatusError, "90 days", "declare it")
		prints(t, x.run(runner, "deno", code, with(name)), "1.0.0")
	}
}

func TestDenoBlamesOnlyAFailingRegistry(t *testing.T) {
	x, _, runner := denoStart(t)
	x.npm("§", "1.0.0", nil, nil)
	x.jsr("@§/lib", "1.0.0")
	for name, archive := range map[string]string{"§": "/tarballs/", "jsr:@§/lib": ".ts"} {
		x.answer(nil)
		x.npmFaults(t, archive, func(suffix string) *sandpit.Result { return x.run(runner, "deno", "1", with(name+suffix)) })
	}
}

func TestDenoTakesNothingFromNpmThatItsProjectHasElsewhere(t *testing.T) {
	x, _, runner := denoStart(t)
	x.npm("§", "1.0.0", nil, nil)
	x.npm("§", "2.0.0", nil, nil)
	const code = "import v from '§'; console.log(v)"
	member, mapped := file("lib/deno.json", `{"name": "§"}`), file("map.json", `{"imports": {"§": "./lib/mod.ts"}}`)
	for config, phrase := range map[string]string{
		`{"imports": {"§": "jsr:@ours/lib@1"}}`: "applies no import map",
		`{"imports": {"§": "npm:@ours/lib@1"}}`: "applies no import map",
		`{"importMap": "./map.json"}`:           "applies no import map",
		`{"workspace": ["./lib"]}`:              "workspace",
		`{"links": ["../lib"]}`:                 "path dependencies are refused",
	} {
		fails(t, x.run(runner, "deno", code, file("deno.json", config), member, mapped), sandpit.StatusRefused, phrase)
	}
	fails(t, x.run(runner, "deno", code, file("package.json", `{"overrides": {"§": "1"}}`)), sandpit.StatusRefused, "overrides")
	if x.count("") != 0 {
		t.Errorf("the registry was asked: %q", x.asked)
	}
	prints(t, x.run(runner, "deno", code, file("deno.json", `{"imports": {"§": "npm:§@^1", /* unused */ "a/": "https://a.test/",}}`)), "1.0.0")
}
