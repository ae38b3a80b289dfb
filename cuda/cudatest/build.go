//go:build linux

package cudatest

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/sourcegraph/conc/pool"

	"github.com/provegraph/provegraph/cuda/internal/kernels"
)

//go:embed standin
var standin embed.FS

var hostFlags = []string{
	"-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing",
	"-U_FORTIFY_SOURCE", "-fcf-protection=none", // both forbid jumps between stacks
	"-include", "standin/device.h",
}

func compiler() string { return cmp.Or(os.Getenv("CXX"), "c++") }

// build returns the path of the library with these extra kernel sources. It
// compiles only what the user's cache lacks, one process at a time.
func build(extra []string) (string, error) {
	dir, err := cacheDir()
	if err != nil {
		return "", err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	if err := unpack(dir); err != nil {
		return "", err
	}

	objects := map[string][]string{}
	for _, u := range kernels.Units {
		objects[u.Name+".o"] = append(u.Flags(), fmt.Sprintf("-DSOURCE=%q", "../kernels/"+u.Source), "standin/unit.cpp")
	}
	for _, name := range []string{"cards", "fibers", "memory", "streams"} {
		objects[name+".o"] = []string{"standin/" + name + ".cpp"}
	}
	for _, text := range extra {
		name := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
		if err := os.WriteFile(filepath.Join(dir, name+".cu"), []byte(text), 0o600); err != nil {
			return "", err
		}
		objects[name+".o"] = []string{name + ".cu"}
	}

	jobs := pool.New().WithErrors().WithMaxGoroutines(runtime.NumCPU())
	link := []string{"-shared", "-Wl,-Bsymbolic"}
	for object, args := range objects {
		link = append(link, object)
		jobs.Go(func() error { return produce(dir, object, slices.Concat(hostFlags, []string{"-x", "c++", "-c"}, args)) })
	}
	if err := jobs.Wait(); err != nil {
		return "", err
	}
	library := fmt.Sprintf("%x.so", sha256.Sum256(fmt.Appendf(nil, "%q", extra)))
	return filepath.Join(dir, library), produce(dir, library, append(link, "-ldl"))
}

// cacheDir names a directory after everything that the library is made from.
func cacheDir() (string, error) {
	stamp, err := kernels.Stamp()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, stamp, compiler(), hostFlags)
	names, err := fs.Glob(standin, "standin/*")
	if err != nil {
		return "", err
	}
	for _, name := range names {
		text, err := standin.ReadFile(name)
		if err != nil {
			return "", err
		}
		hash.Write(text)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root := filepath.Join(cache, "provegraph")
	return filepath.Join(root, fmt.Sprintf("standin-%x", hash.Sum(nil)[:12])), os.MkdirAll(root, 0o700)
}

// unpack writes the sources to dir, unless they are there.
func unpack(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.CopyFS(partial, standin); err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(partial, "kernels"), kernels.Sources); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

// produce runs the compiler in dir, unless its output is there.
func produce(dir, output string, args []string) error {
	path := filepath.Join(dir, output)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	cmd := exec.Command(compiler(), append(args, "-o", path+".partial")...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building the stand-in's %s: %w\n%s", output, err, out)
	}
	return os.Rename(path+".partial", path)
}
