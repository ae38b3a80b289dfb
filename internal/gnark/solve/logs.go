package solve

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/consensys/gnark/constraint"
	"github.com/rs/zerolog"
)

// A message is what api.Println was given.
type message struct {
	format, caller, stack string
	sums                  [][]term
}

// addMessages also checks those that gnark words a failure with.
func (c *compiler) addMessages() error {
	s := c.system
	outside := func(i, n int) bool { return i < 0 || i >= n }
	errMessage := errors.New("a message names a wire or a place that does not exist")
	for _, i := range s.MDebug {
		if outside(i, len(s.DebugInfo)) {
			return errMessage
		}
	}
	unknown := func(t constraint.Term) bool {
		_, exists := c.termOf([]uint32{t.CID, t.VID})
		return !exists
	}
	for _, entry := range slices.Concat(s.Logs, s.DebugInfo) {
		if slices.ContainsFunc(entry.ToResolve, func(terms constraint.LinearExpression) bool { return slices.ContainsFunc(terms, unknown) }) {
			return errMessage
		}
		for _, place := range entry.Stack {
			if outside(place, len(s.SymbolTable.Locations)) || outside(s.SymbolTable.Locations[place].FunctionID, len(s.SymbolTable.Functions)) {
				return errMessage
			}
		}
	}
	for _, entry := range s.Logs {
		c.messages = append(c.messages, c.messageOf(entry))
	}
	return nil
}

func (c *compiler) messageOf(entry constraint.LogEntry) message {
	m := message{format: entry.Format, caller: entry.Caller, sums: make([][]term, len(entry.ToResolve))}
	for i, terms := range entry.ToResolve {
		for _, t := range terms {
			own, _ := c.termOf([]uint32{t.CID, t.VID})
			m.sums[i] = append(m.sums[i], own)
		}
	}
	var stack strings.Builder
	for _, place := range entry.Stack {
		location := c.system.SymbolTable.Locations[place]
		function := c.system.SymbolTable.Functions[location.FunctionID]
		fmt.Fprintf(&stack, "%s\n\t%s:%d\n", function.Name, function.Filename, location.Line)
	}
	m.stack = stack.String()
	return m
}

// printMessages prints them as gnark's solver does. solved is nil if every wire is.
func (w *worker) printMessages(solved []bool) {
	if w.Config.Logger.GetLevel() == zerolog.Disabled {
		return
	}
	for _, m := range w.messages {
		var arguments []any
		for _, terms := range m.sums {
			arguments = append(arguments, w.describe(terms, solved))
		}
		if m.stack != "" {
			arguments = append(arguments, m.stack)
		}
		w.Config.Logger.Debug().Str(zerolog.CallerFieldName, m.caller).Msg(fmt.Sprintf(m.format, arguments...))
	}
}

// describe writes a sum in decimal, with a sign if it is just below the modulus.
func (w *worker) describe(terms []term, solved []bool) string {
	if solved != nil && slices.ContainsFunc(terms, func(t term) bool { return !solved[t.wire] }) {
		return "<unsolved>"
	}
	w.addUp(&w.a, terms)
	if minus := w.field.Sub(scalar{}, w.a); !minus.IsZero() && minus.Less(scalar{1 << 16}) {
		return new(big.Int).Neg(minus.Big()).String()
	}
	return w.a.Big().String()
}
