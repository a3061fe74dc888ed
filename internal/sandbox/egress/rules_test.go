package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A trace is all that a proxy did for one request.
type trace struct {
	Status                   int
	Resolved, Dialed, Denied []string
}

// offline sends request to a proxy whose resolver and dialer touch no network.
// Every dial fails, so a permitted request ends in 502.
func offline(t *testing.T, rules Rules, request string) (got trace, body string) {
	t.Helper()
	p, err := New(rules)
	if err != nil {
		t.Fatal(err)
	}
	zone := map[string][]string{
		"example.com":           {"93.184.215.14"},
		"api.example.com":       {"93.184.215.15"},
		"xn--bcher-kva.example": {"93.184.215.16"},
		"inner.example.com":     {"10.0.0.5"},
		"mixed.example.com":     {"169.254.169.254", "::ffff:127.0.0.1", "2606:2800::1"},
	}
	p.resolve = func(_ context.Context, name string) (addrs []netip.Addr, err error) {
		got.Resolved = append(got.Resolved, name)
		for _, addr := range zone[name] {
			addrs = append(addrs, netip.MustParseAddr(addr))
		}
		return addrs, nil
	}
	p.interfaces = func() ([]net.Addr, error) {
		return []net.Addr{
			&net.IPNet{IP: net.ParseIP("93.184.215.1"), Mask: net.CIDRMask(24, 32)},
			&net.IPNet{IP: net.ParseIP("2606:2800:1::1"), Mask: net.CIDRMask(64, 128)},
		}, nil
	}
	p.dial = func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
		got.Dialed = append(got.Dialed, to.String())
		return nil, errors.New("offline")
	}
	var reply strings.Builder
	p.Serve(struct {
		io.ReadCloser
		io.Writer
	}{io.NopCloser(strings.NewReader(request)), &reply}, missingEntries{&got.Denied})
	response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(reply.String())), nil)
	if err != nil {
		t.Fatalf("%v in %q", err, &reply)
	}
	text, _ := io.ReadAll(response.Body)
	got.Status = response.StatusCode
	return got, string(text)
}

type missingEntries struct{ entries *[]string }

func (missingEntries) Asked(string) bool          { return true }
func (m missingEntries) Denied(_, missing string) { *m.entries = append(*m.entries, missing) }

func TestRules(t *testing.T) {
	type list = []string
	allow := func(patterns ...string) Rules { return Rules{Allow: patterns} }
	public := Rules{Public: true}
	for _, c := range []struct {
		name   string
		rules  Rules
		target string
		want   trace
	}{
		{"the zero value allows nothing", Rules{}, "example.com:443", trace{403, nil, nil, list{"example.com:443"}}},
		{"a listed name is resolved once and its address dialled", allow("example.com"), "example.com:443", trace{502, list{"example.com"}, list{"93.184.215.14:443"}, nil}},
		{"case and a final dot do not matter", allow("Example.COM."), "EXAMPLE.com.:80", trace{502, list{"example.com"}, list{"93.184.215.14:80"}, nil}},
		{"an international name", allow("Bücher.example"), "xn--bcher-kva.example:80", trace{502, list{"xn--bcher-kva.example"}, list{"93.184.215.16:80"}, nil}},
		{"a name does not cover those below it", allow("example.com"), "api.example.com:443", trace{403, nil, nil, list{"api.example.com:443"}}},
		{"a name does not cover its address", allow("example.com"), "93.184.215.14:443", trace{403, nil, nil, list{"93.184.215.14:443"}}},
		{"a wildcard", allow("*.example.com"), "api.example.com:443", trace{502, list{"api.example.com"}, list{"93.184.215.15:443"}, nil}},
		{"a wildcard leaves out the name itself", allow("*.example.com"), "example.com:443", trace{403, nil, nil, list{"example.com:443"}}},
		{"a wildcard matches whole labels", allow("*.example.com"), "badexample.com:443", trace{403, nil, nil, list{"badexample.com:443"}}},
		{"another port", allow("example.com:443"), "example.com:22", trace{403, nil, nil, list{"example.com:22"}}},
		{"a listed name with a private address", allow("*.example.com"), "inner.example.com:80", trace{403, list{"inner.example.com"}, nil, list{"10.0.0.5:80"}}},
		{"that address listed too", allow("*.example.com", "10.0.0.5:80"), "inner.example.com:80", trace{502, list{"inner.example.com"}, list{"10.0.0.5:80"}, nil}},
		{"a listed address gets no name resolved", allow("10.0.0.5"), "inner.example.com:80", trace{403, nil, nil, list{"inner.example.com:80"}}},
		{"a mapped form of a listed address", allow("10.0.0.5"), "[::ffff:10.0.0.5]:80", trace{502, nil, list{"10.0.0.5:80"}, nil}},
		{"public skips a name's private addresses", public, "mixed.example.com:80", trace{502, list{"mixed.example.com"}, list{"[2606:2800::1]:80"}, nil}},
		{"public is not metadata", public, "169.254.169.254:80", trace{403, nil, nil, list{"169.254.169.254:80"}}},
		{"public is not the host itself", public, "93.184.215.1:80", trace{403, nil, nil, list{"93.184.215.1:80"}}},
		{"public is not an IPv6 neighbour", public, "[2606:2800:1::2]:80", trace{403, nil, nil, list{"[2606:2800:1::2]:80"}}},
		{"the host itself when listed", allow("93.184.215.1"), "93.184.215.1:80", trace{502, nil, list{"93.184.215.1:80"}, nil}},
		{"public is not localhost", public, "localhost:80", trace{403, nil, nil, list{"127.0.0.1:80"}}},
		{"a name that does not resolve", public, "nowhere.example:80", trace{502, list{"nowhere.example"}, nil, nil}},
		{"localhost is both loopback addresses", allow("localhost:80"), "localhost:80", trace{502, nil, list{"127.0.0.1:80", "[::1]:80"}, nil}},
		{"the unspecified address is not localhost", allow("localhost"), "0.0.0.0:80", trace{403, nil, nil, list{"0.0.0.0:80"}}},
		{"a decimal address", public, "2130706433:80", trace{Status: 400}},
		{"a short address", public, "127.1:80", trace{Status: 400}},
		{"an octal address", public, "0177.0.0.1:80", trace{Status: 400}},
		{"a hexadecimal address", public, "0x7f000001:80", trace{Status: 400}},
		{"full-width digits", public, "１２７.０.０.１:80", trace{Status: 400}},
		{"a zone", public, "[2606:2800::1%25eth0]:80", trace{Status: 400}},
		{"a NUL in the name", allow("*.example.com"), "other.example%00.example.com:80", trace{Status: 400}},
		{"port zero", public, "example.com:0", trace{Status: 400}},
	} {
		// The Host header names a host that most cases allow, and must count for nothing.
		for _, form := range []string{"CONNECT %s HTTP/1.1", "GET http://%s/path HTTP/1.1", "GET http://example.com@%s/ HTTP/1.1"} {
			got, _ := offline(t, c.rules, fmt.Sprintf(form, c.target)+"\r\nHost: example.com\r\n\r\n")
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("%s, as %q:\n%s", c.name, form, diff)
			}
		}
	}
}

