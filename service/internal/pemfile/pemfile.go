// Package pemfile reads the certificates that either end trusts.
package pemfile

import (
	"crypto/x509"
	"fmt"
	"os"
)

// Pool returns the certificates of a PEM file, which must have one.
func Pool(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s: it has no certificate in PEM form", path)
	}
	return pool, nil
}
