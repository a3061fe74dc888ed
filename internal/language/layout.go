package language

// layoutNamed returns the rule that makes a whole program of a snippet, or nil.
// Every rule keeps the code's lines at their numbers.
func layoutNamed(name string) func(*Program) {
	switch name {
	case "java":
		return layOutJava
	}
	return nil
}
