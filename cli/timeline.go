package cli

import (
	"encoding/json"
	"errors"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/timeline"
)

func (a *app) timelineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "timeline trace.jsonl [after.jsonl]",
		Short: "Say where the time in a trace went, or compare two traces",
		Args:  cobra.RangeArgs(1, 2),
	}
	format := addFormat(cmd, "text", "json")
	all := cmd.Flags().Bool("all", false, "also print the critical path, waits, pools, transfers and kernels")
	page := addOutput(cmd, "html", "", "also draw the trace as one self-contained page in this `file`")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if *page != "" {
			if len(paths) > 1 {
				return badInput(errors.New("--html draws one trace, not two"))
			}
			if err := a.checkOutputs(cmd.Context(), []output{{*page, pageKind}}, paths...); err != nil {
				return err
			}
		}
		var reports []*timeline.Report
		for _, path := range paths {
			trace, err := inputfile.Await(cmd.Context(), func() (*timeline.Trace, error) { return timeline.ReadFile(path) })
			if err != nil {
				return badInput(err)
			}
			if *page != "" {
				draw := func(w io.Writer) error { return trace.WriteHTML(w, filepath.Base(path)) }
				if err := atomicfile.Write(cmd.Context(), atomicfile.File{Path: *page, Write: draw, Secret: true}); err != nil {
					return err
				}
			}
			reports = append(reports, trace.Analyze())
		}
		if *page == inputfile.Standard {
			return nil
		}
		return writeReports(a.stdout, reports, *format == "json", *all)
	}
	return cmd
}

func writeReports(w io.Writer, reports []*timeline.Report, asJSON, all bool) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	switch one := len(reports) == 1; {
	case one && asJSON:
		return encoder.Encode(reports[0])
	case one && all:
		return reports[0].WriteText(w)
	case one:
		return reports[0].WriteSummary(w)
	case asJSON:
		return encoder.Encode(map[string]*timeline.Report{"before": reports[0], "after": reports[1]})
	}
	return timeline.WriteComparison(w, reports[0], reports[1])
}
