package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheLibrarysWarningsLookLikeACommands(t *testing.T) {
	var out strings.Builder
	log := newLogger(&out).With("device", "cuda:0")
	log.Info("a detail")
	log.Warn("memory is 100% locked", "error", errors.New("one\ntwo"))
	assert.Equal(t, "provegraph: warning: memory is 100% locked, device=cuda:0, error=one; two\n", out.String())
}
