package sandpit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/sandpit/sandpit"
)

func Example() {
	runner, err := sandpit.New(sandpit.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()

	result, err := runner.Run(context.Background(), sandpit.Request{Language: "python", Code: "print(6 * 7)"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Status, " ", result.Stdout)
	// Output: ok 42
}

// With Params, the program's entry function is called and its value comes back as JSON.
func ExampleRunner_Run_handler() {
	runner, err := sandpit.New(sandpit.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()

	result, err := runner.Run(context.Background(), sandpit.Request{
		Language: "javascript",
		Code:     "async function main({prices}) { return {highest: Math.max(...prices)} }",
		Params:   json.RawMessage(`{"prices": [3, 9, 4]}`),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(result.Result))
	// Output: {"highest":9}
}

func ExampleRunner_ReadFile() {
	runner, err := sandpit.New(sandpit.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()

	ctx := context.Background()
	result, err := runner.Run(ctx, sandpit.Request{
		Language: "bash",
		Code:     "sort fruit.txt > sorted.txt",
		Files:    []sandpit.File{{Path: "fruit.txt", Content: "pear\napple\n"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	file, _, err := runner.ReadFile(ctx, result.ID, result.Files[0].Path)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	if _, err := io.Copy(os.Stdout, file); err != nil {
		log.Fatal(err)
	}
	// Output:
	// apple
	// pear
}

func ExampleRunner_RunTests() {
	runner, err := sandpit.New(sandpit.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()

	result, err := runner.RunTests(context.Background(), sandpit.TestRequest{
		Request: sandpit.Request{Language: "python", Code: "print(int(input()) * 2)"},
		Cases: []sandpit.Case{
			{Stdin: "2", ExpectedStdout: new("4")},
			{Stdin: "3", ExpectedStdout: new("9")},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Passed, "passed;", result.Error)
	// Output: 1 passed; case 2 failed: line 1: expected "9", got "6"
}

func ExampleSession() {
	runner, err := sandpit.New(sandpit.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()
	session := runner.NewSession()
	defer session.Close()

	for _, code := range []string{"total = 40\ntotal", "total + 2"} {
		result, err := session.Run(context.Background(), sandpit.Request{Language: "python", Code: code})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(string(result.Result))
	}
	// Output:
	// 40
	// 42
}
