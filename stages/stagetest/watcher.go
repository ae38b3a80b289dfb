package stagetest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/provegraph/provegraph/curve"
)

// A watcher is a span processor that keeps the text of spans, and can act just
// as a stage starts.
type watcher struct {
	mu     sync.Mutex
	text   strings.Builder
	stage  string
	action func()
}

// onStage calls action when the stage next starts.
func (w *watcher) onStage(name string, action func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stage, w.action = name, action
}

func (w *watcher) takeText() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.text.Reset()
	return w.text.String()
}

func (w *watcher) OnStart(_ context.Context, span sdktrace.ReadWriteSpan) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.action != nil && span.Name() == w.stage {
		w.action()
		w.action = nil
	}
}

func (w *watcher) OnEnd(span sdktrace.ReadOnlySpan) {
	w.mu.Lock()
	defer w.mu.Unlock()
	words, attributes := []string{span.Name(), span.Status().Description}, slices.Clone(span.Attributes())
	for _, event := range span.Events() {
		words, attributes = append(words, event.Name), append(attributes, event.Attributes...)
	}
	for _, a := range attributes {
		words = append(words, fmt.Sprint(a.Value.AsInterface()))
	}
	w.text.WriteString(strings.Join(words, " ") + "\n")
}

func (*watcher) Shutdown(context.Context) error   { return nil }
func (*watcher) ForceFlush(context.Context) error { return nil }

// reveals reports whether text has one of the values, whole or as its lowest
// limb, in decimal or hex. Small values could be there by chance, and are skipped.
func reveals(text string, values ...curve.Scalar) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(values, func(v curve.Scalar) bool {
		forms := []string{v.Big().String(), strconv.FormatUint(v[0], 10), strconv.FormatUint(v[0], 16)}
		return v[0] >= 1<<48 && slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, form) })
	})
}
