//go:build linux

package service_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	gnarklog "github.com/consensys/gnark/logger"
	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/cli"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// roleVariable makes the test binary stand in for a program.
const roleVariable = "PROVEGRAPH_TEST_ROLE"

// fullDiskVariable makes every write to a file fail from the start.
const fullDiskVariable = "PROVEGRAPH_TEST_FULL_DISK"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "provegraph":
		if os.Getenv(fullDiskVariable) != "" {
			_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: 1 << 30})
		}
		cli.Main(hindrance)
	case "nats":
		runNATS(os.Args[1])
	case "relay":
		runRelay(os.Args[1])
	}
	gnarklog.Disable()
	if err := stage.Register(hindrance); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

func runNATS(configFile string) {
	options, err := server.ProcessConfigFile(configFile)
	if err != nil {
		panic(err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		panic(err)
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	os.Exit(0)
}

type hindranceOptions struct {
	Gate  string        `option:"gate" doc:"wait at the gate of this name"`
	Sleep time.Duration `option:"sleep" doc:"take this long"`
	Fatal bool          `option:"fatal" doc:"then kill the process if the key has no public signal"`
}

// hindrance is a stage that a test puts before synthesize.
var hindrance = stage.Define("hindrance", "holds a partition up", hindranceOptions{},
	func(o hindranceOptions) (stage.Stage[stages.Partition, stages.Partition], error) {
		return stage.Func(func(ctx context.Context, _ stage.Item, p stages.Partition) (stages.Partition, error) {
			if g, ok := gates.Load(o.Gate); ok {
				return p, g.(*gate).pass(ctx)
			}
			select {
			case <-time.After(o.Sleep):
			case <-ctx.Done():
				return p, ctx.Err()
			}
			if o.Fatal && p.Key.Groth16().Public == 0 {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
			return p, nil
		}), nil
	})

var (
	gates     sync.Map
	gateCount atomic.Int64
)

// A gate holds each partition until the test says how it goes on.
type gate struct {
	name            string
	verdicts        chan error
	holding, passed atomic.Int64
}

func newGate() *gate {
	g := &gate{name: fmt.Sprint("gate-", gateCount.Add(1)), verdicts: make(chan error)}
	gates.Store(g.name, g)
	return g
}

func (g *gate) pass(ctx context.Context) error {
	g.holding.Add(1)
	defer g.holding.Add(-1)
	select {
	case err := <-g.verdicts:
		g.passed.Add(1)
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gate) open() { close(g.verdicts) }

func (g *gate) awaitHolding(t *testing.T, n int64) {
	t.Helper()
	eventually(t, "partitions at the gate", func() bool { return g.holding.Load() == n })
}

func (g *gate) config() pipelines.Config {
	return pipelines.Config{Device: "cpu", Stages: map[string]pipelines.Stage{
		"hindrance":  {Workers: 8, Options: map[string]any{"gate": g.name}},
		"synthesize": {After: []string{"hindrance"}},
	}}
}
