//go:build !linux

package queue

import "os"

func startWriting(*os.File) {}
