package queue

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Link is a connection to NATS, with the server if that is embedded.
type Link struct {
	conn    *nats.Conn
	closers []func()
	damage  *damage
	log     *slog.Logger
	// storeSize is that of the smallest server, if [Link.CheckSyncing] has heard it.
	storeSize atomic.Int64

	// These are zero if the servers are outside.
	server     *server.Server
	files      *files
	resultsDir string
	// running is a file that exists from the start until a clean stop.
	running string
}

// Outside says how to reach servers that someone else runs. All but URL name
// files, and may be empty.
type Outside struct{ URL, Credentials, CA, Cert, Key string }

// Dial connects, and from then on reconnects for ever.
func Dial(o Outside, log *slog.Logger) (*Link, error) {
	options := []nats.Option{
		nats.Name("provegraph"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond),
		nats.IgnoreAuthErrorAbort(), nats.PingInterval(2 * time.Second),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost the queue", "error", err)
			}
		}),
		nats.ReconnectHandler(func(c *nats.Conn) { log.Info("found the queue again", "server", c.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("the queue complains", "error", err) }),
	}
	if o.Credentials != "" {
		options = append(options, nats.UserCredentials(o.Credentials))
	}
	if o.CA != "" {
		options = append(options, nats.RootCAs(o.CA))
	}
	if o.Cert != "" || o.Key != "" {
		options = append(options, nats.ClientCert(o.Cert, o.Key))
	}
	conn, err := nats.Connect(o.URL, options...)
	if err != nil {
		return nil, fmt.Errorf("connecting to NATS: %w", withoutURL(err))
	}
	return &Link{conn: conn, closers: []func(){conn.Close}, log: log, damage: &damage{log: log, found: map[string]bool{}}}, nil
}

// Embed starts a server that listens nowhere and keeps its data in dir, which no
// other process may be using. Inputs are refused once the disk has less than
// minFree bytes left.
func Embed(dir string, minFree int64, log *slog.Logger) (_ *Link, err error) {
	l := &Link{log: log}
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	// A directory that exists keeps its mode, so the secrets go one level down.
	store, inputs := filepath.Join(dir, "queue"), filepath.Join(dir, "inputs")
	l.running = filepath.Join(dir, "running")
	l.resultsDir, l.damage = filepath.Join(dir, "results"), &damage{dir: filepath.Join(dir, "damaged"), log: log, found: map[string]bool{}}
	for _, private := range []string{store, inputs, l.resultsDir, l.damage.dir} {
		if err := os.MkdirAll(private, 0o700); err != nil {
			return nil, err
		}
		if err := os.Chmod(private, 0o700); err != nil {
			return nil, err
		}
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("%s: another process is serving from it", dir))
	}
	l.files, l.closers = newFiles(inputs, minFree), append(l.closers, func() { _ = lock.Close() })

	s, err := server.NewServer(&server.Options{
		ServerName: "provegraph", DontListen: true, NoSigs: true, MaxPayload: 8 << 20,
		JetStream: true, StoreDir: store, SyncAlways: true,
		// The default is a share of what is free at start, which would keep a service
		// with a full disk from starting. minFree guards the disk instead.
		JetStreamMaxStore: 1 << 60, JetStreamMaxMemory: 1 << 40,
	})
	if err != nil {
		return nil, err
	}
	l.server = s
	s.SetLogger(serverLog{log}, false, false)
	s.Start()
	l.closers = append(l.closers, s.WaitForShutdown, s.Shutdown)
	if !s.JetStreamEnabled() || !s.ReadyForConnections(time.Minute) {
		return nil, errors.New("the embedded queue did not start: see the log")
	}
	if l.conn, err = nats.Connect("", nats.InProcessServer(s), nats.MaxReconnects(-1)); err != nil {
		return nil, err
	}
	l.closers = append(l.closers, l.conn.Close)
	return l, nil
}

// Shared reports whether the servers are outside this process.
func (l *Link) Shared() bool { return l.files == nil }

// Broken returns an error once the embedded server has failed for good, as it does
// after any failed write. Only a new start mends that.
func (l *Link) Broken() error {
	if l.server == nil {
		return nil
	}
	if health := l.server.Healthz(new(server.HealthzOptions)); health.Error != "" {
		return fmt.Errorf("the embedded queue has failed: %s", health.Error)
	}
	return nil
}

// workStorage is that of unfinished jobs and their tasks. A stream syncs one
// message at a time, which behind large inputs is slower than the proofs. So a
// single machine keeps the records in a spool, and the streams in
// memory, for [Queue.Recover] to fill again.
func (l *Link) workStorage() jetstream.StorageType {
	if l.Shared() {
		return jetstream.FileStorage
	}
	return jetstream.MemoryStorage
}

// StopCleanly notes that no partition is running, so that the next start costs no job a try.
func (l *Link) StopCleanly() {
	if l.running != "" {
		_ = os.Remove(l.running) // it may never have been made
	}
}

// Close sends what is buffered, and disconnects. It may be called again.
func (l *Link) Close() {
	if l.conn != nil {
		_ = l.conn.FlushTimeout(time.Second) // nothing that is buffered is needed to be correct
	}
	for _, closer := range slices.Backward(l.closers) {
		closer()
	}
	l.closers = nil
}

// withoutURL drops the text of a URL that does not parse, which may hold a password.
func withoutURL(err error) error {
	if _, ok := errors.AsType[*url.Error](err); ok {
		return errors.New("the URL is malformed")
	}
	return err
}

// serverLog passes on the embedded server's complaints.
type serverLog struct{ log *slog.Logger }

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}

func (l serverLog) Warnf(format string, v ...any) { l.log.Warn("queue: " + fmt.Sprintf(format, v...)) }
func (l serverLog) Errorf(format string, v ...any) {
	l.log.Error("queue: " + fmt.Sprintf(format, v...))
}
func (l serverLog) Fatalf(format string, v ...any) { l.Errorf(format, v...) }
