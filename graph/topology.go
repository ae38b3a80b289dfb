package graph

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/provegraph/provegraph/stage"
)

// A Topology describes a checked graph.
type Topology struct {
	Input reflect.Type
	// Nodes has every node after those that feed it. The last is the output.
	Nodes []NodeInfo
	// Resources are those for which the graph needs pools, in the order taken.
	Resources []stage.Resource
}

// NodeInfo describes a node of a [Topology].
type NodeInfo struct {
	Name, Use, Group string
	After            []string // in the order of the stage's inputs
	Inputs           []reflect.Type
	Output           reflect.Type
	Workers, Queue   int
	// Batch is the most items that the node may take together, or zero if it cannot gather any.
	Batch int
	// Needs lists the resources that the stage has declared.
	Needs []stage.Resource
	// Takes lists the resources that are taken just ahead of the node. Those
	// that a fork of the input itself needs are listed at each of its branches.
	Takes []stage.Resource
	// Role is what the stage is for. Inherited says that its factory declares no
	// role, and that this is the role of the stage that it replaces.
	Role         stage.Role
	Inherited    bool
	Capabilities []stage.Capability
}

// Topology describes the plan.
func (p *Plan[In, Out]) Topology() Topology {
	l := p.layout
	t := Topology{Input: l.nodes[0].Output}
	for _, n := range l.nodes[1:] {
		info := NodeInfo{
			Name: n.name, Use: n.use, Group: n.group, After: names(n.inputs),
			Output: n.Output, Workers: n.unit.workers, Queue: n.queue, Role: n.role, Inherited: n.inherited,
			Inputs: slices.Clone(n.Inputs), Capabilities: slices.Clone(n.capabilities),
		}
		for _, need := range n.Needs {
			info.Needs = append(info.Needs, need.Resource)
		}
		if n.gathers() {
			info.Batch = cmp.Or(n.batch, place)
		}
		for _, c := range l.claims {
			if first := c.at.nodes[0]; first == n || first.index == 0 && slices.Contains(n.inputs, first) {
				info.Takes = append(info.Takes, c.resource)
			}
		}
		t.Nodes = append(t.Nodes, info)
	}
	for _, c := range l.claims {
		t.Resources = append(t.Resources, c.resource)
	}
	t.Resources = slices.Compact(t.Resources)
	return t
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
	for _, n := range t.Nodes {
		row(n.Name, n.Use, strings.Join(n.After, ", "), fmt.Sprint(n.Workers), fmt.Sprint(n.Queue), n.takes(), n.Group, fmt.Sprint(n.Output))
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
	fmt.Fprintf(&b, d.node, 0, InputName)
	ids := map[string]int{}
	drawn := map[string]bool{}
	for i, n := range t.Nodes {
		ids[n.Name] = i + 1
		if n.Group == "" {
			fmt.Fprintf(&b, d.node, i+1, d.escape.Replace(n.label()))
		} else if !drawn[n.Group] {
			drawn[n.Group] = true
			fmt.Fprintf(&b, d.open, i+1, d.escape.Replace(n.Group))
			for j, member := range t.Nodes {
				if member.Group == n.Group {
					fmt.Fprintf(&b, "  "+d.node, j+1, d.escape.Replace(member.label()))
				}
			}
			b.WriteString(d.shut)
		}
	}
	for i, n := range t.Nodes {
		for _, from := range n.After {
			fmt.Fprintf(&b, d.edge, ids[from], i+1)
		}
	}
	return b.String() + d.tail
}

func (n NodeInfo) label() string {
	label := n.Name
	if n.Workers > 1 {
		label += fmt.Sprintf(" ×%d", n.Workers)
	}
	if n.Use != "" && n.Use != n.Name {
		label += "\n" + n.Use
	}
	if len(n.Takes) > 0 {
		label += "\ntakes " + n.takes()
	}
	return label
}

func (n NodeInfo) takes() string {
	var list []string
	for _, r := range n.Takes {
		list = append(list, r.Name)
	}
	return strings.Join(list, ", ")
}
