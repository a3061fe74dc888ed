package judge_test

import (
	"runtime"
	"testing"

	"github.com/sandpit/sandpit"
)

// guessing allows ten guesses of the input, and writes how many it took.
const guessing = `import sys
secret = int(open(sys.argv[1]).read())
for count in range(1, 11):
    guess = int(input())
    print("=" if guess == secret else "<" if secret < guess else ">", flush=True)
    if guess == secret:
        open(sys.argv[2], "w").write(str(count))
        break
else:
    sys.exit("too many guesses")`

const halving = `low, high = 1, 1000
while True:
    guess = (low + high) // 2
    print(guess, flush=True)
    answer = input()
    if answer == "=": break
    low, high = (low, guess - 1) if answer == "<" else (guess + 1, high)
`

// peeking wins at once if it can see the interactor's input, as it can without a sandbox.
const peeking = `import glob
found = [p for folder in (".", "../*", "../../*/*", "/proc/*/cwd") for p in glob.glob(folder + "/case-input.txt")]
while True:
    print(open(found[0]).read() if found else 1, flush=True)
    if input() == "=": break`

func guessingProblem(interactor string) sandpit.TestRequest {
	return sandpit.TestRequest{Interactor: python(interactor), Cases: []sandpit.Case{{Stdin: "125", ExpectedStdout: new("3")}}}
}

func TestAnInteractorBlamesWhicheverSideFailsFirst(t *testing.T) {
	// With one slot, a side that waited for another would wait for ever.
	runner := newRunner(t, sandpit.Policy{Concurrency: 1})
	grade(t, runner, guessingProblem(guessing),
		solution{"right", halving, "accepted", ""},
		solution{"peeks", peeking, "wrong_answer", "too many guesses"},
		solution{"never reads", "while True: print(1, flush=True)", "wrong_answer", "too many guesses"},
		solution{"talks nonsense", "print('what', flush=True); input()", "wrong_answer", "ValueError"},
		solution{"leaves", "pass", "wrong_answer", "EOFError"},
		solution{"crashes", "print(1, flush=True); input(); 1 / 0", "runtime_error", "ZeroDivisionError"},
		solution{"crashes once it has won", halving + "input()", "runtime_error", "EOFError"})

	if runtime.GOOS == "linux" {
		grade(t, newRunner(t, sandpit.Policy{Isolation: "none"}), guessingProblem(guessing), solution{"peeks unconfined", peeking, "accepted", ""})
	}

	grade(t, runner, guessingProblem("input(); undefined"), solution{"a bug in the interactor", halving, "checker_error", "NameError"})
	grade(t, runner, guessingProblem("int('x')"), solution{"a bug that looks like bad input", halving, "checker_error", "ValueError"})
	grade(t, runner, guessingProblem("def ("), solution{"no interactor", halving, "checker_error", "did not compile"})

	waiting := guessingProblem(guessing)
	waiting.TimeoutMS = 1000
	grade(t, runner, waiting, solution{"deadlock", "input()", "time_limit", "waited for each other"})
	waiting.Interactor = python("import time; time.sleep(60)")
	grade(t, runner, waiting, solution{"a stuck interactor", halving, "checker_error", "neither answered nor read"})
}

func TestACheckerGetsTheInteractorsOutput(t *testing.T) {
	problem := guessingProblem(guessing)
	problem.Checker = &sandpit.Program{Language: "bash", Code: `echo "$(<"$2") guesses"; [ "$(<"$2")" -le "$(<"$3")" ]`}
	grade(t, newRunner(t, sandpit.Policy{}), problem,
		solution{"three guesses", halving, "accepted", ""},
		solution{"four guesses", "print(1, flush=True); input()\n" + halving, "wrong_answer", "4 guesses"})
}
