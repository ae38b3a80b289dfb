package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines/family"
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
func planBatch(arguments []string, extension, out string) ([]job, error) {
	inputs, err := listInputs(arguments, extension)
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
		if owners[full[i]] = input; i == 0 {
			shared = filepath.Dir(full[i])
		}
		for !within(shared, full[i]) && shared != filepath.Dir(shared) {
			shared = filepath.Dir(shared)
		}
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
		stem := filepath.Join(out, strings.TrimSuffix(name, filepath.Ext(name)))
		jobs[i] = job{input: input, proof: stem + proofSuffix, public: stem + publicSuffix}
		for _, output := range []string{jobs[i].proof, jobs[i].public} {
			path, err := filepath.Abs(output)
			if err != nil {
				return nil, err
			}
			if other, taken := owners[path]; taken {
				return nil, fmt.Errorf("cannot write %s for %s: it clashes with the input %s", output, input, other)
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
func listInputs(arguments []string, extension string) (inputs []string, err error) {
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
			name := file.Name()
			skipped := file.IsDir() || name[0] == '.' || strings.HasSuffix(name, proofSuffix) || strings.HasSuffix(name, publicSuffix)
			if !skipped && strings.EqualFold(filepath.Ext(name), extension) {
				inputs = append(inputs, filepath.Join(argument, name))
			}
		}
		if len(inputs) == before {
			return nil, fmt.Errorf("%s: it has no %s file (a batch takes .wtns files, or with --wasm .json files)", argument, extension)
		}
	}
	return inputs, nil
}
