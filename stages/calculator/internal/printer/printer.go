// Package printer writes what a circuit's log() prints.
package printer

import (
	"io"
	"sync"

	"github.com/provegraph/provegraph/internal/arith"
)

const maxLine = 1 << 16

// A Log is where the calculations of one circuit print.
type Log struct {
	Writer io.Writer // nil drops everything
	// LinePerValue is true before circom 2.0.7, whose log() takes one value.
	LinePerValue bool

	writing sync.Mutex
}

// A Printer joins one calculation's items into lines. A calculation may go back
// and repeat a part of its work, and an item is printed only the first time.
type Printer struct {
	Log *Log
	// Position counts the items before the next. Lower it in order to go back.
	Position int64

	printed int64
	line    []byte
}

// Text prints a string, or ends the line if that is a line feed.
func (p *Printer) Text(text string) {
	switch {
	case !p.isNew():
	case text == "\n":
		p.endLine()
	default:
		p.add(text)
	}
}

// Value prints a plain field element.
func (p *Printer) Value(value arith.Scalar) {
	if p.isNew() {
		p.add(value.Big().String())
		if p.Log.LinePerValue {
			p.endLine()
		}
	}
}

func (p *Printer) isNew() bool {
	p.Position++
	if p.Position <= p.printed {
		return false
	}
	p.printed = p.Position
	return p.Log.Writer != nil
}

func (p *Printer) add(item string) {
	if len(p.line) > 0 {
		p.line = append(p.line, ' ')
	}
	p.line = append(p.line, item...)
	if len(p.line) > maxLine {
		p.endLine()
	}
}

func (p *Printer) endLine() {
	p.Log.writing.Lock()
	defer p.Log.writing.Unlock()
	_, _ = p.Log.Writer.Write(append(p.line, '\n')) // a log is not worth a witness
	p.line = p.line[:0]
}
