package stage_test

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/internal/erased"
	"github.com/provegraph/provegraph/stage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type options struct {
	Add   int   `option:"add" doc:"what to add"`
	Extra []int `option:"extra" doc:"more to add"`
}

func adder(name string) stage.Factory {
	return stage.Define(name, "Adds", options{Add: 1, Extra: []int{10}}, func(o options) (stage.Stage[int, int], error) {
		if o.Add < 0 {
			return nil, errors.New("add is negative")
		}
		return stage.Func(func(_ context.Context, _ stage.Item, n int) (int, error) {
			return n + o.Add + o.Extra[0], nil
		}, stage.Fixed(stage.GPU, 1)), nil
	})
}

func withOptions[O any](defaults O) stage.Factory {
	return stage.Define("bad", "", defaults, func(O) (stage.Stage[int, int], error) { return nil, nil })
}

func TestFactory(t *testing.T) {
	f := erased.Of(adder("add"))
	apply := func(t *testing.T, decode func(any) error) any {
		inst, err := f.New(decode)
		require.NoError(t, err)
		assert.Len(t, inst.(stage.Needer).Needs(), 1)
		out, err := inst.(stage.Stage[any, any]).Run(t.Context(), nil, 100)
		require.NoError(t, err)
		return out
	}
	t.Run("lists its types and options", func(t *testing.T) {
		integer := reflect.TypeFor[int]()
		assert.Equal(t, []reflect.Type{integer}, f.Inputs)
		assert.Equal(t, integer, f.Output)
		assert.Equal(t, []erased.Option{
			{Name: "add", Type: integer, Default: "1", Doc: "what to add"},
			{Name: "extra", Type: reflect.TypeFor[[]int](), Default: "[10]", Doc: "more to add"},
		}, f.Options)
	})
	t.Run("writes a default list as a configuration would", func(t *testing.T) {
		type lists struct {
			Names []string `option:"names"`
		}
		assert.Equal(t, "[a, b]", erased.Of(withOptions(lists{[]string{"a", "b"}})).Options[0].Default)
	})
	t.Run("decodes over the defaults without changing them", func(t *testing.T) {
		assert.Equal(t, 121, apply(t, func(o any) error { o.(*options).Extra[0] = 20; return nil }))
		assert.Equal(t, 111, apply(t, nil))
	})
	t.Run("passes on the stage's objection", func(t *testing.T) {
		_, err := f.New(func(o any) error { o.(*options).Add = -1; return nil })
		assert.EqualError(t, err, "add is negative")
	})
}

func TestRegistry(t *testing.T) {
	var r stage.Registry
	require.NoError(t, r.Register(adder("plus"), adder("add")))
	t.Run("offers the nearest name", func(t *testing.T) {
		_, err := (*erased.Registry)(&r).Lookup("pluss")
		assert.EqualError(t, err, `unknown stage implementation "pluss" (did you mean "plus"?)`)
	})
	for want, f := range map[string]stage.Factory{
		"registered twice":    adder("add"),
		"has no name":         {},
		"not a struct":        withOptions(3),
		"has no `option` tag": withOptions(struct{ A int }{}),
		"no build function":   stage.Define[options, int, int]("nil", "", options{}, nil),
	} {
		t.Run("adds nothing if one is wrong: "+want, func(t *testing.T) {
			assert.ErrorContains(t, r.Register(adder("good"), f), want)
			all := (*erased.Registry)(&r).Factories()
			require.Len(t, all, 2)
			assert.Equal(t, "add", all[0].Name)
		})
	}
}

// hookLease is a lease that only remembers its hook.
type hookLease struct {
	stage.Lease
	hook func()
}

func (l *hookLease) OnRelease(hook func()) { l.hook = hook }

func TestShared(t *testing.T) {
	share := func() (*stage.Shared[string], *hookLease, *[]string) {
		lease, freed := new(hookLease), new([]string)
		return stage.Share(lease, "buffer", 2, func(s string) { *freed = append(*freed, s) }), lease, freed
	}
	t.Run("frees once, at the last reference", func(t *testing.T) {
		s, lease, freed := share()
		s.Release()
		assert.Empty(t, *freed)
		s.Release()
		assert.Len(t, *freed, 1)
		lease.hook()
		assert.Equal(t, []string{s.Value()}, *freed)
	})
	t.Run("frees with the lease if a branch never lets go", func(t *testing.T) {
		s, lease, freed := share()
		s.Release()
		lease.hook()
		assert.Len(t, *freed, 1)
	})
}
