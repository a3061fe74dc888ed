//go:build !linux

package main

import "log"

func main() { log.Fatal("the soak reads /proc, so it runs only on Linux") }
