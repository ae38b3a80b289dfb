package timeline

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// table is a part of a report, for text or HTML.
type table struct {
	inSummary bool

	Title string
	Text  int // how many of the first columns hold words rather than numbers
	Head  []string
	Rows  [][]string
}

func (t *table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

// text aligns words to the left and numbers to the right, which text/tabwriter
// cannot mix.
func (t *table) text(indent string) string {
	var b strings.Builder
	rows := append([][]string{t.Head}, t.Rows...)
	widths := make([]int, len(t.Head))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = fmt.Sprintf("%*s", widths[i], cell)
			if i < t.Text {
				cells[i] = fmt.Sprintf("%-*s", widths[i], cell)
			}
		}
		b.WriteString(indent + strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	return b.String()
}

// scaled prints v to three figures, in the largest unit that keeps it above 1.
func scaled(v, step float64, units ...string) string {
	i := 0
	for ; math.Abs(v) >= step-0.5 && i+1 < len(units); i++ {
		v /= step
	}
	decimals := 0
	if size := math.Abs(v); i > 0 && size < 9.995 {
		decimals = 2
	} else if i > 0 && size < 99.95 {
		decimals = 1
	}
	return fmt.Sprintf("%.*f %s", decimals, v, units[i])
}

func duration(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	return scaled(float64(d), 1000, "ns", "µs", "ms", "s")
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func count[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func quantity(v float64, unit string) string {
	switch unit {
	case unitBytes:
		return scaled(v, 1024, "B", "KiB", "MiB", "GiB", "TiB")
	case "B/s":
		return scaled(v, 1000, "B/s", "kB/s", "MB/s", "GB/s")
	case "%":
		return percent(v / 100)
	case unitSlots:
		return plural(int64(v), "slot")
	}
	return fmt.Sprintf("%.0f %s", v, unit)
}

func plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return count(n) + " " + noun + "s"
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
