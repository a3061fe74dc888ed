// Package structure has only tests. They hold the repository's shape: few folders,
// Go imports that point down, and no import circle in Python or JavaScript.
package structure
