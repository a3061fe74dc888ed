package gateway

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/net/http/httpproxy"
)

// A Connection says how to reach the indexes. It has no bearing on which package is chosen.
type Connection struct {
	Credentials []Credential
	// Netrc says that the tool also takes logins from .netrc.
	Netrc          bool
	Proxy, NoProxy string
	// HTTPProxy and HTTPSProxy are for one scheme each, and come before Proxy.
	HTTPProxy, HTTPSProxy string
	// CAFiles are files, or folders of them.
	CAFiles           []string
	CAText            string
	CertFile, KeyFile string
	// Unverified are the hosts whose certificates the user has chosen not to check.
	Unverified []string
}

// ProxyFunc chooses the user's proxy for an address: that of the settings, or else of the variables.
func (c Connection) ProxyFunc() func(*url.URL) (*url.URL, error) {
	proxies := httpproxy.FromEnvironment()
	if c.Proxy != "" {
		proxies.HTTPProxy, proxies.HTTPSProxy = c.Proxy, c.Proxy
	} else if all := Getenv("ALL_PROXY", "all_proxy"); proxies.HTTPSProxy == "" && all != "" {
		proxies.HTTPProxy, proxies.HTTPSProxy = all, all
	}
	proxies.HTTPProxy = cmp.Or(c.HTTPProxy, proxies.HTTPProxy)
	proxies.HTTPSProxy = cmp.Or(c.HTTPSProxy, proxies.HTTPSProxy)
	proxies.NoProxy += "," + c.NoProxy
	return proxies.ProxyFunc()
}

func (c Connection) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{}
	if files := c.CertificateFiles(); len(files) > 0 || c.CAText != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		roots.AppendCertsFromPEM([]byte(c.CAText))
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				return nil, fmt.Errorf("cannot read the certificates that the index settings name: %w", err)
			}
			roots.AppendCertsFromPEM(data)
		}
		config.RootCAs = roots
	}
	if c.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(ExpandHome(c.CertFile), ExpandHome(c.KeyFile))
		if err != nil {
			return nil, fmt.Errorf("cannot use the client certificate that the index settings name: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// CertificateFiles looks into the folders among CAFiles. As for the tools, a file that is absent adds nothing.
func (c Connection) CertificateFiles() (files []string) {
	for _, name := range c.CAFiles {
		name = ExpandHome(name)
		if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil || !info.IsDir() {
			files = append(files, name)
			continue
		}
		entries, _ := os.ReadDir(name)
		for _, entry := range entries {
			if info, err := os.Stat(filepath.Join(name, entry.Name())); err == nil && info.Mode().IsRegular() {
				files = append(files, filepath.Join(name, entry.Name()))
			}
		}
	}
	return files
}
