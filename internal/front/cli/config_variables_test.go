package cli

import "testing"

func TestSecretsAreTakenOutOfURLs(t *testing.T) {
	for value, want := range map[string]string{
		"https://ann:pw@a.test/simple":                               "https://a.test/simple",
		"https://token@a.test":                                       "https://a.test",
		"https://ann@b.test:p@ss/w, d@a.test:8443/x@y/":              "https://a.test:8443/x@y/",
		"https://ann:p/w@[::1]:80/simple":                            "https://[::1]:80/simple",
		"https://ann:12/w@a.test/simple":                             "https://a.test/simple",
		"https://a.test/simple?token=pw https://b.test/":             "https://a.test/simple https://b.test/",
		"https://a.test,https://ann:pw@b.test|direct":                "https://a.test,https://b.test|direct",
		"one=https://a:pw@a.test/x two=http://b:pw@b.test":           "one=https://a.test/x two=http://b.test",
		"sparse+https://ann:pw@a.test/":                              "sparse+https://a.test/",
		"ann:pw@proxy.test:3128":                                     "proxy.test:3128",
		"https://a.test:8443/feed@Local/simple":                      "",
		"/home/ann@corp/pip.conf":                                    "",
		`C:\Users\ann@corp\pip.ini`:                                  "",
		"token@proxy.test:3128":                                      "proxy.test:3128",
		"https://a.test/Xk3vQ9mZp2LwR7tB/org/simple/ https://b.test": "https://secret-address-not-set.invalid/ https://b.test",
		"https://a.test/123e4567-e89b-42d3-a456-426614174000/":       "https://secret-address-not-set.invalid/",
		"https://a.test/artifactory/pypi-release-2024/simple":        "",
		"ann@a.test":           "",
		"2026-01-01T00:00:00Z": "",
	} {
		if want == "" {
			want = value
		}
		if got := withoutSecrets(value); got != want {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}
