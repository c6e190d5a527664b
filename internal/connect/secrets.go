package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// Secret is given directly or in a file.
type Secret struct{ Text, File string }

// Read returns the secret, less the newline that ends a file. flag is the name that errors should use.
func (s Secret) Read(flag string) (string, error) {
	if s.File == "" {
		return s.Text, nil
	}
	if s.Text != "" {
		return "", settingf("give %s or %[1]s-file, not both", flag)
	}
	content, err := os.ReadFile(s.File)
	if failure, ok := errors.AsType[*fs.PathError](err); ok { // the "path" may be the secret, given to the wrong flag
		return "", fmt.Errorf("cannot read %s-file: %w", flag, failure.Err)
	}
	return strings.TrimRight(string(content), "\r\n"), err
}

// TLS names PEM files. Naming any turns TLS on.
type TLS struct {
	On            bool
	CA, Cert, Key string
}

// config returns nil for plain text. flag is the prefix of the flags that errors should name.
func (t TLS) config(flag string) (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		authorities, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, fmt.Errorf("%s-ca: %w", flag, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s-ca: %s holds no PEM certificate", flag, t.CA)
		}
	}
	if (t.Cert == "") != (t.Key == "") {
		return nil, settingf("%s-cert and %[1]s-key go together", flag)
	}
	if t.Cert == "" {
		return config, nil
	}
	// Read for each new connection, so that a renewed certificate needs no restart.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if failure, ok := errors.AsType[*fs.PathError](err); ok { // the "path" may be the key itself
			err = failure.Err
		}
		if err != nil {
			return nil, fmt.Errorf("cannot load %s-cert and %[1]s-key: %w", flag, err)
		}
		return &certificate, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}
