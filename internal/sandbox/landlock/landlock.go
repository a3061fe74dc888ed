// Package landlock is the tier for hosts that refuse user namespaces. It needs no
// privilege: Landlock limits files, and seccomp closes what Landlock leaves open.
package landlock

import "github.com/sandpit/sandpit/internal/sandbox"

const name = "landlock"

var traits = sandbox.Traits{Confines: true, Steady: true, HandsOn: true}

// Tier describes the tier.
var Tier = sandbox.Tier{Name: name, Traits: traits, New: New}
