package service

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxDecodings is more times than any chain of servers decodes a path.
const maxDecodings = 8

// staysBeneath says that no server could read path, which is still escaped, as leaving the folder that it is put in.
// Servers differ in how often they decode, what they take for a separator and what they trim, so each reading must be safe.
func staysBeneath(path string) bool {
	for range maxDecodings {
		if !utf8.ValidString(path) {
			// Old decoders take an overlong sequence for a dot or a slash.
			return false
		}
		// This makes dots and slashes of their full-width forms.
		path = norm.NFKC.String(path)
		if strings.ContainsFunc(path, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
			return false
		}
		for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune("/;?#", r) }) {
			if strings.Contains(segment, ".") && strings.Trim(segment, ". +") == "" {
				return false
			}
		}
		decoded := decode(path)
		if decoded == path {
			return true
		}
		path = decoded
	}
	return false
}

// decode undoes %XX and the %uXXXX of IIS, and leaves a % that is neither.
func decode(text string) string {
	var decoded []byte
	number := func(from, to int) (uint64, bool) {
		n, err := strconv.ParseUint(text[min(from, len(text)):min(to, len(text))], 16, 16)
		return n, err == nil && to <= len(text)
	}
	for i := 0; i < len(text); i++ {
		if text[i] != '%' {
			decoded = append(decoded, text[i])
		} else if n, ok := number(i+1, i+3); ok {
			decoded, i = append(decoded, byte(n)), i+2
		} else if n, ok := number(i+2, i+6); ok && text[i+1]|0x20 == 'u' {
			decoded, i = utf8.AppendRune(decoded, rune(n)), i+5
		} else {
			decoded = append(decoded, '%')
		}
	}
	return string(decoded)
}

// folder is the service's path, escaped and without a final slash.
func (s *service) folder() string { return strings.TrimSuffix(s.url.EscapedPath(), "/") }

// target gives the URL for what a program put after NAME_URL: a path that is empty or starts with a slash, and a query.
func (s *service) target(path, query string) (*url.URL, bool) {
	if !staysBeneath(path) || strings.Contains(query, "#") {
		return nil, false
	}
	u := *s.url
	if path != "" {
		var err error
		u.RawPath = s.folder() + escapeRest(path)
		if u.Path, err = url.PathUnescape(u.RawPath); err != nil {
			return nil, false
		}
	}
	if query = s.withoutOwnParameters(query); query != "" {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+query, "&")
	}
	return &u, true
}

// escapeRest escapes what a client left bare that a path may not hold. Go would otherwise encode it afresh, and lose a %2F.
func escapeRest(path string) string {
	var escaped strings.Builder
	for _, b := range []byte(path) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"#<>?^`{|}", b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// withoutOwnParameters drops from a query each parameter that a server might take for one in the service's URL.
func (s *service) withoutOwnParameters(query string) string {
	if s.url.RawQuery == "" {
		return query
	}
	own := parameterNames(s.url.RawQuery)
	isOwn := func(name string) bool { return slices.Contains(own, name) }
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		return slices.ContainsFunc(parameterNames(pair), isOwn)
	})
	return strings.Join(kept, "&")
}

func parameterNames(query string) (names []string) {
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, _, _ := strings.Cut(pair, "=")
		name, _, _ = strings.Cut(decode(name), "[")
		names = append(names, plainName(name))
	}
	return names
}

// plainName is the same for the names of headers or parameters that CGI and PHP would merge.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return '-'
	}, strings.Trim(name, " +"))
}

// forProgram rewrites a URL in the reply to asked. One within the service is moved to own, the
// program's NAME_URL. Any other is made absolute, and the program may go there with what network it has.
func (s *service) forProgram(reference string, asked *url.URL, own string) (string, bool) {
	u, err := asked.Parse(reference)
	if err != nil {
		return "", false
	}
	rest, within := strings.CutPrefix(u.EscapedPath(), s.folder())
	within = within && (rest == "" || rest[0] == '/') && u.Scheme == s.url.Scheme && hostPort(u) == hostPort(s.url)
	var rewritten string
	if within {
		tail := url.URL{RawQuery: s.withoutOwnParameters(u.RawQuery), Fragment: u.Fragment, RawFragment: u.RawFragment}
		rewritten = own + rest + tail.String()
	} else {
		u.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), s.isOwnPair), "&")
		rewritten = u.String()
		// A relative redirect would otherwise spell out the path that it was relative to.
		if slices.ContainsFunc(s.pathSecrets, func(secret string) bool { return strings.Contains(decode(rewritten), secret) }) {
			return "", false
		}
	}
	// A redirect to a login page often has the whole request in one parameter.
	return rewritten, !slices.ContainsFunc(strings.FieldsFunc(decode(rewritten), isSeparator), s.isOwnPair)
}

func isSeparator(r rune) bool { return strings.ContainsRune("?&#", r) }

// isOwnPair says whether NAME=VALUE is in the query of the service's URL.
func (s *service) isOwnPair(pair string) bool {
	return pair != "" && slices.ContainsFunc(strings.Split(s.url.RawQuery, "&"), func(own string) bool {
		return decode(own) == decode(pair)
	})
}
