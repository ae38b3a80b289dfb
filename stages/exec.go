package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/stage"
)

const (
	inputPlaceholder  = "<input>"
	outputPlaceholder = "<output>"
)

// InputFile is the path of a calculator's input, which may be a pipe. It is a
// [Source] only for the stage synthesize/exec.
type InputFile string

// Rows implements [Source].
func (InputFile) Rows() int { return 0 }

// Again implements [Repeater].
func (f InputFile) Again() Source { return ifRegular(string(f), f) }

// InputJSON is a calculator's input in memory. It is a [Source] only for the stage synthesize/exec.
type InputJSON []byte

// Rows implements [Source].
func (InputJSON) Rows() int { return 0 }

// Again implements [Repeater].
func (j InputJSON) Again() Source { return j }

// ExecOptions are the options of the stage synthesize/exec.
type ExecOptions struct {
	Command []string      `option:"command" doc:"the program and its arguments, in which <input> and <output> stand for the two files"`
	Timeout time.Duration `option:"timeout" doc:"how long it may run before it is killed, with its process group"`
}

func execDefaults() ExecOptions { return ExecOptions{Timeout: 10 * time.Minute} }

func (o ExecOptions) check() error {
	switch {
	case !slices.ContainsFunc(o.Command[min(1, len(o.Command)):], func(a string) bool { return strings.Contains(a, outputPlaceholder) }):
		return fmt.Errorf("command: it must be a list with %s among the arguments, as in [./circuit, %s, %[1]s]", outputPlaceholder, inputPlaceholder)
	case o.Timeout <= 0:
		return errors.New("timeout: it must be positive")
	}
	return nil
}

// synthesizeExec is [Synthesize] that also takes an [InputFile] or [InputJSON],
// and runs a program to turn it into a .wtns. No shell is involved.
//
// Both paths are in a private temporary directory, which is removed even after SIGKILL.
// On Linux they are links to unnamed files, if the program can follow those.
// What the program prints may be secret, so it goes to this process's standard
// error. An error or a span gets only the template and line of an assertion that
// circom's C++ calculator reports.
func synthesizeExec(options ExecOptions) (stage.Stage[Partition, Assignment], error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	calculated := func(p Partition) Partition {
		switch p.Source.(type) {
		case InputFile, InputJSON:
			p.Source = calculation{options, p.Source}
		}
		return p
	}
	return stage.Func(func(ctx context.Context, item stage.Item, p Partition) (Assignment, error) {
		return synthesize(ctx, item, calculated(p))
	}, need(stage.HostMemory, func(p Partition) int64 { return synthesisBytes(calculated(p)) }).Kept()), nil
}

// Source returns a source for [Synthesize] that runs the program on an input as
// synthesize/exec does, for a graph whose keys have different calculators.
func (o ExecOptions) Source(input InputJSON) (Synthesizer, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	return calculation{o, input}, nil
}

// calculation is the [Synthesizer] that runs a program on an input.
type calculation struct {
	ExecOptions
	Source
}

func (c calculation) Again() Source {
	if input, ok := c.Source.(Repeater); ok && input.Again() != nil {
		return c
	}
	return nil
}

func (c calculation) Synthesize(ctx context.Context, key *groth16.ProvingKey, dst Values) (err error) {
	text, err := c.readInput(ctx)
	if err != nil {
		return err
	}
	text = quoteLargeIntegers(text)
	dir, remove, err := privateDir()
	if err != nil {
		return fmt.Errorf("%w: %w", inputfile.ErrNoTemporary, err)
	}
	defer func() { err = errors.Join(err, remove()) }()
	g, err := startGroup(dir)
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", filepath.Base(c.Command[0]), inputfile.Cause(err))
	}
	defer g.end()

	input, output := filepath.Join(dir, "input"+cmp.Or(filepath.Ext(c.inputName()), ".json")), filepath.Join(dir, "witness.wtns")
	files, err := linkUnnamed(input, output, text)
	defer files.close()
	needsNames := err != nil
	if !needsNames {
		// A program cannot follow the links if it resolves them first, or runs in a container.
		err = c.run(ctx, g, input, output)
		_, failed := errors.AsType[*groth16.InputError](err)
		written, _ := os.Stat(output)
		needsNames = failed && !files.wasRead() || err == nil && written != nil && written.Size() == 0
	}
	if needsNames {
		_, _ = os.Remove(input), os.Remove(output) // either may not be there
		if err = os.WriteFile(input, text, 0o600); err == nil {
			err = c.run(ctx, g, input, output)
		}
	}
	if err != nil {
		return err
	}
	err = WitnessFile(output).Synthesize(ctx, key, dst)
	if bad, ok := errors.AsType[*groth16.InputError](err); ok {
		return &groth16.InputError{Path: "the output of " + c.Command[0], Err: bad.Err}
	}
	return err
}

func (c calculation) run(ctx context.Context, g group, input, output string) error {
	program, arguments := c.Command[0], slices.Clone(c.Command[1:])
	files := strings.NewReplacer(inputPlaceholder, input, outputPlaceholder, output)
	for i := range arguments {
		arguments[i] = files.Replace(arguments[i])
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("%s was killed at its time limit of %v", filepath.Base(program), c.Timeout))
	defer cancel()

	cmd := exec.CommandContext(ctx, program, arguments...)
	printed := &programOutput{}
	// A child that the program leaves behind may hold its output open.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = printed, printed, time.Second
	err := g.run(cmd)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case cmd.Process == nil && inputfile.IsShortage(err):
		return fmt.Errorf("cannot start %s: %w", filepath.Base(program), inputfile.Cause(err))
	case cmd.Process != nil && wasKilled(cmd.ProcessState):
		return fmt.Errorf("%s was ended from outside, perhaps for lack of memory: %w", filepath.Base(program), err)
	case cmd.Process == nil:
		if lookup, ok := errors.AsType[*exec.Error](err); ok {
			err = lookup.Err
		}
		return &groth16.InputError{Path: program, Err: fmt.Errorf("cannot run it: %w", inputfile.Cause(err))}
	case printed.template != "":
		return &groth16.InputError{Path: c.inputName(), Err: fmt.Errorf("an assertion failed in template %s at line %s", printed.template, printed.lineNumber)}
	}
	return &groth16.InputError{Path: c.inputName(), Err: fmt.Errorf("%s made no witness: %w", filepath.Base(program), err)}
}