func TestARefusalNamesTheFlag(t *testing.T) {
	_, body := offline(t, Rules{}, "GET https://example.com/ HTTP/1.1\r\n\r\n")
	if want := "--allow-host example.com:443"; !strings.Contains(body, want) {
		t.Errorf("got %q, want it to hold %q", body, want)
	}
}

func TestMalformedRequestsDialNothing(t *testing.T) {
	for _, request := range []string{
		"\x16\x03\x01\x02\x00",
		"GET / HTTP/1.1\r\nHost: example.com\r\n\r\n",
		"GET ftp://example.com/ HTTP/1.1\r\n\r\n",
		"CONNECT example.com HTTP/1.1\r\n\r\n",
		"GET http://example.com/ HTTP/1.1\r\nX: " + strings.Repeat("a", maxHeadBytes) + "\r\n\r\n",
	} {
		if got, _ := offline(t, Rules{Public: true}, request); !cmp.Equal(got, trace{Status: 400}) {
			t.Errorf("%.40q: %+v", request, got)
		}
	}
}

func TestPublicMeansPublic(t *testing.T) {
	for want, addrs := range map[bool]string{
		true: `1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 192.0.1.1 198.20.0.0 223.255.255.255
			::ffff:1.1.1.1 64:ff9b::1.1.1.1 2606:4700::1111 2001:200::1 2001:4860:4860::8888 2606:4700::5efe:1.1.1.1`,
		false: `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.100.100.200 127.0.0.1 127.255.0.1 168.63.129.16 169.254.169.254 172.16.0.0 172.31.255.255
			192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
			:: ::1 ::127.0.0.1 ::1.1.1.1 ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::1
			100::1 2001::1 2001:2::1 2001:db8::1 2002:7f00:1::1 2606:4700::5efe:10.0.0.1 2606:4700::200:5efe:10.0.0.1 3fff::1 5f00::1
			fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1 2606:4700::1111%eth0`,
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if isPublic(netip.MustParseAddr(addr)) != want {
				t.Errorf("isPublic(%s) = %v", addr, !want)
			}
		}
	}
}

func TestABadPatternSaysWhatToWrite(t *testing.T) {
	for text, want := range map[string]string{
		"":                    "neither a host name nor an address",
		"a.com,b.com":         "neither a host name nor an address",
		"*":                   "--network public",
		"https://example.com": "no scheme",
		"10.0.0.0/8":          "prefix length",
		"api*.example.com":    "whole first label",
		"*.10.0.0.1":          "no wildcard",
		"example.com:https":   "1 to 65535",
		"example.com:65536":   "1 to 65535",
		"10.1":                "four decimal numbers",
	} {
		if _, err := New(Rules{Allow: []string{text}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLoopbackListsWhatTheSandboxWouldHide(t *testing.T) {
	p, err := New(Rules{Allow: []string{"localhost:80", "127.0.0.1:80", "127.0.0.2", "10.0.0.5:80", "example.com"}})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(p.Loopback()), "[127.0.0.1:80 [::1]:80 127.0.0.2:0]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzPattern(f *testing.F) {
	for _, seed := range []string{"example.com", "*.Example.com.:443", "[::ffff:10.0.0.1]:80", "::1", "bücher.example", "a_b.example", "0x7f.1", "xn--.a", "a。b", "\xff"} {
		f.Add(seed, "www.example.com")
	}
	f.Fuzz(func(t *testing.T, text, asked string) {
		p, err := parsePattern(text)
		if err != nil {
			return
		}
		if again, err := parseHost(p.String()); err != nil || again != p.host {
			t.Fatalf("%q is not canonical: it became %q, %v", p.host, again, err)
		}
		if strings.ContainsFunc(p.name, func(r rune) bool { return r <= ' ' || r > 'z' || strings.ContainsRune("*/:@%[\\", r) }) {
			t.Fatalf("%q gives the name %q", text, p.name)
		}
		if p.matches(target{p.host, max(p.port, 1)}) == p.below {
			t.Fatalf("%q is wrong about its own host", text)
		}
		other, err := parseHost(asked)
		if err == nil && p.matches(target{other, max(p.port, 1)}) && !strings.HasSuffix("."+other.String(), "."+p.String()) {
			t.Fatalf("%q matches %q", text, asked)
		}
	})
}
