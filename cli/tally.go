package cli

import (
	"io"
	"sync"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// tally counts finished jobs in a bar, if out is a terminal. Lines written to it
// appear above the bar. It is safe for concurrent use.
type tally struct {
	mu     sync.Mutex
	out    io.Writer
	screen *mpb.Progress // nil unless the bar shows
	bar    *mpb.Bar
}

func (t *tally) start(label string, total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !isTerminal(t.out) {
		return
	}
	t.screen = mpb.New(mpb.WithOutput(t.out), mpb.WithWidth(40))
	t.bar = t.screen.AddBar(0, mpb.PrependDecorators(decor.Name(label)),
		mpb.AppendDecorators(decor.CountersNoUnit("%d of %d, "), decor.AverageETA(decor.ET_STYLE_GO), decor.Name(" left")))
	t.bar.SetTotal(int64(total), false) // so that it stays until stop, and the last lines with it
}

func (t *tally) count() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.screen != nil {
		t.bar.Increment()
	}
}

func (t *tally) Write(line []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.screen != nil {
		return t.screen.Write(line)
	}
	return t.out.Write(line)
}

func (t *tally) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.screen != nil {
		t.bar.Abort(true)
		t.screen.Wait()
		t.screen = nil
	}
}
