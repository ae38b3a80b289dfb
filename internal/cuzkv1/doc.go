// Package cuzkv1 is the protocol of Curio's proving daemon, generated from proving.proto.
package cuzkv1

// This needs buf on PATH.
//go:generate buf generate ../.. --path proving.proto --template ../../service/api/buf.gen.yaml
