//go:build linux

package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/internal/standin"
)

func TestDoctor(t *testing.T) {
	const cpuProves = `ok +cpu +proved and verified on bn254 .*\nok +cpu +proved and verified on bls12-381 .*\n$`
	check := func(t *testing.T, wantCode int, want string, args ...string) {
		t.Helper()
		code, stdout, stderr := run(t.Context(), append([]string{"doctor"}, args...)...)
		assert.Equal(t, wantCode, code, stderr)
		assert.Regexp(t, want, stdout)
		assert.Regexp(t, cpuProves, stdout)
	}
	standIn := func(t *testing.T, cards int) *standin.StandIn {
		s := standin.New(t, standin.Config{Cards: cards, Memory: 1 << 30})
		t.Setenv("PROVEGRAPH_DRIVER", s.Path)
		return s
	}

	t.Run("reports the machine, and proves on each card", func(t *testing.T) {
		s := standIn(t, 2)
		card := func(name string) string {
			return `ok +` + name + ` +.*, compute capability \d+\.\d, .* of 1.0 GiB free\nok +` + name + ` +page-locked 256 MiB\n(ok +` + name + ` +proved and verified on .*\n){2}`
		}
		check(t, 0, `\nok +host memory +this process may use \d.*\nok +lock limit +(none|\d).*\n(ok +arithmetic +avx512-ifma|note +arithmetic +portable, .*)\nok +driver +CUDA 13.0, cards: 2\n`+card("cuda:0")+card("cuda:1"))
		assert.Zero(t, s.Live())
	})
	t.Run("takes no card as a fault only if one is asked for", func(t *testing.T) {
		standIn(t, -1)
		check(t, 0, `note +driver .*proofs will run on the CPU\n +to mend: .*CUDA_VISIBLE_DEVICES`)
		check(t, 3, `FAIL +driver .*\n +to mend: .*CUDA_VISIBLE_DEVICES`, "--device=cuda")
		check(t, 0, `note +driver +not tried`, "--device=cpu")
	})
	t.Run("names a card without room", func(t *testing.T) {
		check(t, 3, `FAIL +cuda:0 .*64 MiB is free.*\n +to mend: .*stop the other programs`, "--set=driver="+standin.New(t, standin.Config{}).Path)
	})
	t.Run("names a driver that is not there", func(t *testing.T) {
		check(t, 3, `FAIL +driver .*none.so.*\n +to mend: .*driver 580`, "--set=driver=./none.so")
	})
	t.Run("names a budget above the machine's memory", func(t *testing.T) {
		check(t, 3, `FAIL +host memory +resources.host-memory is 900 TiB.*\n +to mend: lower`, "--device=cpu", "--set=resources.host-memory=900TiB")
	})
	t.Run("names WSL2 if a realistic amount cannot be locked", func(t *testing.T) {
		s := standIn(t, 1)
		check(t, 0, `ok +pinning +page-locked 1.0 GiB`, "--set=resources.pinned-memory=1GiB")
		s.LimitLocking(512 << 20)
		check(t, 0, `note +pinning +cannot page-lock 1.0 GiB.*\n +to mend: WSL2`, "--set=resources.pinned-memory=1GiB")
	})
	t.Run("tries each card of a list", func(t *testing.T) {
		standIn(t, 3)
		check(t, 0, `cards: 3\n(ok +cuda:0 .*\n){4}(ok +cuda:2 .*\n){4}ok +pinning`, "--device=cuda:0,2")
	})
	t.Run("says how to mend memory that cannot be locked", func(t *testing.T) {
		standIn(t, 1).Fail("cuMemHostRegister_v2", 3, 2) // after the copier's ring and the lane's results
		check(t, 3, `FAIL +cuda:0 +cannot page-lock.*\n +to mend: .*ulimit -l`)
	})
	for name, c := range map[string]struct {
		call   string
		result int
		want   string
	}{
		"a driver that was upgraded": {"cuInit", 803, `driver .*\n +to mend: .*restart the machine`},
		"a card that is taken":       {"cuDevicePrimaryCtxRetain", 46, `cuda:0 .*\n +to mend: .*exclusive`},
		"a card that is too old":     {"cuModuleLoadData", 209, `cuda:0 .*\n +to mend: .*capability 8.0`},
		"a launch that fails":        {"cuLaunchKernel", 719, `cuda:0 +a proof on bn254 failed: .*\n +to mend: .*Xid`},
	} {
		t.Run("says how to mend "+name, func(t *testing.T) {
			standIn(t, 1).Fail(c.call, 1, c.result)
			check(t, 3, `FAIL +`+c.want)
		})
	}
}
