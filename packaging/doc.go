// Package packaging holds the bundles' manifest, and the tests of what a release needs.
package packaging
