package cli

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"
)

func (a *app) warn(err error) {
	if err != nil {
		a.say("warning: %v", err)
	}
}

// newLogger returns a logger that prints the library's warnings as a command prints
// its own, and drops everything below that level.
func newLogger(w io.Writer) *slog.Logger { return slog.New(warnings{app: &app{stderr: w}}) }

type warnings struct {
	*app
	attrs []slog.Attr
}

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (h warnings) WithGroup(string) slog.Handler { return h }

func (h warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{h.app, slices.Concat(h.attrs, attrs)}
}

func (h warnings) Handle(_ context.Context, r slog.Record) error {
	words := []string{r.Message}
	for _, attr := range slices.Concat(h.attrs, slices.Collect(r.Attrs)) {
		words = append(words, attr.String())
	}
	h.say("warning: %s", oneLine(strings.Join(words, ", ")))
	return nil
}
