// Command wordcount counts the lines and words of files, to show a stage graph
// that has nothing to do with proving:
//
//	read ─┬→ lines ─┬→ report
//	      └→ words ─┘
//
// However many files it is given, it holds at most 64 MiB of them at once.
//
//	go run ./examples/wordcount docs/*.md
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

// A file is what is submitted. Its size tells the graph what reading it takes.
type file struct {
	path string
	size int64
}

// Each branch has its own type, so swapping them at the join does not compile.
type (
	lineCount int
	wordCount int
)

func read(_ context.Context, _ stage.Item, f file) ([]byte, error) {
	return os.ReadFile(f.path)
}

func countLines(_ context.Context, _ stage.Item, text []byte) (lineCount, error) {
	return lineCount(bytes.Count(text, []byte("\n"))), nil
}

func countWords(_ context.Context, _ stage.Item, text []byte) (n wordCount, _ error) {
	for range bytes.FieldsSeq(text) {
		n++
	}
	return n, nil
}

func report(_ context.Context, item stage.Item, lines lineCount, words wordCount) (string, error) {
	f, err := stage.InputOf[file](item)
	return fmt.Sprintf("%7d %7d %s", lines, words, f.path), err
}

func newGraph(budget int64) (*graph.Graph[file, string], error) {
	size := stage.Sized(stage.HostMemory, func(f file) int64 { return f.size })

	files := graph.Input[file]()
	text := graph.Then(files, "read", stage.Func(read, size), graph.Workers(4))
	lines := graph.Then(text, "lines", stage.Func(countLines))
	words := graph.Then(text, "words", stage.Func(countWords), graph.Workers(2))
	plan, err := graph.Wire(files, graph.Join(lines, words, "report", stage.JoinFunc(report)))
	if err != nil {
		return nil, err
	}
	memory, err := graph.NewPool(stage.HostMemory, graph.PoolOptions{Size: budget})
	if err != nil {
		return nil, err
	}
	return plan.Start(graph.Options{Pools: []*graph.Pool{memory}})
}

func run(ctx context.Context, out io.Writer, budget int64, paths []string) error {
	if len(paths) == 0 {
		return errors.New("name at least one file")
	}
	files := make([]file, len(paths))
	for i, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		files[i] = file{path, info.Size()}
	}
	g, err := newGraph(budget)
	if err != nil {
		return err
	}
	defer g.Close()

	rows, err := g.SubmitAll(ctx, files)
	if failure, ok := errors.AsType[*graph.StageError](err); ok {
		return fmt.Errorf("%s: %w", paths[failure.Item], failure.Err)
	} else if err != nil {
		return err
	}
	for _, row := range rows {
		if _, err := fmt.Fprintln(out, row); err != nil {
			return err
		}
	}
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, 64<<20, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "wordcount:", err)
		os.Exit(1)
	}
}
