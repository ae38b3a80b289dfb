package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/internal/defaults"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/tracing"
)

const signalsHelp = `

SIGHUP reloads the graph from the settings; a fault in them changes nothing.
SIGTERM or Ctrl-C finishes the running proofs and any urgent jobs and exits 0, and
a second exits at once. No job is lost either way.`

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the proving service",
		Long: `Run the proving service: its API, its status page and a worker. With --data it
has a queue of its own, and with --nats it shares one.` + signalsHelp,
		Args: usageArgs,
	}
	d, flags := a.addDaemon(cmd), cmd.Flags()
	o := &d.options
	flags.StringVar(&o.Listen, "listen", defaults.Listen, "answer at this `address`: HOST:PORT or unix:PATH")
	flags.StringVar(&o.Cuzk.Listen, "cuzk", "", "also answer Curio, as its proving daemon, at this `address`: HOST:PORT or unix:PATH")
	flags.StringSliceVar(&d.cuzkClients, "cuzk-allow", nil, "let these `clients` call --cuzk, as addresses or networks such as 10.0.0.0/24; needed beyond loopback")
	flags.StringVar(&o.Data, "data", "", "keep the queue in this `directory`")
	flags.BoolVar(&o.NoWorker, "no-worker", false, "with --nats, leave the proving to others")
	flags.IntVar(&o.NATS.Replicas, "nats-replicas", 0, "keep each job on this many servers (default 3 in a cluster)")
	flags.IntVar(&o.NATS.Shards, "nats-shards", 0, "spread the jobs of a new queue over this many leaders (default 1)")
	flags.IntVar(&o.MaxJobs, "max-jobs", defaults.MaxJobs, "refuse a job while this many are unfinished")
	flags.DurationVar(&o.KeepResults, "keep-results", defaults.KeepResults, "forget a job this `long` after it ends")
	flags.TextVar(&o.MinFree, "min-free", pipelines.Size(defaults.MinFree), "refuse an input that would leave less than this `size` on the disk")
	return cmd
}

func (a *app) workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Prove the jobs of a shared queue",
		Long:  "Prove the jobs of the queue at --nats whose keys are in --keys or --params." + signalsHelp,
		Args:  usageArgs,
	}
	d := a.addDaemon(cmd)
	d.options.NoFrontEnd = true
	cmd.Flags().StringVar(&d.options.Listen, "listen", "", "give health and metrics at this `address`: HOST:PORT or unix:PATH")
	return cmd
}

// daemon is one run of serve or worker.
type daemon struct {
	*app
	options          service.Options
	settings         *settings
	tokenFile, trace *string
	calculators      []string
	cuzkClients      []string
	drain            time.Duration
	logLevel         slog.Level
	logFormat        choice
}

func (a *app) addDaemon(cmd *cobra.Command) *daemon {
	d := &daemon{app: a, settings: addSettings(cmd), trace: addTrace(cmd), logFormat: choice{"text", []string{"text", "json"}}}
	o, flags := &d.options, cmd.Flags()
	flags.StringVar(&o.Keys, "keys", "", "find keys in this `directory`")
	flags.StringVar(&o.Params, "params", "", "find Filecoin's keys in this `directory` (with --cuzk, by default where Curio has them)")
	flags.StringArrayVar(&o.Preload, "preload", nil, "load the key of this `name` at start, or with * all; may be repeated")
	flags.StringArrayVar(&d.calculators, "calculator", nil, "give a key a native calculator, as `KEY=PROGRAM`, which may have arguments with <input> and <output>; may be repeated")
	flags.IntVar(&o.Slots, "slots", 0, "take this many partitions at once, memory allowing (default 4 a card and 2 on the CPU, and more of a key that gains from it)")
	flags.DurationVar(&o.DeadAfter, "dead-after", defaults.DeadAfter, "restart the partitions of a worker that is silent for this `long`")
	flags.DurationVar(&d.drain, "drain", 5*time.Minute, "on SIGTERM, wait this `long` before giving running partitions back")
	flags.StringVar(&o.NATS.URL, "nats", "", "share the queue of the NATS servers at these `URLs`, separated by commas")
	flags.StringVar(&o.NATS.Credentials, "nats-creds", "", "log in to NATS with this .creds `file`")
	flags.StringVar(&o.NATS.CA, "nats-ca", "", "check NATS's certificate against this PEM `file`")
	flags.StringVar(&o.NATS.Cert, "nats-cert", "", "show NATS the certificate in this PEM `file`")
	flags.StringVar(&o.NATS.Key, "nats-key", "", "the PEM `file` of that certificate's key")
	flags.BoolVar(&o.NATS.AllowUnsynced, "nats-allow-unsynced", false, "accept NATS servers that do not sync each write, where a power cut can lose jobs")
	d.tokenFile = flags.String("token-file", "", "require the bearer token in this `file`")
	flags.StringVar(&o.TLS.Cert, "tls-cert", "", "serve TLS with the certificate in this PEM `file`")
	flags.StringVar(&o.TLS.Key, "tls-key", "", "the PEM `file` of that certificate's key")
	flags.StringVar(&o.TLS.ClientCA, "client-ca", "", "require client certificates from the authority in this PEM `file`")
	flags.BoolVar(&o.BehindTLSProxy, "behind-tls-proxy", false, "listen beyond loopback without TLS, on a network that only a proxy with TLS can reach")
	flags.Float64Var(&o.Rate, "rate", defaults.Rate, "allow each address this many requests a second")
	flags.TextVar(&d.logLevel, "log-level", slog.LevelInfo, "log from this `level` up: info, warn or error")
	flags.Var(&d.logFormat, "log-format", "log in this `format`: text, json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// The service would take a zero for the default.
		for _, name := range []string{"max-jobs", "keep-results", "min-free", "dead-after", "rate"} {
			if f := flags.Lookup(name); f != nil && f.Changed && !strings.ContainsAny(f.Value.String(), "123456789") {
				return badInput(fmt.Errorf("--%s must be a number above zero", name))
			}
		}
		return d.run(cmd.Context())
	}
	return d
}

