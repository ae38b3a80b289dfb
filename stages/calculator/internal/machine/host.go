package machine

import (
	"context"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/provegraph/provegraph/internal/units"
)

const (
	hostModule = "runtime"
	maxMessage = 1 << 10
)

// instanceKey finds, in a call's context, the instance that made it.
type instanceKey struct{}

// instantiateHost provides the functions that calculators import.
func instantiateHost(ctx context.Context, r wazero.Runtime) error {
	host := r.NewHostModuleBuilder(hostModule)
	export := func(name string, f func(*instance, context.Context, []uint64), params ...api.ValueType) {
		host.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(ctx context.Context, args []uint64) {
			in := ctx.Value(instanceKey{}).(*instance)
			f(in, ctx, args)
			if in.err != nil {
				panic(in.err) // how a host function unwinds a module; the call recovers
			}
		}), params, nil).Export(name)
	}
	export("exceptionHandler", (*instance).raise, api.ValueTypeI32)
	export("printErrorMessage", (*instance).addFrame)
	export("writeBufferMessage", (*instance).logText)
	export("showSharedRWMemory", (*instance).logValue)
	export("printDebug", func(*instance, context.Context, []uint64) {}, api.ValueTypeI32)
	_, err := host.Instantiate(ctx)
	return err
}

// message reads the text that the calculator has prepared.
func (in *instance) message(ctx context.Context) string {
	var text []byte
	for len(text) < maxMessage {
		c := in.call(ctx, "getMessageChar")
		if c == 0 {
			break
		}
		text = append(text, byte(c))
	}
	return string(text)
}

func (in *instance) addFrame(ctx context.Context, _ []uint64) { in.frames.Add(in.message(ctx)) }

func (in *instance) raise(ctx context.Context, args []uint64) {
	const assertFailed, outOfMemory, outOfBounds = 4, 5, 7
	if len(in.frames) == 0 {
		in.addFrame(ctx, nil) // before circom 2.0.7 the message is only left in the buffer
	}
	switch code := uint32(args[0]); code {
	case assertFailed:
		in.err = in.frames.Assertion()
	case outOfBounds:
		in.err = in.frames.assertion("an index is out of range")
	case outOfMemory:
		in.err = ResourceError{fmt.Errorf("the calculator reached its memory limit of %s", units.Bytes(in.program.config.Memory))}
	default:
		in.err = Fault{fmt.Errorf("the calculator failed with circom's error %d", code)}
	}
}

func (in *instance) logText(ctx context.Context, _ []uint64) { in.printer.Text(in.message(ctx)) }

func (in *instance) logValue(context.Context, []uint64) { in.printer.Value(in.sharedValue()) }
