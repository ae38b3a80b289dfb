//go:build linux

package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages/stagetest"
)

func TestBucketsConforms(t *testing.T) {
	for _, device := range []string{"cpu", "cuda:0"} {
		t.Run("on "+device, func(t *testing.T) {
			config, err := pipelines.Load(pipelines.Sources{
				File: "provegraph.yaml",
				Set:  []string{"device=" + device, "resources={vram: 2GiB, vram-margin: 1MiB}"},
			})
			require.NoError(t, err)
			if device != "cpu" {
				config.Driver = cudatest.Driver(t, cudatest.Config{})
			}
			require.NoError(t, stagetest.Suite{Config: config, Stages: []stage.Factory{buckets}}.Check(t.Context()))
		})
	}
}
