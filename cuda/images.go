package cuda

import (
	"embed"
	"fmt"
)

//go:generate go run ./internal/compile

//go:embed images/*.fatbin
var images embed.FS

// LoadBuiltin loads one unit of provegraph's own kernels. Units and kernels
// change between releases: they serve package device, not plug-ins.
func (c *Context) LoadBuiltin(unit string) (*Module, error) {
	if 10*c.info.Major+c.info.Minor < 75 {
		return nil, fmt.Errorf("%s has compute capability %d.%d, and the kernels need 7.5 or later",
			c.info.Name, c.info.Major, c.info.Minor)
	}
	image, err := images.ReadFile("images/" + unit + ".fatbin")
	if err != nil {
		return nil, err
	}
	return c.LoadModule(image)
}
