package inputfile

import (
	"io/fs"
	"os"
	"time"
)

// A Stamp tells one version of a file from another without reading it. Size and date are not enough,
// since npm, Nix and `cp -p` give different files the same ones. So it also has the file's inode, and
// the time of its last change, which no program can set. A change of owner or mode moves that time too.
type Stamp struct {
	Size    int64
	Regular bool

	modified int64
	inode    inode
}

type inode struct {
	device, number uint64
	changed        int64
}

func stampOf(info fs.FileInfo) Stamp {
	return Stamp{Size: info.Size(), Regular: info.Mode().IsRegular(), modified: info.ModTime().UnixNano(), inode: inodeOf(info)}
}

// Identify returns the stamp of the file that a path leads to. Whatever is read from the file
// afterwards is current for as long as the stamp stays the same.
func Identify(path string) (Stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}, err
	}
	// A second write within one tick of the kernel's clock may get the same time, so let the tick end.
	const tick = 10 * time.Millisecond
	stamp := stampOf(info)
	if age := time.Since(time.Unix(0, stamp.inode.changed)); age >= 0 {
		time.Sleep(tick - age)
	}
	return stamp, nil
}
