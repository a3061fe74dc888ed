package harness

import "fmt"

// A unit is a declaration or a statement of C, C++ or Java: the tokens from start up to end.
type unit struct {
	start, end int
	// body is its first "{", and parameters the first "(" before that, leaving out annotations. Each is 0 if there is none.
	body, parameters int
	// assigns says that it has a "=" before its body.
	assigns bool
}

// units divides the tokens from one index up to another.
func (s *source) units(from, to int) (units []unit) {
	for from < to {
		u := s.unitAt(from, to)
		units, from = append(units, u), u.end
	}
	return units
}

func (s *source) unitAt(start, limit int) unit {
	u := unit{start: start, end: limit}
	if s.tokens[start].directive {
		for u.end = start + 1; u.end < limit && s.tokens[u.end].directive; u.end++ {
		}
		return u
	}
	for i := start; i < limit; i = s.next(i) {
		switch word := s.at(i); {
		case s.tokens[i].directive:
		case word == "@" && s.at(i+1) != "interface":
			for i++; s.at(i+1) == "."; i += 2 {
			}
			if s.at(i+1) == "(" {
				i++
			}
		case word == "(" && u.body == 0 && u.parameters == 0:
			u.parameters = i
		case word == "=" && u.body == 0:
			u.assigns = u.assigns || u.parameters == 0 && s.at(start) != "template" && s.at(i-1) != "operator" &&
				s.at(i-2) != "operator"
		case word == ";":
			u.end = i + 1
			return u
		case word == "{":
			if u.body == 0 {
				u.body = i
			}
			if end := s.next(i); !u.assigns && !s.goesOn(u, end) {
				u.end = min(end, limit)
				return u
			}
		}
	}
	return u
}

// goesOn says whether the token after a block belongs to the same unit.
func (s *source) goesOn(u unit, i int) bool {
	declaresVariable := u.parameters == 0 && among(s.at(u.start), "typedef struct union enum static const") &&
		isName(s.at(i)) && among(s.at(i+1), "; , = [")
	return declaresVariable || among(s.at(i), "else catch finally ; , . *")
}

// isFunction says whether u defines a function or a method.
func (s *source) isFunction(u unit) bool {
	return u.parameters > 0 && u.body > 0 && !u.assigns && !s.isStatement(u)
}

// isStatement says whether u can only stand within a function.
func (s *source) isStatement(u unit) bool {
	first := s.at(u.start)
	if among(first, "assert for if else while do try switch return throw new { ( +") {
		return true
	}
	// A declaration starts with a type and a name. What has one name, however qualified, is an expression.
	i := u.start + 1
	for ; s.at(i) == "." || s.reads(i, ": :"); i += 2 {
		if s.at(i) == ":" {
			i++
		}
	}
	switch s.at(i) {
	case "(":
		// With a body it is a macro that defines something, as GoogleTest's TEST does.
		return isName(first) && u.body == 0 && !among(first, "static_assert _Static_assert __attribute__") &&
			!isName(s.at(s.next(i))) && !isGoogleMacro(first)
	case "[":
		return isName(first) && s.at(i+1) != "]"
	}
	return isName(first) && (among(s.at(i), "= + -") || s.reads(i, "< <"))
}

// wrapStatements makes a function of each run of bare statements, with the variables that are declared among them.
// header is a format for what opens the function of a number, from 0 on. It returns how many there are.
func (s *source) wrapStatements(units []unit, isVariable func(unit) bool, header string) (count int) {
	first := 0
	for first < len(units) {
		end, last := first, -1
		for ; end < len(units) && (s.isStatement(units[end]) || isVariable(units[end])); end++ {
			if s.isStatement(units[end]) {
				last = end
			}
		}
		if last >= 0 {
			s.insert(units[first].start, fmt.Sprintf(header, count))
			final := units[last].end - 1
			s.replace(final, s.at(final)+s.missingSemicolon(final)+" }")
			count++
		}
		first = end + 1
	}
	return count
}

func (s *source) missingSemicolon(last int) string {
	if among(s.at(last), "; }") {
		return ""
	}
	return ";"
}
