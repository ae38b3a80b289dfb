package cli

import (
	"io"
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/provegraph/provegraph/gpu"
)

// barDelay keeps quick work from flashing a bar.
const barDelay = 300 * time.Millisecond

// progress returns a callback that draws a bar of bytes once the work has
// proved slow, if standard error is a terminal. done removes the bar.
func (a *app) progress(label string) (report gpu.Progress, done func()) {
	if !isTerminal(a.stderr) {
		return func(int64, int64) {}, func() {}
	}
	b := &bar{out: a.stderr, label: label, due: time.Now().Add(barDelay)}
	return b.report, b.remove
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

type bar struct {
	out   io.Writer
	label string
	due   time.Time

	screen *mpb.Progress // nil until the bar is due
	bar    *mpb.Bar
}

func (b *bar) report(done, total int64) {
	if b.screen == nil {
		if time.Now().Before(b.due) {
			return
		}
		b.screen = mpb.New(mpb.WithOutput(b.out), mpb.WithWidth(40))
		b.bar = b.screen.AddBar(total, mpb.BarRemoveOnComplete(),
			mpb.PrependDecorators(decor.Name(b.label)),
			mpb.AppendDecorators(decor.Counters(decor.SizeB1024(0), "% .1f of % .1f")))
	}
	b.bar.SetCurrent(done)
}

func (b *bar) remove() {
	if b.screen != nil {
		b.bar.Abort(true)
		b.screen.Wait()
	}
}
