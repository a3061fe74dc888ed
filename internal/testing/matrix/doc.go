// Package matrix runs a few programs in each language of the table, and keeps the list in docs/languages.md true.
package matrix
