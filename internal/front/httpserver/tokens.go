package httpserver

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/text"
)

// variableCaller is the name of the token that comes from the environment.
const variableCaller = "SANDPIT_TOKEN"

var errNoToken = errors.New("send one of this server's tokens in the header Authorization: Bearer TOKEN")

// tokens maps a token's digest to its name. Looking up a digest leaks nothing of a token through timing.
type tokens map[[sha256.Size]byte]string

func loadTokens(single, path string) (tokens, error) {
	known := tokens{}
	if single != "" {
		if single = strings.TrimSpace(single); !sendable(single) {
			return nil, fmt.Errorf("%s must be printable ASCII with no space", variableCaller)
		}
		known[sha256.Sum256([]byte(single))] = variableCaller
	}
	if path == "" {
		return known, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the token file: %w", err)
	}
	content, err := text.Decode(data)
	if err == nil {
		err = known.parse(content)
	}
	if err != nil {
		return nil, fmt.Errorf("token file %s: %w", path, err)
	}
	return known, nil
}

// parse adds NAME TOKEN lines. Its errors quote nothing, as any word may be a token.
func (known tokens) parse(content string) error {
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content), "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		if len(fields) != 2 {
			return fmt.Errorf("line %d is not of the form NAME TOKEN", i+1)
		}
		if !sendable(fields[1]) {
			return fmt.Errorf("line %d: a token must be printable ASCII", i+1)
		}
		digest := sha256.Sum256([]byte(fields[1]))
		if name, ok := known[digest]; ok && name != fields[0] {
			return fmt.Errorf("line %d gives a second name to a token; give each name its own", i+1)
		}
		known[digest] = fields[0]
	}
	return nil
}

func sendable(token string) bool {
	return token != "" && !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}

// needsToken holds for the server's life, so that emptying the file locks everyone out.
func (s *Server) needsToken() bool { return s.options.Token != "" || s.options.TokenFile != "" }

func (s *Server) authenticate(r *http.Request) (caller string, err error) {
	if !s.needsToken() {
		return "", s.checkUser(r.Context())
	}
	var token string
	service, missing := cmp.Or(apiOf(r), &api.API{}), errNoToken
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		token = rest
	} else if strings.EqualFold(scheme, "Basic") && service.KeyAsPassword {
		// Request.BasicAuth insists on the colon, which node-fetch leaves out where a URL has no password.
		pair, _ := base64.StdEncoding.DecodeString(rest)
		user, password, _ := strings.Cut(string(pair), ":")
		token = cmp.Or(password, user)
	}
	if service.KeyInQuery {
		token = cmp.Or(takeFromQuery(r.URL, service.KeyHeader), token)
	}
	if service.KeyHeader != "" {
		token = cmp.Or(r.Header.Get(service.KeyHeader), token)
		missing = fmt.Errorf("send one of this server's tokens in the header %s", service.KeyHeader)
	}
	if service.KeyAsPassword {
		missing = fmt.Errorf("%w, or as the password in the URL: http://sandpit:TOKEN@HOST", missing)
	}
	caller, ok := s.callers.Load().tokens[sha256.Sum256([]byte(strings.TrimSpace(token)))]
	if !ok {
		return "", missing
	}
	return caller, nil
}

// takeFromQuery removes the parameter, so that a token goes to no other replica and into no error that quotes the URL.
func takeFromQuery(u *url.URL, name string) string {
	query := u.Query()
	value := query.Get(name)
	if value != "" {
		query.Del(name)
		u.RawQuery = query.Encode()
	}
	return value
}
