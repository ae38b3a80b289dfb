package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/provegraph/provegraph/gpu/device"
)

// progress returns a callback that draws a bar once the work has proved slow. done removes the bar.
func (a *app) progress(label string) (report device.Progress, done func()) {
	b := newBar(a.stderr, label, decor.Counters(decor.SizeB1024(0), "% .1f of % .1f"))
	return b.report, b.remove
}

// spinner is progress for work of unknown length. Nothing else may write to the terminal until done.
func (a *app) spinner(label string) (done func()) {
	b := newBar(a.stderr, label, decor.Elapsed(decor.ET_STYLE_GO))
	timer := time.AfterFunc(time.Until(b.due), func() { b.report(0, 0) })
	return func() {
		timer.Stop()
		b.remove()
	}
}

// partsBar shows the part that some work is in, and the time that is left of it. A log gets a line now and then.
type partsBar struct {
	*app
	bar          *bar
	start, shown time.Time
}

func (p *partsBar) report(part string, done, total int64) {
	const lineEvery = 30 * time.Second
	if done == 0 || p.bar == nil {
		p.remove()
		start := time.Now()
		p.start, p.shown = start, start
		p.bar = newBar(p.stderr, part, decor.Any(func(s decor.Statistics) string { return timeLeft(time.Since(start), s.Current, s.Total) }))
	}
	p.bar.report(done, total)
	if p.bar.screen == nil && time.Since(p.shown) > lineEvery {
		p.shown = time.Now()
		p.say("%s: %s", part, timeLeft(time.Since(p.start), done, total))
	}
}

func (p *partsBar) remove() {
	if p.bar != nil {
		p.bar.remove()
	}
}

func timeLeft(spent time.Duration, done, total int64) string {
	if done == 0 {
		return "0%"
	}
	const longest = 100 * 365 * 24 * time.Hour // a beacon may take longer than a Duration holds
	share := float64(done) / float64(total)
	left := time.Duration(min(float64(spent)*(1-share)/share, float64(longest)))
	return fmt.Sprintf("%d%%, %v left", int(100*share), left.Round(time.Second))
}

// bar shows how far some work is, if out is a terminal. Lines written to it
// appear above the bar. It is safe for concurrent use.
type bar struct {
	out      io.Writer
	label    string
	counters []decor.Decorator
	due      time.Time // so that quick work does not flash a bar

	mu      sync.Mutex
	removed bool
	screen  *mpb.Progress // nil unless the bar shows
	bar     *mpb.Bar
}

func newBar(out io.Writer, label string, counters ...decor.Decorator) *bar {
	return &bar{out: out, label: label, counters: counters, due: time.Now().Add(300 * time.Millisecond)}
}

func (b *bar) report(done, total int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.screen == nil {
		if f, ok := b.out.(*os.File); !ok || b.removed || time.Now().Before(b.due) || !term.IsTerminal(int(f.Fd())) {
			return
		}
		b.screen = mpb.New(mpb.WithOutput(b.out), mpb.WithWidth(40))
		var style mpb.BarFillerBuilder = mpb.BarStyle()
		if total == 0 {
			style = mpb.SpinnerStyle().PositionLeft()
		}
		b.bar = b.screen.New(0, style, mpb.PrependDecorators(decor.Name(b.label)), mpb.AppendDecorators(b.counters...))
		b.bar.SetTotal(total, false) // so that it stays until it is removed, and the last lines with it
	}
	b.bar.SetCurrent(done)
}

func (b *bar) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.screen != nil {
		return b.screen.Write(line)
	}
	return b.out.Write(line)
}

func (b *bar) remove() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.removed = true
	if b.screen != nil {
		b.bar.Abort(true)
		b.screen.Wait()
		b.screen = nil
	}
}
