// Package api is the proving service's protocol, generated from prover.proto. Go
// programs call it through package client.
package api

// This needs buf on PATH.
//go:generate buf generate ../.. --path prover.proto --path ../internal/queue/record.proto
