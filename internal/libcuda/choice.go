package libcuda

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Choice is what the setting "device" asks for.
type Choice struct {
	CPU, Card bool  // which may be taken
	ordinals  []int // nil for every card
}

// Choose parses that setting.
func Choose(device string) (Choice, error) {
	switch device {
	case "", "auto":
		return Choice{CPU: true, Card: true}, nil
	case "cpu":
		return Choice{CPU: true}, nil
	case "cuda":
		return Choice{Card: true}, nil
	}
	list, found := strings.CutPrefix(device, "cuda:")
	c := Choice{Card: true}
	for number := range strings.SplitSeq(list, ",") {
		ordinal, err := strconv.ParseUint(strings.TrimSpace(number), 10, 16)
		if !found || err != nil {
			return Choice{}, fmt.Errorf("%q is not auto, cpu, cuda or cuda:N (or a list of cards, as in cuda:0,2)", device)
		}
		if !slices.Contains(c.ordinals, int(ordinal)) {
			c.ordinals = append(c.ordinals, int(ordinal))
		}
	}
	return c, nil
}

// Ordinals returns the cards that are listed, or else all of the driver's.
func (c Choice) Ordinals(d *Driver) (all []int) {
	if c.ordinals != nil {
		return c.ordinals
	}
	for ordinal := range d.cards {
		all = append(all, ordinal)
	}
	return all
}

// ExpectsCard reports whether the setting names a card, or leaves the choice to "auto" where
// the driver at path has one. It starts none.
func ExpectsCard(device, path string) bool {
	c, _ := Choose(device) // a bad setting names none
	if !c.Card || !c.CPU {
		return c.Card
	}
	_, err := Load(path)
	return err == nil
}

// MayHaveDriver reports false only where loading the driver at path would surely fail, and fail quickly. It loads nothing.
func MayHaveDriver(path string) bool {
	exists := func(name string) bool {
		_, err := os.Stat(name)
		return err == nil
	}
	return path != "" || exists("/proc/driver/nvidia") || exists("/dev/nvidiactl") || exists("/dev/dxg") // the last is WSL's
}
