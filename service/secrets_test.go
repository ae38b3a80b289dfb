//go:build linux

package service_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/service/client"
)

func TestAKilledWorkerLeavesNoSecret(t *testing.T) {
	started, temporary, m := filepath.Join(t.TempDir(), "started"), t.TempDir(), newMachine(t, "{}")
	// The wrapper's own copy is the only file with a name.
	calculator := calculatorScript(t, product, fmt.Sprintf(`cp "$1" "$2"; cp "$1" "$1.copy"; cat /proc/self/coredump_filter >%s; sleep 200`, started))
	t.Setenv("TMPDIR", temporary)
	server := m.serve(calculator)
	dial(t, server.url(), client.Options{}).submit(to(product), someJSON)
	eventually(t, "the calculator", func() bool {
		filter, _ := os.ReadFile(started)
		return len(filter) > 0
	})
	assert.Equal(t, "00000000\n", string(read(t, started)), "a calculator's core dump has no memory")
	assert.Equal(t, "00000000\n", string(read(t, fmt.Sprintf("/proc/%d/coredump_filter", server.Process.Pid))))
	assert.Regexp(t, `Max core file size +[01] +[01] `, string(read(t, fmt.Sprintf("/proc/%d/limits", server.Process.Pid))))
	server.kill()
	eventually(t, "the directory to go", func() bool { return len(must(os.ReadDir(temporary))(t)) == 0 })
}
