package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/stage"
)

// A Topology describes a checked graph.
type Topology topology.Handle

// Topology describes the plan.
func (p *Plan[In, Out]) Topology() Topology {
	l := p.layout
	var nodes []topology.Node
	for _, n := range l.nodes[1:] {
		info := topology.Node{
			Name: n.Name, Use: n.Use, Group: n.group, After: names(n.inputs), Inputs: n.factory.Inputs, Output: n.factory.Output,
			Workers: n.unit.workers, Queue: n.Queue, Role: stage.Role(n.role), Inherited: n.inherited, Capabilities: n.factory.Capabilities,
		}
		for _, need := range n.needs {
			info.Needs = append(info.Needs, need.Resource)
		}
		if n.gathers() {
			info.Batch = cmp.Or(n.Batch, place)
		}
		for _, c := range l.claims {
			if first := c.at.nodes[0]; first == n || first.index == 0 && slices.Contains(n.inputs, first) {
				info.Takes = append(info.Takes, c.resource)
			}
		}
		nodes = append(nodes, info)
	}
	return Topology(topology.New(nodes))
}

// Text draws the topology as a table.
func (t Topology) Text() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			if cell == "" {
				cells[i] = "-"
			}
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) // a Builder cannot fail
	}
	row("STAGE", "USE", "AFTER", "WORKERS", "QUEUE", "TAKES", "GROUP", "OUTPUT")
	for _, n := range topology.Nodes(t) {
		row(n.Name, n.Use, strings.Join(n.After, ", "), fmt.Sprint(n.Workers), fmt.Sprint(n.Queue), takes(n), n.Group, fmt.Sprint(n.Output))
	}
	_ = w.Flush()
	return b.String()
}

// Mermaid draws the topology as a Mermaid flowchart.
func (t Topology) Mermaid() string {
	return t.draw(dialect{
		head: "flowchart LR\n", node: "  n%d[\"%s\"]\n", edge: "  n%d --> n%d\n",
		open: "  subgraph g%d[\"%s\"]\n", shut: "  end\n",
		escape: strings.NewReplacer("\n", "<br>", `"`, "#quot;", "#", "#35;", "<", "#lt;", ">", "#gt;", "&", "#amp;", "`", "#96;"),
	})
}

// Dot draws the topology for Graphviz.
func (t Topology) Dot() string {
	return t.draw(dialect{
		head: "digraph {\n  rankdir=LR\n  node [shape=box]\n", node: "  n%d [label=\"%s\"]\n", edge: "  n%d -> n%d\n",
		open: "  subgraph cluster_%d {\n    label=\"%s\"\n", shut: "  }\n", tail: "}\n",
		escape: strings.NewReplacer("\n", `\n`, `"`, `\"`, `\`, `\\`),
	})
}

// A dialect holds the formats of a drawing language.
type dialect struct {
	head, node, edge, open, shut, tail string
	escape                             *strings.Replacer
}

func (t Topology) draw(d dialect) string {
	var b strings.Builder
	b.WriteString(d.head)
	fmt.Fprintf(&b, d.node, 0, topology.Input)
	ids := map[string]int{}
	drawn := map[string]bool{}
	for i, n := range topology.Nodes(t) {
		ids[n.Name] = i + 1
		if n.Group == "" {
			fmt.Fprintf(&b, d.node, i+1, d.escape.Replace(labelOf(n)))
		} else if !drawn[n.Group] {
			drawn[n.Group] = true
			fmt.Fprintf(&b, d.open, i+1, d.escape.Replace(n.Group))
			for j, member := range topology.Nodes(t) {
				if member.Group == n.Group {
					fmt.Fprintf(&b, "  "+d.node, j+1, d.escape.Replace(labelOf(member)))
				}
			}
			b.WriteString(d.shut)
		}
	}
	for i, n := range topology.Nodes(t) {
		for _, from := range n.After {
			fmt.Fprintf(&b, d.edge, ids[from], i+1)
		}
	}
	return b.String() + d.tail
}

func labelOf(n topology.Node) string {
	label := n.Name
	if n.Workers > 1 {
		label += fmt.Sprintf(" ×%d", n.Workers)
	}
	if n.Use != "" && n.Use != n.Name {
		label += "\n" + n.Use
	}
	if len(n.Takes) > 0 {
		label += "\ntakes " + takes(n)
	}
	return label
}

func takes(n topology.Node) string {
	var list []string
	for _, r := range n.Takes {
		list = append(list, r.Name)
	}
	return strings.Join(list, ", ")
}
