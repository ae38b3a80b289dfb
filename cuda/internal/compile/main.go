// Command compile builds the kernel images with nvcc, which needs no card. It
// runs in the cuda directory, as `make kernels`. NVCC names the compiler.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/sourcegraph/conc/pool"

	"github.com/provegraph/provegraph/cuda/internal/kernels"
)

func main() {
	if err := compile(); err != nil {
		log.Fatal(err)
	}
}

func compile() error {
	jobs := pool.New().WithErrors().WithMaxGoroutines(runtime.NumCPU())
	for _, u := range slices.Backward(kernels.Units) {
		jobs.Go(func() error {
			args := slices.Concat(u.Flags(), kernels.Targets, []string{
				"-fatbin", "-o", filepath.Join("images", u.Name+".fatbin"), filepath.Join("internal", "kernels", u.Source),
			})
			if out, err := exec.Command(cmp.Or(os.Getenv("NVCC"), "nvcc"), args...).CombinedOutput(); err != nil {
				return fmt.Errorf("compiling %s: %w\n%s", u.Name, err, out)
			}
			return nil
		})
	}
	if err := jobs.Wait(); err != nil {
		return err
	}
	stamp, err := kernels.Stamp()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join("images", "stamp"), []byte(stamp+"\n"), 0o644)
}
