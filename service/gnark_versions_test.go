//go:build linux

package service_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

func TestGnarkVersions(t *testing.T) {
	own, other := gnarktest.Versions()
	keys, all := keyDir(t), map[string]gnarktest.Written{
		"own": {Version: own, Circuit: "emulated"}, "portable": {Version: other, Circuit: "lookup"}, "other": {Version: other, Circuit: "emulated"},
	}
	for name, files := range all {
		write(t, keys, name+".r1cs", read(t, files.System()))
		write(t, keys, name+".vk", read(t, files.VerifyingKey()))
		write(t, keys, name+".pk", read(t, files.ProvingKey()))
	}
	r := start(t, service.Options{Keys: keys})
	witness := func(name string) client.Input { return client.Bytes(read(t, all[name].Witness())) }

	for _, name := range []string{"own", "portable"} {
		t.Run("proves "+all[name].String(), func(t *testing.T) { assert.True(t, r.in(t).prove(name, witness(name)).Proofs[0].Verified) })
	}
	t.Run("names the version whose hints a circuit needs", func(t *testing.T) {
		_, err := r.Prove(t.Context(), to("other"), witness("other"))
		require.Error(t, err)
		assertFailed(t, err, api.Reason_REASON_BAD_KEY, "gnark "+other+" compiled the circuit")
	})
}
