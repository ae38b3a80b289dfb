package solve

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/consensys/gnark/constraint"
	"github.com/rs/zerolog"
)

// printLogs prints what api.Println was given, as gnark's solver does. solved is nil if every wire is.
func (r *run) printLogs(solved []bool) {
	if r.Config.Logger.GetLevel() == zerolog.Disabled {
		return
	}
	for _, entry := range r.System.Logs {
		var arguments []any
		for _, terms := range entry.ToResolve {
			arguments = append(arguments, r.describe(terms, solved))
		}
		if len(entry.Stack) > 0 {
			var stack strings.Builder
			for _, place := range entry.Stack {
				location := r.System.SymbolTable.Locations[place]
				function := r.System.SymbolTable.Functions[location.FunctionID]
				fmt.Fprintf(&stack, "%s\n\t%s:%d\n", function.Name, function.Filename, location.Line)
			}
			arguments = append(arguments, stack.String())
		}
		r.Config.Logger.Debug().Str(zerolog.CallerFieldName, entry.Caller).Msg(fmt.Sprintf(entry.Format, arguments...))
	}
}

// describe writes a sum in decimal, with a sign if it is just below the modulus.
func (r *run) describe(terms constraint.LinearExpression, solved []bool) string {
	var sum scalar
	for _, t := range terms {
		wire := t.WireID()
		if t.IsConstant() {
			wire = 0
		}
		if solved != nil && !solved[wire] {
			return "<unsolved>"
		}
		sum = r.field.Add(sum, r.field.Mul(r.System.Coefficients[t.CoeffID()], r.Wires[wire]))
	}
	if minus := r.field.Sub(scalar{}, sum); !minus.IsZero() && minus.Less(scalar{1 << 16}) {
		return new(big.Int).Neg(minus.Big()).String()
	}
	return sum.Big().String()
}
