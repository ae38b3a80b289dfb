package circom

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/stages/calculator"
)

// compiled is a calculator that is freed once its key and all of its inputs have closed it.
type compiled struct {
	*calculator.Calculator
	version string
	users   atomic.Int64
}

func (c *compiled) Close() error {
	if c.users.Add(-1) > 0 {
		return nil
	}
	return c.Calculator.Close()
}

func (k *key) Compile(ctx context.Context, c family.Calculator) error {
	if c.Command != nil || c.Path == "" {
		return nil
	}
	ready, err := k.compiled(ctx, c)
	if err != nil {
		return err
	}
	return ready.Close()
}

// compiled returns a calculator that suits the key. The caller closes it.
func (k *key) compiled(ctx context.Context, want family.Calculator) (*compiled, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	old := k.calculators[want.Path]
	if old != nil && old.version == want.Version {
		old.users.Add(1)
		return old, nil
	}
	c, err := inputfile.AwaitOpen(ctx, func() (*calculator.Calculator, error) { return calculator.Open(ctx, want.Path, k.options) })
	if err == nil && k.Proving != nil {
		if err = c.Check(k.Proving); err != nil {
			err = errors.Join(err, c.Close())
		}
	}
	if _, ok := errors.AsType[*groth16.InputError](err); ok {
		return nil, &family.KeyError{Err: err}
	} else if err != nil {
		return nil, err
	}
	if old != nil {
		_ = old.Close() // which concerns no input that is still to come
	}
	made := &compiled{Calculator: c, version: want.Version}
	made.users.Store(2)
	k.calculators[want.Path] = made
	return made, nil
}

// Status also warns of each calculator that could not be traced.
func (k *key) Status() family.Status {
	status := k.Groth16.Status()
	var warnings []string
	if status.Warning != "" {
		warnings = append(warnings, status.Warning)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range k.calculators {
		if err := c.Untraced(); err != nil {
			warnings = append(warnings, err.Error())
		}
	}
	slices.Sort(warnings)
	status.Warning = strings.Join(warnings, "; ")
	return status
}
