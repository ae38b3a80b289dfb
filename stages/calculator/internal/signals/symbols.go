package signals

import (
	"bufio"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/provegraph/provegraph/internal/suggest"
)

// inputNames lists the circuit's inputs, down to the fields of buses, if there is
// a .sym file. The calculator confirms each, so a stale file adds no wrong name.
func (c Circuit) inputNames() (names []string) {
	file := c.Symbols()
	if file == nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	previous, left := "", c.Inputs
	for lines := bufio.NewScanner(file); left > 0 && lines.Scan(); {
		// A line is "label,wire,component,main.name", and the main component's come first.
		_, name, _ := strings.Cut(strings.TrimSpace(lines.Text()), ",main.")
		field := strings.LastIndexByte(name, '.') + 1
		if index := strings.IndexByte(name[field:], '['); index >= 0 {
			name = name[:field+index]
		}
		if name == previous {
			continue
		}
		previous = name
		size, err := c.Size(name)
		if err != nil {
			break
		}
		if size > 0 {
			names, left = append(names, name), left-size
		}
	}
	return names
}

func (p *parser) unknown(name string) error {
	hint := suggest.Hint(name, slices.DeleteFunc(p.inputNames(), p.covered))
	for _, outer := range enclosing(name) {
		if size, _ := p.Size(outer); size > 0 && hint == "" {
			hint = fmt.Sprintf(" (%q is one, of %s)", outer, values(size))
		}
	}
	return fmt.Errorf("signal %q is not an input of the circuit%s", name, hint)
}

func (p *parser) missing() error {
	const most = 5
	names := slices.DeleteFunc(p.inputNames(), p.covered)
	switch len(names) {
	case 0:
		return fmt.Errorf("a signal is missing: it gives %d of the circuit's %d input values (compile with --sym to have it named)", p.count, p.Inputs)
	case 1:
		return fmt.Errorf("signal %q is missing", names[0])
	}
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprint(len(names)-most, " more"))
	}
	last := len(quoted) - 1
	return fmt.Errorf("signals %s and %s are missing", strings.Join(quoted[:last], ", "), quoted[last])
}
