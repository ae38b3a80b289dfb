package service

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/exec"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/defaults"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

// ErrBadOptions is wrapped by the error for [Options] that make no sense.
var ErrBadOptions = errors.New("bad service settings")

// Options are the settings of a [Service]. A zero value stands for the default of the serve command.
type Options struct {
	// Keys is the directory of the keys. A front end without a worker may have none,
	// and then takes the workers' word for what a name stands for.
	Keys string
	// Params is the directory of Filecoin's keys, under their official names. The service
	// calls them "porep-32GiB" and so on. With Cuzk and a worker it defaults to where Curio has them.
	Params string
	// Cuzk makes the front end answer Curio too.
	Cuzk Cuzk
	// Data is the directory of the embedded queue. Give either it or NATS.URL.
	Data string
	NATS NATS
	// NoWorker and NoFrontEnd leave a half out, and need NATS.
	NoWorker, NoFrontEnd bool

	// Listen is HOST:PORT, or unix:PATH. Without a front end it has only health and
	// metrics, and empty means nowhere. Beyond loopback it needs Token or TLS.ClientCA.
	Listen string
	// Token is the bearer token that clients must give, of 16 characters or more.
	Token string
	TLS   TLS
	// BehindTLSProxy allows an address beyond loopback without TLS.
	BehindTLSProxy bool
	// Rate limits the requests a second from one address.
	Rate float64

	// MaxJobs limits the jobs that are queued or running.
	MaxJobs int
	// KeepResults is how long a job is known after it ends.
	KeepResults time.Duration
	// MinFree is the space that inputs must leave on the disk of Data.
	MinFree pipelines.Size

	// Config gives the worker's graph and device.
	Config pipelines.Config
	// Backend, if set, replaces Config's device and resources, and is the caller's to close.
	Backend *device.Backend
	// Preload names the keys to load at start. "*" stands for all.
	Preload []string
	// Calculators gives circom keys, by name, a native calculator in place of a
	// .wasm. Each is a [stages.ExecOptions.Command].
	Calculators map[string][]string
	// Slots is how many partitions the worker takes at once, memory allowing. Zero
	// means 4 for each card, or 2 on the CPU, and lets small partitions share a slot.
	// An urgent one may come on top.
	Slots int
	// DeadAfter is how long a worker may be silent before others take its partitions.
	DeadAfter time.Duration

	// Logger and TracerProvider default to the global ones.
	Logger         *slog.Logger
	TracerProvider trace.TracerProvider
}

// NATS says how to reach a queue outside the process.
type NATS struct {
	// URL may list several servers, with commas, and may hold a user and password.
	URL string
	// Credentials is a .creds file, CA the PEM file to check the servers with, and
	// Cert and Key those of a client certificate. Each may be empty.
	Credentials, CA, Cert, Key string
	// Replicas is how many servers hold each job. Zero means 3 in a cluster.
	Replicas int
	// Shards spreads the jobs of a new queue over so many leaders, up to 64. Zero means what the queue has, or 1.
	Shards int
	// AllowUnsynced accepts servers that say that they do not sync each write.
	AllowUnsynced bool
}

// Cuzk says where to answer cuzk.v1.ProvingEngine, the API of Curio's proving daemon.
type Cuzk struct {
	// Listen is HOST:PORT or unix:PATH, and empty means nowhere.
	Listen string
	// Allow lists the clients that may call, beside those on loopback. Curio has no
	// credentials, so any address but loopback or a Unix socket needs this.
	Allow []netip.Prefix
}

// TLS names PEM files. With ClientCA, every client needs a certificate from it.
type TLS struct{ Cert, Key, ClientCA string }

func badOptions(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrBadOptions, fmt.Errorf(format, args...))
}

// complete checks the options, and fills in the defaults.
func (o Options) complete() (Options, error) {
	const shortestToken = 16
	if o.Cuzk.Listen != "" && !o.NoWorker {
		o.Params = cmp.Or(o.Params, filecoin.ParamsDirectory())
	}
	switch {
	case o.Cuzk.Listen != "" && o.NoFrontEnd:
		return o, badOptions("cuzk's API needs a front end")
	case o.Cuzk.Listen == "" && len(o.Cuzk.Allow) > 0:
		return o, badOptions("there are allowed clients, but no address for cuzk's API")
	case o.NoFrontEnd && o.NATS.URL == "":
		return o, badOptions("a worker on its own needs a NATS URL")
	case (o.Data == "") == (o.NATS.URL == ""):
		return o, badOptions("give either a data directory or a NATS URL")
	case o.NoWorker && o.NoFrontEnd:
		return o, badOptions("there is neither a worker nor a front end")
	case o.NATS.URL == "" && (o.NoWorker || o.NATS != NATS{}):
		return o, badOptions("a front end on its own, and the settings of NATS, need a NATS URL")
	case o.Keys == "" && o.Params == "" && !o.NoWorker:
		return o, badOptions("a worker needs a key directory")
	case o.NoWorker && (len(o.Preload) > 0 || len(o.Calculators) > 0):
		return o, badOptions("there is no worker to preload keys or run calculators")
	case o.Token != "" && len(o.Token) < shortestToken:
		return o, badOptions("the token has fewer than %d characters", shortestToken)
	case o.NATS.Shards < 0 || o.NATS.Shards > 64:
		return o, badOptions("a queue has from 1 to 64 shards")
	case !(o.Rate >= 0) || min(o.MaxJobs, o.Slots, o.NATS.Replicas) < 0 || o.MinFree < 0:
		return o, badOptions("a rate, count or size is negative")
	case o.KeepResults != 0 && o.KeepResults < time.Second || o.DeadAfter != 0 && o.DeadAfter < time.Second:
		return o, badOptions("results must be kept, and a silent worker waited for, at least a second")
	}
	for _, dir := range []string{o.Keys, o.Params} {
		if _, err := os.ReadDir(dir); dir != "" && err != nil {
			return o, badOptions("%s: %w", dir, inputfile.Cause(err))
		}
	}
	for name, command := range o.Calculators {
		if _, err := (stages.ExecOptions{Command: command, Timeout: time.Second}).Source(nil); err != nil {
			return o, badOptions("the calculator of %q: %w", name, err)
		}
		if _, err := exec.LookPath(command[0]); err != nil {
			return o, badOptions("the calculator of %q: %w", name, err)
		}
	}
	if !o.NoFrontEnd {
		o.Listen = cmp.Or(o.Listen, defaults.Listen)
	}
	o.Rate, o.MaxJobs, o.MinFree = cmp.Or(o.Rate, defaults.Rate), cmp.Or(o.MaxJobs, defaults.MaxJobs), cmp.Or(o.MinFree, defaults.MinFree)
	o.KeepResults, o.DeadAfter = cmp.Or(o.KeepResults, defaults.KeepResults), cmp.Or(o.DeadAfter, defaults.DeadAfter)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.TracerProvider == nil {
		o.TracerProvider = otel.GetTracerProvider()
	}
	return o, nil
}
