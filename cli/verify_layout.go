package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/internal/inputfile"
)

var (
	// roleWord finds the last word of a name that says which part of a pair it holds.
	roleWord = regexp.MustCompile(`(?i)^(.*)(?:(proofs?)|(pub(?:lic)?(?:[._-]?(?:signals|inputs?|values)|s)?))(.*)$`)
	// proofName matches a name that promises a proof, whatever the file holds.
	proofName = regexp.MustCompile(`(?i)(^|[._-])proofs?([._-]?\d+)?(\.json|\.bin)?(\.gz|\.zip|\.zst|\.xz)?$`)
)

// splitRole returns what the names of a pair share, and whether this name is that of the public signals.
func splitRole(name string) (shared string, public bool) {
	if strings.EqualFold(filepath.Ext(name), ".json") {
		name = name[:len(name)-len(".json")]
	}
	parts := roleWord.FindStringSubmatch(name)
	if parts == nil {
		return name, false
	}
	return strings.TrimRight(parts[1], "._-") + parts[4], parts[3] != ""
}

// foundFile is a file below the directory.
type foundFile struct {
	path string
	// Pairs share a place: the first if they are in one directory, and the
	// second if they are in two, such as proofs and public.
	places              [2]string
	proof, both, public bool // what it may hold
	list                bool
	err                 error
}

// findProofs accounts for every file that may be a proof, by its contents or its name. It is listed
// with each file of public signals that goes with it, or else with an error.
func findProofs(dir string) (proofs []savedProof, _ error) {
	files := walk(dir, map[string]bool{})
	iter.ForEach(files, (*foundFile).examine)
	signals, paired := map[string][]string{}, map[string]bool{}
	for _, f := range files {
		for _, place := range f.places {
			if f.public {
				signals[place] = append(signals[place], f.path)
			}
		}
	}
	for _, f := range files {
		if f.err != nil {
			proofs = append(proofs, savedProof{proof: f.path, err: badInput(f.err)})
		}
		if f.err != nil || !f.proof {
			continue
		}
		partners := signals[f.places[0]]
		if partners == nil {
			partners = signals[f.places[1]]
		}
		if f.both {
			partners = append(slices.Clip(partners), f.path)
		}
		for _, public := range partners {
			proofs, paired[public] = append(proofs, savedProof{proof: f.path, public: public}), true
		}
		if partners == nil {
			proofs = append(proofs, savedProof{proof: f.path, err: badInput(errNoSignals)})
		}
	}
	for _, f := range files {
		if f.public && !paired[f.path] && (f.list || strings.HasSuffix(f.path, publicSuffix)) {
			proofs = append(proofs, savedProof{proof: f.path, err: badInput(errors.New("these public signals lack their proof"))})
		}
	}
	if len(proofs) == 0 {
		return nil, errors.New(dir + ": it has no proofs, such as NAME.proof.json beside NAME.public.json")
	}
	return proofs, nil
}

var errNoSignals = errors.New(`it lacks its public signals: name their file like this one, with "public" in place of "proof"`)

// walk lists the files below a directory. It follows links, and enters each directory once.
func walk(dir string, seen map[string]bool) (files []foundFile) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err == nil && seen[resolved] {
		return nil
	}
	seen[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		return []foundFile{{path: dir, err: inputfile.Cause(err)}}
	}
	for _, entry := range entries {
		// Joining would clean a ".." that follows a symbolic link.
		path := strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + entry.Name()
		switch info, err := os.Stat(path); {
		case strings.HasPrefix(entry.Name(), "._"): // macOS keeps another file's attributes there
		case err != nil:
			files = append(files, foundFile{path: path, err: inputfile.Cause(err)})
		case info.IsDir():
			files = append(files, walk(path, seen)...)
		case info.Mode().IsRegular():
			files = append(files, foundFile{path: path})
		case proofName.MatchString(entry.Name()):
			files = append(files, foundFile{path: path, err: errors.New("it is not a regular file")})
		}
	}
	return files
}

func (f *foundFile) examine() {
	if f.err != nil {
		return
	}
	text, err := readIfJSON(f.path)
	if err != nil {
		f.err = fmt.Errorf("it may be a proof, and cannot be read: %w", inputfile.Cause(err))
		return
	}
	has := func(part string) bool { return bytes.Contains(text, []byte(part)) }
	dir, name := filepath.Dir(f.path), filepath.Base(f.path)
	shared, public := splitRole(name)
	sharedDir, publicDir := splitRole(filepath.Base(dir))
	f.places = [2]string{filepath.Join(dir, "\x00"+shared), filepath.Join(filepath.Dir(dir), "\x00"+sharedDir, "\x00"+shared)}
	f.proof = has(`"pi_a"`) || has(`"pi_b"`) || has(`"pi_c"`) || proofName.MatchString(name)
	f.both = has(`"publicSignals"`) || has(`"public_signals"`) || has(`"pub_signals"`)
	f.list = bytes.HasPrefix(text, []byte("["))
	f.public = !f.proof && (public || publicDir && f.list)
}

// readIfJSON returns a file as UTF-8 if it starts like a JSON object or list, even one that is damaged.
// It drops zero bytes, so that a proof in UTF-16 without a mark is reported, and not passed over.
func readIfJSON(path string) ([]byte, error) {
	const enough = 64 << 20 // the limit of JSON
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	text := inputfile.Text(f)
	head, err := io.ReadAll(io.LimitReader(text, inputfile.HeadSize))
	head = bytes.TrimLeft(head, " \t\r\n\x00")
	if err != nil || len(head) > 0 && head[0] != '{' && head[0] != '[' {
		return nil, err
	}
	rest, err := io.ReadAll(io.LimitReader(text, enough))
	return bytes.ReplaceAll(append(head, rest...), []byte{0}, nil), err
}
