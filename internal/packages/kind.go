package packages

// A Kind is a sort of package, with its rules for names and versions. Most ecosystems have one.
// Kinds are compared by address. But for Name, every field may be left out.
type Kind struct {
	// Name is stored in the cache, and is the prefix by which an allow-list names the kind.
	Name string
	// Prefixed says that the kind shares an environment with another, so that its IDs begin with Name and a colon.
	Prefixed bool
	// Nested says that a package holds those whose names go on from its own with a slash.
	Nested bool
	// Normalize gives the one form of all the names that mean a package.
	Normalize func(name string) string

	// Operators says that a version is written NAME==1.2 and means just 1.2.0. Otherwise it is NAME@1.2, and any 1.2.x.
	Operators bool
	// ImpliedOperator is what a version with no operator has, if not "=".
	ImpliedOperator string

	// Essential says that a program cannot start without all that it imports, so that none of it can be skipped.
	Essential bool
	// Numerous says that packages come in hundreds, so that only those asked for are reported as installed.
	Numerous bool
	// Permit applies a rule of the operator's other than the allow-list. Its error is an ErrSpec.
	Permit func(s Spec, options Options) error
	// Meets says whether a part that was installed for other specs serves this one. The default is Part.HasVersion.
	Meets func(p *Part, s Spec) bool
}

// MarshalText gives the form in the cache. Manager.decodeSpecs reads it.
func (k *Kind) MarshalText() ([]byte, error) { return []byte(k.Name), nil }

// label names an installed package.
func (k *Kind) label(name, version string) string {
	switch {
	case version == "":
		return name
	case k.Operators:
		return name + "==" + version
	}
	return name + "@" + version
}
