package python_test

import (
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestAFreshInterpreterHasBytecodeForAllThatItImportsToStart(t *testing.T) {
	runner := engine.With(sandpittest.Runner(t, sandpit.Policy{}), func(o *engine.Options) { o.OneShot = true })
	// sys.modules is in the order in which imports ended. 1 is the flag of bytecode that is not checked.
	example{
		code: `import sys
names = [name for name in sys.modules if name.startswith("_sandpit")]
names = names[:names.index("_sandpit.serve") + 1]
print(len(names) > 5, {open(sys.modules[name].__cached__, "rb").read(5)[4] for name in names})`,
		stdout: "True {1}\n",
	}.run(t, runner, "")
}

func TestARehearsalSucceedsAndLeavesNoTrace(t *testing.T) {
	example{
		code: `import sys
channel, serve, warmup = (__import__("_sandpit." + n, fromlist="_") for n in ("channel", "serve", "warmup"))
def state():
    return sys.argv[:], sys.modules["__main__"], [n for n in sys.modules if n[0] != "_"], sys.meta_path[:], channel.connected
before = state()
warmup.rehearse(lambda request: print(serve.run(request)))
print(state() == before, sys.getrecursionlimit())`,
		stdout: "0\nTrue 1000\n",
	}.run(t, sandpittest.Runner(t, sandpit.Policy{}), "")
}