// complete reads what the flags only name.
func (d *daemon) complete() (err error) {
	o := &d.options
	if o.Config, err = d.settings.load(); err != nil {
		return err
	}
	if o.Token, err = readToken(*d.tokenFile); err != nil {
		return err
	}
	o.Calculators = map[string][]string{}
	for _, setting := range d.calculators {
		key, line, _ := strings.Cut(setting, "=")
		o.Calculators[key] = nativeCommand(line)
		if o.Calculators[key] == nil {
			return badInput(fmt.Errorf("--calculator %s: it is not KEY=PROGRAM", setting))
		}
	}
	for _, client := range d.cuzkClients {
		network, err := netip.ParsePrefix(client)
		if address, notAddress := netip.ParseAddr(client); notAddress == nil {
			network, err = address.Unmap().Prefix(address.Unmap().BitLen())
		}
		if err != nil {
			return badInput(fmt.Errorf("--cuzk-allow %s: it is neither an IP address nor a network such as 10.0.0.0/24", client))
		}
		o.Cuzk.Allow = append(o.Cuzk.Allow, network)
	}
	level := &slog.HandlerOptions{Level: d.logLevel}
	o.Logger = slog.New(slog.NewTextHandler(d.stderr, level))
	if d.logFormat.value == "json" {
		o.Logger = slog.New(slog.NewJSONHandler(d.stderr, level))
	}
	return nil
}

func (d *daemon) run(ctx context.Context) error {
	signal.Reset(syscall.SIGHUP) // which stops any other command
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	defer signal.Stop(reloads)
	silenceGnark()
	if err := d.complete(); err != nil {
		return err
	}
	log := d.options.Logger
	slog.SetDefault(log)
	session, err := d.startTracing(ctx, tracing.Options{File: *d.trace, Warn: func(err error) { log.Warn(err.Error()) }})
	if err != nil {
		return err
	}
	defer func() { d.warn(session.Close()) }()
	d.options.TracerProvider = session.Provider()
	s, err := service.Start(ctx, d.options)
	if errors.Is(err, service.ErrBadOptions) {
		return badInput(err)
	} else if err != nil {
		return err
	}
	if address := s.CuzkAddress(); address != "" {
		log.Info("answering Curio", "address", address)
	}
	log.Info("ready", "url", s.URL())

	for {
		select {
		case <-reloads:
			config, err := d.settings.load()
			if err == nil {
				err = s.Reload(config)
			}
			if err != nil {
				log.Error("not reloaded", "error", err)
			} else {
				log.Info("reloaded")
			}
		case err := <-s.Failure():
			now, cancel := context.WithCancel(ctx)
			cancel()
			return errors.Join(err, s.Shutdown(now))
		case <-ctx.Done():
			log.Info("draining")
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), d.drain)
			defer cancel()
			if err := s.Shutdown(ctx); err != nil {
				log.Error("the device did not close cleanly", "error", err)
			}
			log.Info("stopped")
			return nil
		}
	}
}
