package libcuda

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/cuda"
)

func TestWhichErrorsLoseTheContext(t *testing.T) {
	for code, lost := range map[int]bool{700: true, 719: true, 721: true, 810: true, 911: true, 1: false, 2: false, 701: false, 712: false} {
		assert.Equal(t, lost, errors.Is(&Error{Code: code}, cuda.ErrLost), code)
	}
}
