// Guest is the guest and nothing else, which is quick to build for another architecture.
package main

import _ "github.com/sandpit/sandpit/internal/guest"

func main() {}
