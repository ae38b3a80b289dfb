package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"

	"github.com/provegraph/provegraph/service/internal/pemfile"
)

// listener is where a service answers.
type listener struct {
	net.Listener
	url string
	tls *tls.Config // nil for plain text
	// server is nil until the listener is served.
	server *http.Server
	// open says that it is a TCP port where a client need prove nothing.
	open bool
}

func listen(o Options) (*listener, error) {
	config, err := o.TLS.config()
	if err != nil {
		return nil, badOptions("TLS: %w", err)
	}
	if path, ok := strings.CutPrefix(o.Listen, "unix:"); ok {
		if config != nil {
			return nil, badOptions("a Unix socket takes no TLS")
		}
		l, err := listenUnix(path)
		if err != nil {
			return nil, badOptions("%w", err)
		}
		return &listener{Listener: l, url: o.Listen}, nil
	}

	address, err := net.ResolveTCPAddr("tcp", o.Listen)
	if err != nil {
		return nil, badOptions("the address to listen on: %w", err)
	}
	l := &listener{tls: config, open: o.Token == "" && o.TLS.ClientCA == ""}
	if !address.IP.IsLoopback() {
		if l.open {
			return nil, badOptions("%s is not a loopback address, so it needs a token or client certificates", o.Listen)
		}
		if config == nil && !o.BehindTLSProxy {
			return nil, badOptions("%s is not a loopback address, so the token and the witnesses would cross the network in the clear: "+
				"give --tls-cert and --tls-key, or --behind-tls-proxy", o.Listen)
		}
	}
	if l.Listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, badOptions("%w", err)
	}
	l.url = "http://" + l.Addr().String()
	if config != nil {
		l.url = "https://" + l.Addr().String()
	}
	return l, nil
}

// listen also takes a socket in Curio's form, unix://PATH. The URL is what Curio's settings take.
func (c Cuzk) listen() (*listener, error) {
	if path, ok := strings.CutPrefix(c.Listen, "unix:"); ok {
		if len(c.Allow) > 0 {
			return nil, errors.New("a Unix socket takes no list of clients: it is open to this user alone")
		}
		path = strings.TrimPrefix(path, "//")
		l, err := listenUnix(path)
		return &listener{Listener: l, url: "unix://" + path}, err
	}
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil {
		return nil, err
	}
	if !address.IP.IsLoopback() && len(c.Allow) == 0 {
		return nil, fmt.Errorf("%s is not a loopback address, and Curio has no credentials, so it needs a list of allowed clients (--cuzk-allow)", c.Listen)
	}
	l, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	return &listener{Listener: l, url: l.Addr().String(), open: true}, nil
}

// privately gives a socket its mode before it has a name. That needs Linux, so listenUnix also sets the mode afterwards.
var privately = net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) { _ = os.Chmod(fmt.Sprint("/proc/self/fd/", fd), 0o600) })
}}

// listenUnix makes a socket for this user alone, in place of one that a crash has left.
func listenUnix(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close() // it is alive, which Listen will say
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path)
		}
	}
	l, err := privately.Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (t TLS) config() (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	if t.Cert == "" || t.Key == "" {
		return nil, errors.New("it needs both a certificate and its key")
	}
	certificate, err := tls.LoadX509KeyPair(t.Cert, t.Key)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	if t.ClientCA != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = pemfile.Pool(t.ClientCA)
	}
	return config, err
}
