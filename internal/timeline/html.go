package timeline

import (
	_ "embed"
	"html/template"
	"io"
	"time"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/draw.js
	drawJS string
	//go:embed page/interact.js
	interactJS string
)

// WriteHTML writes a page that draws the trace above its report. The page is
// one file and loads nothing.
func (t *Trace) WriteHTML(w io.Writer, title string) error {
	page, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return err
	}
	r := t.Analyze()
	return page.Execute(w, struct {
		Title, Headline string
		Bottleneck      Bottleneck
		Figures         [][2]string
		Tables          []table
		Drawing         *drawing
		Style           template.CSS
		Script          template.JS
	}{title, r.headline(), r.Bottleneck, r.figures(), r.tables(), t.draw(r), template.CSS(pageCSS), template.JS(drawJS + interactJS)})
}

func (r *Report) figures() [][2]string {
	figures := [][2]string{
		{duration(r.Wall / time.Duration(max(1, r.Jobs.Items))), "wall time per item"},
		{duration(r.Jobs.Latency.Median), "median job latency"},
	}
	for _, c := range r.Cards {
		figures = append(figures, [2]string{percent(c.SteadyShare), c.Device + " busy, steady state"})
	}
	return figures
}
