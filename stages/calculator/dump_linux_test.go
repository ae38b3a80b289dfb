package calculator_test

import (
	"regexp"
	"runtime/debug"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/stages/calculator"
)

// concealed returns how many KiB of this process are marked to stay out of core dumps and children.
func concealed(t *testing.T) (total int) {
	mapping := regexp.MustCompile(`(?s)\nSize: +(\d+) kB.*?VmFlags:([^\n]*)`)
	for _, match := range mapping.FindAllSubmatch(read(t, "/proc/self/smaps"), -1) {
		if size, _ := strconv.Atoi(string(match[1])); regexp.MustCompile(` dc .*dd `).Match(match[2]) {
			total += size
		}
	}
	return total
}

func TestACalculatorsMemoryIsInNoCoreDump(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	c, before := open(t, checksWasm(newest), calculator.Options{}), concealed(t)
	wtns(t, c, checksInput("7", "3"))
	assert.Greater(t, concealed(t), before, "the trace's registers")
	assert.NoError(t, c.Close())
	assert.LessOrEqual(t, concealed(t), before)
}
