//go:build slow

package sandpit_test

import (
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// Each of these keeps as many MiB as its first argument says, makes garbage, and recurses as deep as its second.
const (
	javaHeapAndStack = `public class Main {
  static int depth(int n) { return n == 0 ? 0 : 1 + depth(n - 1); }
  public static void main(String[] args) {
    int[] kept = new int[Integer.parseInt(args[0]) << 18];
    Object[] ring = new Object[2000];
    for (int i = 0; i < 100000; i++) ring[i % ring.length] = new int[400];
    System.out.println(depth(Integer.parseInt(args[1])) + kept[0]);
  }
}`
	v8HeapAndStack = `const depth = (n) => n && 1 + depth(n - 1), args = process.argv.slice(2).map(Number);
const kept = Array.from({ length: args[0] }, () => new Array(1 << 17).fill(0)), ring = [];
for (let i = 0; i < 50000; i++) ring[i % 1000] = new Array(400);
console.log(depth(args[1]) + kept[0][0]);`
)

func TestGoCollectsGarbageBeforeTheMemoryLimit(t *testing.T) {
	prints(t, sandpittest.Runner(t, sandpit.Policy{}), sandpit.Request{Language: "go", MemoryMB: 128, Code: `package main
import "fmt"
var held [80][]byte
func main() {
	for i := range 400 {
		held[i%80] = make([]byte, 1<<20)
		for at := 0; at < 1<<20; at += 4096 { held[i%80][at] = 1 }
	}
	fmt.Println(len(held))
}`}, "80\n")
}

func TestHeapsAndStacksAreSizedToTheLimits(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	isolation(t, runner, "container")
	for _, c := range []struct{ language, code, overflow string }{
		{"java", javaHeapAndStack, "StackOverflowError"}, {"javascript", v8HeapAndStack, "RangeError"},
		{"deno", v8HeapAndStack, "RangeError"},
	} {
		t.Run(c.language, func(t *testing.T) {
			request := func(memory int64, args ...string) sandpit.Request {
				return sandpit.Request{Language: c.language, Code: c.code, MemoryMB: memory, Args: args}
			}
			prints(t, runner, request(64, "8", "1"), "1\n")
			prints(t, runner, request(256, "150", "200000"), "200000\n")
			expect(t, runner, request(64, "100", "1"), sandpit.StatusMemoryLimit, "64 MiB", "memory_mb")
			expect(t, runner, withStack(1, request(0, "1", "200000")), sandpit.StatusError, c.overflow)
		})
	}
}

func TestANativeProgramHasADeepStackAndMayUseAddressSanitizer(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	isolation(t, runner, "container", "none")
	need(t, runner, "c")
	request := sandpit.Request{Language: "c", Flags: []string{"-fsanitize=address"}, Code: `#include <stdlib.h>
int depth(int n) { volatile char pad[256]; pad[0] = 0; return n ? depth(n - 1) + pad[0] : 0; }
int main(int count, char **args) { volatile char *p = malloc(4); p[count] = 0; free((void *)p); return depth(100000); }`}
	if result := prints(t, runner, request, ""); !noted(result, "leaks") {
		t.Errorf("nothing says that leaks were not looked for: %s", show(result))
	}
	expect(t, runner, withStack(8, request), sandpit.StatusError, "stack-overflow")
	request.Args = []string{"past", "the", "end"}
	expect(t, runner, request, sandpit.StatusError, "heap-buffer-overflow")
}
