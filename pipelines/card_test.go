//go:build linux

package pipelines_test

import (
	"testing"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/pipelines"
)

func TestOnCard(t *testing.T) {
	testDevice(t, pipelines.Config{
		Device: "cuda:0", Driver: cudatest.Driver(t, cudatest.Config{}),
		Resources: pipelines.Resources{VRAM: 2 * pipelines.GiB, VRAMMargin: pipelines.MiB},
	})
}
