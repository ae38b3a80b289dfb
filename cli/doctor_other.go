//go:build !linux && !darwin

package cli

func lockLimit() string { return "unknown on this system" }
