package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/stages"
)

const (
	proofSuffix  = ".proof.json"
	publicSuffix = ".public.json"
)

// about makes sure that a message says which input it is about.
func (j job) about(message string) string {
	if strings.HasPrefix(message, j.input+": ") {
		return message
	}
	return j.input + ": " + message
}

// removeOlder removes the results of an earlier batch, which would be taken for those of an
// input that has failed. It returns what to add to that input's message.
func (j job) removeOlder(ctx context.Context) string {
	if !isResult(ctx, j.proof) {
		return ""
	}
	err := os.Remove(j.proof)
	if err == nil && isResult(ctx, j.public) {
		err = os.Remove(j.public)
	}
	if err != nil {
		return fmt.Sprintf("; its older proof cannot be removed: %v", err)
	}
	return fmt.Sprintf("; removed the older %s", j.proof)
}

// isResult reports whether a file has both the name and the contents of one that batch writes.
func isResult(ctx context.Context, path string) bool {
	return strings.HasSuffix(path, proofSuffix) && proofKind.matches(ctx, path) || strings.HasSuffix(path, publicSuffix) && publicKind.matches(ctx, path)
}

// inputExtension returns the extension of the files that a directory stands for.
func inputExtension(in family.Input) string {
	if in.Calculator.Exists() || in.FirstStage.Role == stages.RoleCalculate && !in.FirstStage.Inherited {
		return ".json"
	}
	return ".wtns"
}

func inputsOf(jobs []job) (paths []string) {
	for _, j := range jobs {
		paths = append(paths, j.input)
	}
	return paths
}

// planBatch names the outputs after the inputs' paths below the directory that
// they share, so that a/input.json and b/input.json stay apart.
func planBatch(ctx context.Context, arguments []string, extension, out string) ([]job, error) {
	inputs, err := listInputs(ctx, arguments, extension)
	if err != nil {
		return nil, err
	}
	full := make([]string, len(inputs))
	owners := map[string]string{} // of every file that is read or written
	var shared string
	for i, input := range inputs {
		if full[i], err = filepath.Abs(input); err != nil {
			return nil, err
		}
		owners[full[i]] = input
		if i == 0 {
			shared = filepath.Dir(full[i])
		}
		for !within(shared, full[i]) && shared != filepath.Dir(shared) {
			shared = filepath.Dir(shared)
		}
	}
	fullOut, err := filepath.Abs(out)
	if err != nil {
		return nil, err
	}
	jobs := make([]job, len(inputs))
	for i, input := range inputs {
		name, err := filepath.Rel(shared, full[i])
		if err != nil {
			return nil, err
		}
		if input == inputfile.Standard {
			name = "stdin"
		}
		stem := strings.TrimSuffix(name, filepath.Ext(name))
		jobs[i] = job{input: input, proof: filepath.Join(out, stem) + proofSuffix, public: filepath.Join(out, stem) + publicSuffix}
		for _, suffix := range []string{proofSuffix, publicSuffix} {
			path := filepath.Join(fullOut, stem) + suffix
			if other, taken := owners[path]; taken {
				return nil, fmt.Errorf("cannot write %s for %s: it clashes with the input %s", filepath.Join(out, stem)+suffix, input, other)
			}
			owners[path] = input
		}
	}
	return jobs, nil
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, filepath.Dir(path))
	return err == nil && filepath.IsLocal(relative)
}

// listInputs replaces each directory by its files of that extension, but for
// hidden ones and the results of an earlier batch.
func listInputs(ctx context.Context, arguments []string, extension string) (inputs []string, err error) {
	for _, argument := range arguments {
		if info, err := os.Stat(argument); err != nil || !info.IsDir() {
			inputs = append(inputs, argument) // a missing file fails alone, in its turn
			continue
		}
		files, err := os.ReadDir(argument)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", argument, inputfile.Cause(err))
		}
		before := len(inputs)
		for _, file := range files {
			path := filepath.Join(argument, file.Name())
			if !file.IsDir() && file.Name()[0] != '.' && strings.EqualFold(filepath.Ext(path), extension) && !isResult(ctx, path) {
				inputs = append(inputs, path)
			}
		}
		if len(inputs) == before {
			return nil, fmt.Errorf("%s: it has no %s file (a batch takes .wtns files, or with --wasm .json files)", argument, extension)
		}
	}
	return inputs, nil
}
