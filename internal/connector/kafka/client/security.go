package client

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/beamcql/beamcql/internal/connector/kafka"
)

func usesTLS(k kafka.Settings) bool { return k.TLS || k.CA+k.Certificate+k.PrivateKey != "" }

// security returns the options for TLS and SASL. It reads files and resolves the password, so only workers call it.
func security(k kafka.Settings, dir string) (options []kgo.Opt, _ error) {
	if err := k.CheckLogin(); err != nil {
		return nil, err
	}
	if usesTLS(k) {
		config, err := tlsConfig(k, dir)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	if k.Mechanism != "" {
		mechanism, err := login(k)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

func tlsConfig(k kafka.Settings, dir string) (*tls.Config, error) {
	read := func(property, path string) ([]byte, error) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", property, err)
		}
		return data, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if k.CA != "" {
		authorities, err := read("tls.ca", k.CA)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("tls.ca: %s holds no certificate in PEM", k.CA)
		}
	}
	if k.Certificate == "" {
		return config, nil
	}
	certificate, certificateErr := read("tls.certificate", k.Certificate)
	key, keyErr := read("tls.key", cmp.Or(k.PrivateKey, k.Certificate))
	if err := cmp.Or(certificateErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("tls.certificate and tls.key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

func login(k kafka.Settings) (sasl.Mechanism, error) {
	password, err := k.Password.Resolve()
	switch {
	case err != nil:
		return nil, fmt.Errorf("sasl.password: %w", err)
	case password == "":
		return nil, errors.New("sasl.password is empty")
	case k.Mechanism == "PLAIN":
		return plain.Auth{User: k.User, Pass: password}.AsMechanism(), nil
	case k.Mechanism == "SCRAM-SHA-256":
		return scram.Auth{User: k.User, Pass: password}.AsSha256Mechanism(), nil
	case k.Mechanism == "SCRAM-SHA-512":
		return scram.Auth{User: k.User, Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, fmt.Errorf("sasl.mechanism is %q, and must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", k.Mechanism)
}
